//! The suite on Renoir, a compiled Rust dataflow engine with no spilling or recovery.

use std::sync::Arc;

use foldhash::HashMap;
use renoir::{Stream, operator::Operator, prelude::*};
use serde_bytes::ByteBuf;

use crate::common::*;

fn batches() -> BatchMode {
    BatchMode::fixed(4096)
}

fn rows(context: &StreamContext, n: u64) -> Stream<impl Operator<Out = u64> + use<>> {
    context.stream_par_iter(0..n).batch_mode(batches())
}

fn total(context: StreamContext, terms: Stream<impl Operator<Out = u64> + 'static>) -> u64 {
    let add = |a: &mut u64, b: u64| *a = a.wrapping_add(b);
    let sum = terms.fold_assoc(0, add, add).collect_vec();
    context.execute_blocking();
    sum.get().expect("the job ran")[0]
}

fn reduce(n: u64, record: impl Fn(u64) -> (u64, u64) + Send + Clone + 'static) -> u64 {
    let context = StreamContext::new_local();
    let sums = rows(&context, n).map(record).group_by_fold(|r| r.0, 0u64, |s, r| *s += r.1, |a, b| *a += b);
    total(context, sums.unkey().map(|(k, s)| sum_checksum(k, s)))
}

pub fn run(workload: &str, input: &Input) -> Option<u64> {
    let seed = input.seed;
    let context = StreamContext::new_local();
    Some(match workload {
        "wordcount" => {
            let lines = context.stream_file(&input.words).batch_mode(batches());
            let words = lines.flat_map(|l| l.split_ascii_whitespace().map(String::from).collect::<Vec<_>>());
            let counts = words.group_by_count(|w: &String| w.clone()).unkey();
            total(context, counts.map(|(w, c)| (c * c * w.len()) as u64))
        }
        "group_by_test" => {
            // One pass, with no cache: less work than the other engines do.
            let n = input.sized(1e6);
            let pair = move |i| (draw(seed, 0, i) % (n / 4), ByteBuf::from(vec![(i % 251) as u8; 1000]));
            let groups = rows(&context, n).map(pair).group_by(|r| r.0).fold(Vec::new(), |g, r| g.push(r.1));
            let term = |g: Vec<ByteBuf>| g.len().pow(2) as u64 + g.iter().map(|v| v[999] as u64).sum::<u64>();
            n + total(context, groups.drop_key().map(term))
        }
        "reduce_few" => {
            let keys = std::hint::black_box(1000);
            reduce(input.sized(2e8), move |i| (draw(seed, 0, i) % keys, i & 1023))
        }
        "reduce_many" => {
            // With keys this many, exchanging first beats combining first.
            let n = input.sized(4e7);
            let records = rows(&context, n).map(move |i| (draw(seed, 0, i) % (n / 4), i & 1023));
            let sums = records.group_by(|r| r.0).fold(0u64, |s, r| *s += r.1);
            total(context, sums.unkey().map(|(k, s)| sum_checksum(k, s)))
        }
        "sort" => {
            // Renoir sorts within one replica only, so the whole sort runs on one thread.
            let keys = rows(&context, input.sized(1e7)).map(move |i| draw(seed, 0, i));
            let records = keys.map(|k| (k, ByteBuf::from(vec![(k % 251) as u8; 92])));
            let sorted = records.replication(renoir::Replication::One).sorted_by(|a, b| a.0.cmp(&b.0));
            let mut at = u64::MAX;
            total(
                context,
                sorted.rich_map(move |(k, v)| {
                    at = at.wrapping_add(1);
                    at.wrapping_mul(k + v[91] as u64)
                }),
            )
        }
        "join" => {
            let n = input.sized(2e7);
            let facts = rows(&context, n).map(move |i| (draw(seed, 0, i) % (n / 10), i & 1023));
            let dimensions = rows(&context, n / 10).map(move |i| (i, draw(seed, 1, i) & 1023));
            let joined = facts.join(dimensions, |f| f.0, |d| d.0).drop_key();
            total(context, joined.map(|(f, d)| f.1 * d.1))
        }
        "pagerank" => {
            // Renoir's fastest form: the whole graph in one map that every replica shares.
            let n = input.sized(1e6);
            let mut links: HashMap<u64, Vec<u64>> = HashMap::default();
            (0..n * 10).map(|i| edge(seed, n, i)).for_each(|(from, to)| links.entry(from).or_default().push(to));
            let links = Arc::new(links);
            let (state, ranks) = rows(&context, n).map(|node| (node, 1_000_000u64)).iterate(
                10,
                (),
                move |ranks, _| {
                    let shares = ranks.flat_map(move |(node, rank)| {
                        let to = links.get(&node).map_or(&[][..], Vec::as_slice);
                        let share = rank / to.len().max(1) as u64;
                        to.iter().map(|&t| (t, share)).collect::<Vec<_>>()
                    });
                    let sums = shares.group_by_sum(|s| s.0, |s| s.1).unkey();
                    sums.map(|(node, sum)| (node, 150_000 + 85 * sum / 100))
                },
                |_: &mut (), _| {},
                |_, _| {},
                |_| true,
            );
            state.for_each(|_| {});
            total(context, ranks.map(|(node, rank)| (node + 1) * rank))
        }
        "kmeans" => {
            let first: [Point; 16] = std::array::from_fn(|i| point(seed, i as u64));
            let points = rows(&context, input.sized(4e6)).map(move |i| (0, point(seed, i)));
            let state = points.replay(
                10,
                (first, Sums::default()),
                |points, state| points.map(move |(_, p)| (nearest(&state.get().0, &p), p)),
                |sums: &mut Sums, (centre, p)| add_point(sums, centre, &p),
                |state, sums| merge_sums(&mut state.1, &sums),
                |state| {
                    *state = (centres_of(&state.1), Sums::default());
                    true
                },
            );
            total(context, state.map(|state| centres_checksum(&state.0)))
        }
        "tiny_jobs" => {
            let jobs = (0..input.sized(200.0)).map(|job| reduce(1000, move |i| ((i + job) % 10, i)));
            jobs.fold(0, u64::wrapping_add)
        }
        _ => return None,
    })
}
