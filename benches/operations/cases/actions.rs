//! Actions that boil records down.

use std::{cmp::Reverse, collections::BinaryHeap, hint::black_box};

use firesteel::{capture, stable_hash};
use hyperloglockless::{HyperLogLog, precision_for_error};
use rayon::prelude::*;

use super::{Cases, Input, case};
use crate::{
    answer::Answer,
    plain::{map_parts, scan},
    shapes::{Field, View, view},
};

const BUCKETS: usize = 100;

pub fn for_two_shapes<K: Field>() -> Cases<(K, u64)> {
    vec![
        case(
            "max",
            |i| Ok(Answer::of(i.records.max()?)),
            |i| Answer::of(map_parts(&i.records, |_, part| part.iter().map(view).max()).into_iter().flatten().max()),
        ),
        case(
            "take_ordered",
            |i| Ok(Answer::of_sorted(&i.records.take_ordered(100)?)),
            |i| Answer::of_sorted(&least(&i.records, view)),
        ),
        case(
            "lookup",
            |i| Ok(Answer::of(i.records.lookup(i.records.first()?.expect("there are records").0)?)),
            |i| {
                let wanted = i.records[0].0.view();
                scan(&i.records, |part| Answer::of(part.iter().filter(|(key, _)| key.view() == wanted).map(|p| p.1)))
            },
        ),
    ]
}

pub fn for_scalars() -> Cases<u64> {
    let summed = |i: &Input<Vec<u64>>| Answer::of_one(i.records.par_iter().sum::<u64>());
    vec![
        case(
            "filter, count",
            |i| Ok(Answer::of_one(i.records.filter(|n| n % 16 != 0).count()?)),
            |i| Answer::of_one(i.records.par_iter().filter(|n| *n % 16 != 0).count() as u64),
        ),
        case("sum", |i| i.records.sum().map(Answer::of_one), summed),
        case("fold", |i| i.records.fold(0, |a, b| a + b).map(Answer::of_one), summed),
        case("reduce", |i| i.records.reduce(|a, b| a + b).map(Answer::of), summed),
        case("tree_reduce", |i| i.records.tree_reduce(|a, b| a + b, 2).map(Answer::of), summed),
        case(
            "aggregate",
            |i| i.records.aggregate(0u64, |sum, n| *sum += n, |a, b| *a += b).map(Answer::of_one),
            summed,
        ),
        case(
            "tree_aggregate",
            |i| i.records.tree_aggregate(0u64, |sum, n| *sum += n, |a, b| *a += b, 2).map(Answer::of_one),
            summed,
        ),
        case(
            "run_job",
            |i| Ok(Answer::of_one(i.records.run_job(|_, numbers| Ok(numbers.sum::<u64>()))?.iter().sum::<u64>())),
            summed,
        ),
        case(
            "for_each",
            |i| i.records.for_each(|n| _ = black_box(n)).map(Answer::of_one),
            |i| {
                i.records.par_iter().for_each(|n| _ = black_box(*n));
                Answer::of_one(())
            },
        ),
        case(
            "accumulator",
            |i| {
                let total = i.records.context().accumulator("total", 0u64);
                i.records.for_each(capture!(total => |n| total.add(n)))?;
                Ok(Answer::of_one(total.value()))
            },
            summed,
        ),
        case(
            "for_each_partition",
            |i| {
                let total = i.records.context().accumulator("total", 0u64);
                i.records.for_each_partition(capture!(total => |numbers| total.add(numbers.sum())))?;
                Ok(Answer::of_one(total.value()))
            },
            summed,
        ),
        case("min", |i| i.records.min().map(Answer::of), |i| Answer::of(i.records.par_iter().copied().min())),
        case("top", |i| i.records.top(100).map(Answer::of), |i| Answer::of(least(&i.records, |n| Reverse(*n)))),
        case(
            "take",
            |i| i.records.take(i.layout.records as usize / 4).map(Answer::of),
            |i| Answer::of(black_box(i.records[..i.records.len() / 4].to_vec())),
        ),
        // Nothing passes these two filters, so every record is looked at.
        case(
            "first",
            |i| i.records.filter(|n| *n >= 1 << 32).first().map(Answer::of_one),
            |i| Answer::of_one(first_large(&i.records)),
        ),
        case(
            "is_empty",
            |i| i.records.filter(|n| *n >= 1 << 32).is_empty().map(Answer::of_one),
            |i| Answer::of_one(first_large(&i.records).is_none()),
        ),
        case(
            "mean",
            |i| Ok(Answer::about(i.records.mean()?.expect("there are records"), 1.0)),
            |i| Answer::about(i.records.par_iter().map(|n| *n as f64).sum::<f64>() / i.records.len() as f64, 1.0),
        ),
        case(
            "stats",
            |i| {
                let stats = i.records.stats()?.expect("there are records");
                Ok(Answer::about(stats.stdev() + stats.min + stats.max, 1.0))
            },
            |i| {
                let merge = |a: [f64; 4], b: [f64; 4]| [a[0] + b[0], a[1] + b[1], a[2].min(b[2]), a[3].max(b[3])];
                let each = i.records.par_iter().map(|n| *n as f64).map(|x| [x, x * x, x, x]);
                let [sum, squares, min, max] = each.reduce(|| [0.0, 0.0, f64::MAX, f64::MIN], merge);
                let count = i.records.len() as f64;
                Answer::about((squares / count - (sum / count).powi(2)).sqrt() + min + max, 1.0)
            },
        ),
        case(
            "histogram",
            |i| Ok(Answer::of_one(i.records.histogram(BUCKETS)?.expect("there are records").counts)),
            |i| {
                let (min, max) = extremes(&i.records);
                histogram(&i.records, |x| (((x - min) * BUCKETS as f64 / (max - min)) as usize).min(BUCKETS - 1))
            },
        ),
        case(
            "histogram_with_edges",
            |i| Ok(Answer::of_one(i.records.histogram_with_edges(uneven_edges())?.counts)),
            |i| {
                let edges = uneven_edges();
                histogram(&i.records, |x| edges[1..BUCKETS].partition_point(|edge| *edge <= x))
            },
        ),
        case(
            "count_approx_distinct",
            |i| i.records.count_approx_distinct(0.01).map(Answer::of_one),
            |i| {
                let empty = || HyperLogLog::seeded(precision_for_error(0.01), 0);
                let sketches = map_parts(&i.records, |_, part| {
                    let mut sketch = empty();
                    part.iter().for_each(|n| sketch.insert_hash(stable_hash(n)));
                    sketch
                });
                let mut total = empty();
                sketches.iter().for_each(|sketch| total.union(sketch).expect("the sketches are alike"));
                Answer::of_one(total.raw_count().round() as u64)
            },
        ),
    ]
}

