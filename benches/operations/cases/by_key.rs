//! Combining and grouping by key.

use std::hash::Hash;

use firesteel::{Rdd, Result, stable_hash};
use foldhash::HashMap;
use hyperloglockless::{HyperLogLog, precision_for_error};

use super::{Cases, Input, case};
use crate::{
    answer::{Answer, answer, fold, hash, hash_unordered},
    plain::{Shards, answer_each, group, in_parallel, map_parts, reduce, shards_for},
    shapes::{Field, Spread, View, view},
};

pub fn main_paths<K: Field, V: Field>() -> Cases<(K, V)> {
    vec![
        case("reduce_by_key", |i| answer(&i.records.reduce_by_key(V::max)), |i| reduced(i, view, Ord::max)),
        case("group_by_key", |i| answer_groups(&i.records.group_by_key()), |i| grouped(&i.records, view)),
        case(
            "distinct",
            |i| answer(&i.records.distinct()),
            |i| by_shard(&i.records, |pair| (view(pair), ()), |all, shard| Answer::of(all.table(shard).keys())).sum(),
        ),
    ]
}

pub fn for_two_shapes<K: Field>() -> Cases<(K, u64)> {
    vec![
        case("count_by_key", |i| Ok(Answer::of(&i.records.count_by_key()?)), counted),
        case(
            "group_by_key_streaming",
            |i| answer(&i.records.group_by_key_streaming(|_, values| [hash_unordered(values)])),
            |i| grouped(&i.records, view),
        ),
        case(
            "group_by_key_sorted",
            |i| answer(&i.records.group_by_key_sorted(|_, values| [hash_in_order(values)])),
            |i| {
                by_shard(&i.records, view, |all, shard| {
                    Answer::of(group(all.get(shard)).into_iter().map(|(key, mut values)| {
                        values.sort_unstable();
                        (key, hash_in_order(values.into_iter()))
                    }))
                })
                .sum()
            },
        ),
        case(
            "partition_by",
            |i| answer(&i.records.partition_by(16)),
            |i| {
                let shards = Shards::of(&i.records, 16, view);
                answer_each(16, |shard| Answer::of(shards.get(shard)))
            },
        ),
    ]
}

pub fn for_numbers() -> Cases<(u64, u64)> {
    let sums_and_counts = |i: &_| reduced(i, |&(key, n)| (key, (n, 1u64)), |a: (u64, u64), b| (a.0 + b.0, a.1 + b.1));
    vec![
        case("combine_by_key", |i| answer(&i.records.combine_by_key(|n| (n, 1), add, merge)), sums_and_counts),
        case("aggregate_by_key", |i| answer(&i.records.aggregate_by_key((0, 0), add, merge)), sums_and_counts),
        case("fold_by_key", |i| answer(&i.records.fold_by_key(0, u64::max)), |i| reduced(i, view, u64::max)),
        case(
            "group_by",
            |i| answer_groups(&i.records.group_by(|pair| pair.0)),
            |i| grouped(&i.records, |pair| (pair.0, *pair)),
        ),
        case("top_by_key", |i| answer(&i.records.top_by_key(3)), top_three),
        case("count_by_value", |i| Ok(Answer::of(&i.records.keys().count_by_value()?)), counted),
        case(
            "reduce_by_key, zip_with_unique_id",
            |i| fold(&i.records.reduce_by_key(u64::max).zip_with_unique_id(), |answer, (pair, _)| answer.with(pair)),
            |i| reduced(i, view, u64::max),
        ),
    ]
}

pub fn for_few_keys() -> Cases<(u64, u64)> {
    vec![
        case("top_by_key", |i| answer(&i.records.top_by_key(3)), top_three),
        case(
            "count_approx_distinct_by_key",
            |i| answer(&i.records.count_approx_distinct_by_key(0.05)),
            |i| {
                let empty = || HyperLogLog::seeded(precision_for_error(0.05), 0);
                let mut tables = map_parts(&i.records, |_, part| {
                    let mut table = HashMap::default();
                    part.iter().for_each(|(key, n)| table.entry(key).or_insert_with(empty).insert_hash(stable_hash(n)));
                    table
                });
                let mut total = tables.swap_remove(0);
                for (key, sketch) in tables.into_iter().flatten() {
                    total.entry(key).or_insert_with(empty).union(&sketch).expect("the sketches are alike");
                }
                Answer::of(total.iter().map(|(key, sketch)| (key, sketch.raw_count().round() as u64)))
            },
        ),
    ]
}

