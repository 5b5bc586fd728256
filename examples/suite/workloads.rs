//! Each workload returns a checksum, which every engine that runs it must agree on. Arithmetic wraps at 64 bits.

use anyhow::bail;
use compact_str::CompactString;
use firesteel::{Result, prelude::*};

const PARTITIONS: usize = 16;

type Point = [f64; 8];

pub struct Suite {
    pub sc: Context,
    pub scale: f64,
    pub seed: u64,
    pub words: String,
}

impl Suite {
    pub fn run(&self, workload: &str) -> anyhow::Result<u64> {
        Ok(match workload {
            "wordcount" => self.wordcount()?,
            "group_by_test" => self.group_by_test()?,
            "reduce_few" => self.reduce(self.sized(2e8), 1000)?,
            "reduce_many" => self.reduce(self.sized(4e7), self.sized(4e7) / 4)?,
            "sort" => self.sort()?,
            "join" => self.join()?,
            "pagerank" => self.pagerank()?,
            "kmeans" => self.kmeans()?,
            "tiny_jobs" => self.tiny_jobs()?,
            _ => bail!("there is no workload called `{workload}`"),
        })
    }

    fn sized(&self, rows: f64) -> u64 {
        (rows * self.scale) as u64
    }

    #[track_caller]
    fn rows(&self, count: u64) -> Rdd<u64> {
        self.sc.range_with(0..count, PARTITIONS)
    }

    fn wordcount(&self) -> Result<u64> {
        let words = self.sc.text_file_with(&self.words, PARTITIONS)?.flat_map_into(|line, out| {
            out.extend(line.split_ascii_whitespace().map(CompactString::new));
        });
        let counts = words.map(|word| (word, 1u64)).reduce_by_key_with(PARTITIONS, |a, b| a + b);
        counts.map(|(word, count)| (count * count).wrapping_mul(word.len() as u64)).fold(0, u64::wrapping_add)
    }

    fn group_by_test(&self) -> Result<u64> {
        let n = self.sized(1e6);
        let (seed, keys) = (share(self.seed), share(n / 4));
        let pairs = self.rows(n).map(move |i| (draw(*seed, 0, i) % *keys, filled(1000, i % 251))).cache();
        let count = pairs.count()?;
        let groups = pairs.group_by_key_with(PARTITIONS).map(|(_, values)| {
            (values.len() as u64).pow(2) + values.iter().map(|value| u64::from(value[999])).sum::<u64>()
        });
        Ok(count + groups.fold(0, u64::wrapping_add)?)
    }

    fn reduce(&self, n: u64, keys: u64) -> Result<u64> {
        let (seed, keys) = (share(self.seed), share(keys));
        let pairs = self.rows(n).map(move |i| (draw(*seed, 0, i) % *keys, i & 1023));
        pairs.reduce_by_key_with(PARTITIONS, |a, b| a + b).map(sum_checksum).fold(0, u64::wrapping_add)
    }

    fn sort(&self) -> Result<u64> {
        let seed = share(self.seed);
        let records = self.rows(self.sized(1e7)).map(move |i| {
            let key = draw(*seed, 0, i);
            (key, filled(92, key % 251))
        });
        let runs = records.sort_by_key_with(PARTITIONS).map_partitions(|records| {
            [records.fold((0u64, 0u64, 0u64), |(n, sum, weighted), (key, value)| {
                let x = key + u64::from(value[91]);
                (n + 1, sum.wrapping_add(x), weighted.wrapping_add(n.wrapping_mul(x)))
            })]
        });
        let (_, checksum) = runs.collect()?.into_iter().fold((0u64, 0u64), |(at, checksum), (n, sum, weighted)| {
            (at + n, checksum.wrapping_add(at.wrapping_mul(sum)).wrapping_add(weighted))
        });
        Ok(checksum)
    }