/// The hundred least of what `view` makes of the records, ascending.
fn least<'a, T: Sync, X: View>(records: &'a [T], view: impl Fn(&'a T) -> X + Sync) -> Vec<X> {
    let heaps = map_parts(records, |_, part| {
        let mut rest = part.iter().map(&view);
        let mut heap: BinaryHeap<_> = rest.by_ref().take(100).collect();
        for record in rest {
            if heap.peek().is_some_and(|greatest| record < *greatest) {
                heap.pop();
                heap.push(record);
            }
        }
        heap
    });
    let mut least: Vec<_> = heaps.into_iter().flatten().collect();
    least.sort_unstable();
    least.truncate(100);
    least
}

fn first_large(numbers: &[u64]) -> Option<&u64> {
    map_parts(numbers, |_, part| part.iter().find(|n| **n >= 1 << 32)).into_iter().flatten().next()
}

fn extremes(numbers: &[u64]) -> (f64, f64) {
    let (min, max) = numbers.par_iter().map(|n| (*n, *n)).reduce(|| (u64::MAX, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
    (min as f64, max as f64)
}

fn uneven_edges() -> Vec<f64> {
    (0..=BUCKETS).map(|edge| (edge as f64 / BUCKETS as f64).powi(2) * 2f64.powi(32)).collect()
}

fn histogram(numbers: &[u64], bucket_of: impl Fn(f64) -> usize + Sync) -> Answer {
    let parts = map_parts(numbers, |_, part| {
        let mut counts = [0u64; BUCKETS];
        part.iter().for_each(|n| counts[bucket_of(*n as f64)] += 1);
        counts
    });
    Answer::of_one(Vec::from_iter((0..BUCKETS).map(|bucket| parts.iter().map(|counts| counts[bucket]).sum::<u64>())))
}
