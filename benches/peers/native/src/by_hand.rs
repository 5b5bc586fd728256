//! One special-purpose rayon program per workload, all in memory, with no
//! serialization, lineage, spilling or recovery. Keys are hashed, never used as array indexes.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::common::*;

/// Enough buckets for each one's hash table to stay in cache.
const BUCKETS: usize = 256;

/// Records by producer, then by bucket.
struct Scattered<V>(Vec<Vec<Vec<(u64, V)>>>);

impl<V: Sync> Scattered<V> {
    fn bucket(&self, b: usize) -> impl Iterator<Item = &(u64, V)> {
        self.0.iter().flat_map(move |producer| &producer[b])
    }
}

fn scatter<V: Send + Clone>(records: impl ParallelIterator<Item = (u64, V)>) -> Scattered<V> {
    let empty = || vec![Vec::new(); BUCKETS];
    let producers = records.fold(empty, |mut buckets, (k, v)| {
        buckets[(k.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize].push((k, v));
        buckets
    });
    Scattered(producers.collect())
}

fn rows(n: u64) -> impl ParallelIterator<Item = u64> {
    let n = n as usize;
    (0..n).into_par_iter().with_min_len(n / 16 + 1).map(|i| i as u64)
}

fn sum_by_key(records: impl Iterator<Item = (u64, u64)>) -> HashMap<u64, u64> {
    let mut sums = HashMap::default();
    records.for_each(|(k, v)| *sums.entry(k).or_default() += v);
    sums
}

fn sums_checksum(sums: HashMap<u64, u64>) -> u64 {
    sums.into_iter().fold(0, |acc, (k, s)| acc.wrapping_add(sum_checksum(k, s)))
}

fn total(per_bucket: impl Fn(usize) -> u64 + Send + Sync) -> u64 {
    (0..BUCKETS).into_par_iter().map(per_bucket).reduce(|| 0, u64::wrapping_add)
}

fn merge<K: std::hash::Hash + Eq>(mut a: HashMap<K, u64>, b: HashMap<K, u64>) -> HashMap<K, u64> {
    b.into_iter().for_each(|(k, v)| *a.entry(k).or_default() += v);
    a
}

pub fn run(workload: &str, input: &Input) -> Option<u64> {
    let seed = input.seed;
    Some(match workload {
        "wordcount" => {
            let file = std::fs::File::open(&input.words).expect("the words file opens");
            // SAFETY: nothing changes the file while the suite runs.
            let bytes = unsafe { memmap2::Mmap::map(&file) }.expect("the words file maps");
            let text = std::str::from_utf8(&bytes).expect("the words file is UTF-8");
            let counts = text.par_lines().fold(HashMap::default, |mut counts, line| {
                line.split_ascii_whitespace().for_each(|w| *counts.entry(w).or_default() += 1);
                counts
            });
            let counts = counts.reduce(HashMap::default, merge);
            counts.iter().fold(0u64, |acc, (w, c)| acc.wrapping_add(c * c * w.len() as u64))
        }
        "group_by_test" => {
            let n = input.sized(1e6);
            let pair = |i| (draw(seed, 0, i) % (n / 4), vec![(i % 251) as u8; 1000]);
            let pairs: Vec<_> = rows(n).map(pair).collect();
            let scattered = scatter(pairs.par_iter().map(|(k, v)| (*k, v)));
            n + total(|b| {
                let mut groups: HashMap<u64, Vec<Vec<u8>>> = HashMap::default();
                scattered.bucket(b).for_each(|(k, v)| groups.entry(*k).or_default().push(v.to_vec()));
                let last_bytes = groups.values().flatten().map(|v| v[999] as u64).sum::<u64>();
                last_bytes + groups.values().map(|g| g.len().pow(2) as u64).sum::<u64>()
            })
        }
        "reduce_few" => {
            let keys = std::hint::black_box(1000);
            let sums = rows(input.sized(2e8)).fold(HashMap::default, |mut sums, i| {
                *sums.entry(draw(seed, 0, i) % keys).or_default() += i & 1023;
                sums
            });
            sums_checksum(sums.reduce(HashMap::default, merge))
        }
        "reduce_many" => {
            let n = input.sized(4e7);
            let scattered = scatter(rows(n).map(|i| (draw(seed, 0, i) % (n / 4), i & 1023)));
            total(|b| sums_checksum(sum_by_key(scattered.bucket(b).copied())))
        }
        "sort" => {
            let keys = rows(input.sized(1e7)).map(|i| draw(seed, 0, i));
            let mut records: Vec<_> = keys.map(|k| (k, vec![(k % 251) as u8; 92])).collect();
            records.par_sort_unstable_by_key(|r| r.0);
            let ranked = records.into_par_iter().enumerate();
            let weighted = ranked.map(|(at, (k, v))| (at as u64).wrapping_mul(k + v[91] as u64));
            weighted.reduce(|| 0, u64::wrapping_add)
        }
        "join" => {
            let n = input.sized(2e7);
            let facts = scatter(rows(n).map(|i| (draw(seed, 0, i) % (n / 10), i & 1023)));
            let dimensions = scatter(rows(n / 10).map(|i| (i, draw(seed, 1, i) & 1023)));
            total(|b| {
                let table: HashMap<u64, u64> = dimensions.bucket(b).copied().collect();
                facts.bucket(b).filter_map(|(k, a)| Some(a * table.get(k)?)).sum()
            })
        }
        "pagerank" => {
            let n = input.sized(1e6);
            let edges = scatter(rows(n * 10).map(|i| edge(seed, n, i)));
            let adjacency = |b| {
                let mut links: HashMap<u64, Vec<u64>> = HashMap::default();
                edges.bucket(b).for_each(|&(from, to)| links.entry(from).or_default().push(to));
                links
            };
            let links: Vec<_> = (0..BUCKETS).into_par_iter().map(adjacency).collect();
            let mut ranks: Vec<HashMap<u64, u64>> =
                links.par_iter().map(|l| l.keys().map(|&k| (k, 1_000_000)).collect()).collect();
            for _ in 0..10 {
                let buckets = links.par_iter().zip(&ranks).with_min_len(BUCKETS / 16);
                let shares = scatter(buckets.flat_map_iter(|(links, ranks)| {
                    let ranked = links.iter().filter_map(|(k, to)| Some((to, ranks.get(k)? / to.len() as u64)));
                    ranked.flat_map(|(to, share)| to.iter().map(move |&t| (t, share)))
                }));
                let damped = |b| {
                    let mut sums = sum_by_key(shares.bucket(b).copied());
                    sums.values_mut().for_each(|s| *s = 150_000 + 85 * *s / 100);
                    sums
                };
                ranks = (0..BUCKETS).into_par_iter().map(damped).collect();
            }
            total(|b| ranks[b].iter().map(|(node, rank)| (node + 1) * rank).sum())
        }
        "kmeans" => {
            let points: Vec<_> = rows(input.sized(4e6)).map(|i| point(seed, i)).collect();
            let mut centres = std::array::from_fn(|i| point(seed, i as u64));
            for _ in 0..10 {
                let partial = points.par_chunks(1 << 16).map(|chunk| {
                    let mut sums = Sums::default();
                    chunk.iter().for_each(|p| add_point(&mut sums, nearest(&centres, p), p));
                    sums
                });
                centres = centres_of(&partial.reduce(Sums::default, |mut a, b| {
                    merge_sums(&mut a, &b);
                    a
                }));
            }
            centres_checksum(&centres)
        }
        _ => return None,
    })
}
