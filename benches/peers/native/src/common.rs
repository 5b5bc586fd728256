//! What both peers share: the generated data, the arithmetic of k-means, and the checksums.

use std::path::PathBuf;

pub type Point = [f64; 8];
/// Per centre: eight coordinate sums, then the number of points.
pub type Sums = [[f64; 9]; 16];

pub struct Input {
    pub scale: f64,
    pub seed: u64,
    pub words: PathBuf,
}

impl Input {
    pub fn sized(&self, rows: f64) -> u64 {
        (rows * self.scale) as u64
    }
}

pub fn draw(seed: u64, stream: u64, i: u64) -> u64 {
    let mut z = seed
        .wrapping_add(stream.wrapping_mul(0x632b_e59b_d9b4_e019))
        .wrapping_add((i + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (z ^ (z >> 31)) >> 1
}

pub fn edge(seed: u64, nodes: u64, i: u64) -> (u64, u64) {
    let x = draw(seed, 1, i) % nodes;
    (draw(seed, 0, i) % nodes, x * x / nodes)
}

pub fn point(seed: u64, i: u64) -> Point {
    std::array::from_fn(|d| (draw(seed, d as u64, i) % 1000) as f64)
}

pub fn nearest(centres: &[Point; 16], p: &Point) -> usize {
    let (mut best, mut best_distance) = (0, f64::MAX);
    for (c, centre) in centres.iter().enumerate() {
        let distance: f64 = (0..8).map(|d| (p[d] - centre[d]).powi(2)).sum();
        if distance < best_distance {
            (best, best_distance) = (c, distance);
        }
    }
    best
}

pub fn add_point(sums: &mut Sums, centre: usize, p: &Point) {
    (0..8).for_each(|d| sums[centre][d] += p[d]);
    sums[centre][8] += 1.0;
}

pub fn merge_sums(into: &mut Sums, from: &Sums) {
    let pairs = into.as_flattened_mut().iter_mut().zip(from.as_flattened());
    pairs.for_each(|(a, b)| *a += b);
}

pub fn centres_of(sums: &Sums) -> [Point; 16] {
    sums.map(|s| std::array::from_fn(|d| s[d] / s[8]))
}

pub fn centres_checksum(centres: &[Point; 16]) -> u64 {
    centres.as_flattened().iter().map(|x| (x * 1000.0) as u64).sum()
}

pub fn sum_checksum(key: u64, sum: u64) -> u64 {
    (key + 1).wrapping_mul(sum).wrapping_mul(sum)
}