fn add(total: &mut (u64, u64), n: u64) {
    merge(total, (n, 1));
}

fn merge(total: &mut (u64, u64), other: (u64, u64)) {
    *total = (total.0 + other.0, total.1 + other.1);
}

fn hash_in_order(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, |so_far, value| hash((so_far, value)))
}

fn top_three(input: &Input<Vec<(u64, u64)>>) -> Answer {
    // Each value is one too large, so that zero can stand for none.
    let merge = |mut top: [u64; 3], others: [u64; 3]| {
        for mut n in others.into_iter().take_while(|n| *n > 0) {
            top.iter_mut().for_each(|kept| (*kept, n) = (n.max(*kept), n.min(*kept)));
        }
        top
    };
    let values = |top: [u64; 3]| Vec::from_iter(top.into_iter().filter_map(|n| n.checked_sub(1)));
    let finish = |table: HashMap<_, _>| Answer::of(table.into_iter().map(|(key, top)| (key, values(top))));
    reduce_into(input, |&(key, n)| (key, [n + 1, 0, 0]), merge, finish).into_iter().sum()
}

fn answer_groups<K: Hash, V: Hash>(groups: &Rdd<(K, Vec<V>)>) -> Result<Answer> {
    fold(groups, |answer, (key, values)| answer.with((key, hash_unordered(values))))
}

fn grouped<'a, T: Sync, K: View, V: View>(records: &'a [T], pair: impl Fn(&'a T) -> (K, V) + Sync) -> Answer {
    by_shard(records, pair, |all, shard| {
        Answer::of(group(all.get(shard)).iter().map(|(key, values)| (key, hash_unordered(values))))
    })
    .sum()
}

/// The counts end up in one standard map, as the operation's do.
fn counted<K: Field>(input: &Input<Vec<(K, u64)>>) -> Answer {
    let tables = reduce_into(input, |(key, _)| (key.view(), 1u64), |a, b| a + b, |table| table);
    let mut counts = std::collections::HashMap::with_capacity(tables.iter().map(HashMap::len).sum());
    counts.extend(tables.into_iter().flatten());
    Answer::of(counts)
}

/// Shards the pair that `pair` makes of each record, and gives what `finish` makes of each shard.
fn by_shard<'a, T: Sync, K: View, V: View, R: Send>(
    records: &'a [T],
    pair: impl Fn(&'a T) -> (K, V) + Sync,
    finish: impl Fn(&Shards<K, V>, usize) -> R + Sync,
) -> impl Iterator<Item = R> {
    let count = shards_for(records.len());
    let shards = Shards::of(records, count, pair);
    in_parallel(count, &|shard| finish(&shards, shard)).into_iter()
}

/// Merges each key's values with `f`: in a table for each thread if keys are few, and otherwise in shards.
fn reduce_into<'a, T: Sync, K: View, V: View, R: Send>(
    input: &'a Input<Vec<T>>,
    pair: impl Fn(&'a T) -> (K, V) + Sync,
    f: impl Fn(V, V) -> V + Sync,
    finish: impl Fn(HashMap<K, V>) -> R + Sync,
) -> Vec<R> {
    if input.layout.spread == Spread::Few {
        let tables = map_parts(&input.records, |_, part| reduce(part.iter().map(&pair), &f));
        return vec![finish(reduce(tables.into_iter().flatten(), f))];
    }
    by_shard(&input.records, pair, |all, shard| finish(reduce(all.get(shard), &f))).collect()
}

fn reduced<'a, T: Sync, K: View, V: View>(
    input: &'a Input<Vec<T>>,
    pair: impl Fn(&'a T) -> (K, V) + Sync,
    f: impl Fn(V, V) -> V + Sync,
) -> Answer {
    reduce_into(input, pair, f, Answer::of).into_iter().sum()
}
