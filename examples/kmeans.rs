//! Clusters points: gives each to its nearest centre, moves each centre to the mean of its points, and repeats.

use firesteel::prelude::*;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

const BLOBS: [Point; 3] = [(0.0, 0.0), (10.0, 0.0), (5.0, 8.0)];

type Point = (f64, f64);

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    let points = sc.range(0..90_000).map(point_in_a_blob).cache();

    let mut centres = points.take_sample(BLOBS.len(), 1)?;
    for round in 1..=50 {
        let means = points
            .map(capture!(centres => |point| (nearest(centres, point), (point, 1.0))))
            .reduce_by_key(|((ax, ay), m), ((bx, by), n)| ((ax + bx, ay + by), m + n))
            .map_values(|((x, y), count)| (x / count, y / count));
        let mut moved = 0.0;
        for (index, mean) in means.collect()? {
            moved += distance(centres[index], mean);
            centres[index] = mean;
        }
        println!("round {round}: {centres:.2?}");
        if moved < 1e-6 {
            break;
        }
    }
    Ok(())
}

fn point_in_a_blob(index: usize) -> Point {
    let ((x, y), mut random) = (BLOBS[index % BLOBS.len()], SmallRng::seed_from_u64(index as u64));
    (x + random.random_range(-2.0..2.0), y + random.random_range(-2.0..2.0))
}

fn nearest(centres: &[Point], point: Point) -> usize {
    let distances = centres.iter().map(|centre| distance(*centre, point));
    distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

fn distance(a: Point, b: Point) -> f64 {
    (a.0 - b.0).hypot(a.1 - b.1)
}