    fn join(&self) -> Result<u64> {
        let n = self.sized(2e7);
        let (seed, same_seed, keys) = (share(self.seed), share(self.seed), share(n / 10));
        let facts = self.rows(n).map(move |i| (draw(*seed, 0, i) % *keys, i & 1023));
        let dimensions = self.rows(n / 10).map(move |i| (i, draw(*same_seed, 1, i) & 1023));
        facts.join_with(&dimensions, PARTITIONS).map(|(_, (a, b))| a * b).fold(0, u64::wrapping_add)
    }

    fn pagerank(&self) -> Result<u64> {
        let (seed, nodes) = (share(self.seed), share(self.sized(1e6)));
        let edges = self.rows(*nodes * 10).map(move |i| {
            let x = draw(*seed, 1, i) % *nodes;
            (draw(*seed, 0, i) % *nodes, x * x / *nodes)
        });
        let links = edges.group_by_key_with(PARTITIONS).cache();
        let mut ranks = links.map_values(|_| 1_000_000u64);
        for _ in 0..10 {
            let shares = links.join(&ranks).values().flat_map(|(targets, rank)| {
                let share = rank / targets.len() as u64;
                targets.into_iter().map(move |target| (target, share))
            });
            ranks = shares.reduce_by_key_with(PARTITIONS, |a, b| a + b).map_values(|sum| 150_000 + 85 * sum / 100);
        }
        ranks.map(|(node, rank)| (node + 1).wrapping_mul(rank)).fold(0, u64::wrapping_add)
    }

    fn kmeans(&self) -> Result<u64> {
        let seed = share(self.seed);
        let points = self.rows(self.sized(4e6)).map(move |i| point(*seed, i)).cache();
        let mut centres: [Point; 16] = std::array::from_fn(|i| point(self.seed, i as u64));
        for _ in 0..10 {
            let current = share(centres);
            // For each centre, the sum of its points and their number.
            let sums = points.aggregate(
                [([0.0; 8], 0.0); 16],
                move |sums, point| add(&mut sums[nearest(&current, point)], (*point, 1.0)),
                |sums, others| sums.iter_mut().zip(others).for_each(|(sum, other)| add(sum, other)),
            )?;
            centres = sums.map(|(sum, count)| sum.map(|x| x / count));
        }
        Ok(centres.as_flattened().iter().map(|x| (x * 1000.0) as u64).sum())
    }

    fn tiny_jobs(&self) -> Result<u64> {
        let run = |job: u64| {
            let job = share(job);
            let pairs = self.sc.range_with(0..1000u64, 8).map(move |i| ((i + *job) % 10, i));
            Ok(pairs.reduce_by_key_with(8, |a, b| a + b).collect()?.into_iter().map(sum_checksum).sum::<u64>())
        };
        (0..self.sized(200.0)).map(run).sum()
    }
}

/// The `i`th of a stream of 63-bit random numbers (SplitMix64).
fn draw(seed: u64, stream: u64, i: u64) -> u64 {
    let offset = stream.wrapping_mul(0x632b_e59b_d9b4_e019).wrapping_add((i + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let scramble = |z: u64, shift: u32, factor: u64| (z ^ z >> shift).wrapping_mul(factor);
    let z = scramble(scramble(seed.wrapping_add(offset), 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb);
    (z ^ z >> 31) >> 1
}

fn filled(len: usize, byte: u64) -> Vec<u8> {
    vec![byte as u8; len]
}

fn sum_checksum((key, sum): (u64, u64)) -> u64 {
    (key + 1).wrapping_mul(sum).wrapping_mul(sum)
}

fn point(seed: u64, i: u64) -> Point {
    std::array::from_fn(|axis| (draw(seed, axis as u64, i) % 1000) as f64)
}

fn nearest(centres: &[Point; 16], point: &Point) -> usize {
    let distance = |centre: &Point| centre.iter().zip(point).map(|(c, p)| (p - c) * (p - c)).sum::<f64>();
    let closer = |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
    centres.iter().map(distance).enumerate().fold((0, f64::MAX), closer).0
}

fn add(sum: &mut (Point, f64), (point, count): (Point, f64)) {
    sum.0.iter_mut().zip(point).for_each(|(total, x)| *total += x);
    sum.1 += count;
}
