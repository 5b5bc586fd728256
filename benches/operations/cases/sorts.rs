//! Sorting.

use std::cmp::Ordering;

use firesteel::{Rdd, Result};
use rayon::prelude::*;

use super::{Cases, case};
use crate::{
    answer::{Answer, answer, answer_sorted},
    plain::{Shards, answer_each, map_parts, scan},
    shapes::{Field, View, view},
};

pub fn main_paths<K: Field, V: Field>() -> Cases<(K, V)> {
    vec![case(
        "sort_by_key",
        |i| answer_sorted(&i.records.sort_by_key()),
        |i| sorted(&i.records, view, |a, b| a.0.cmp(&b.0)),
    )]
}

pub fn for_two_shapes<K: Field>() -> Cases<(K, u64)> {
    vec![case(
        "repartition_and_sort_within_partitions",
        |i| answer_if_sorted(&i.records.repartition_and_sort_within_partitions(2)),
        |i| {
            let shards = Shards::of(&i.records, 2, view);
            answer_each(2, |shard| {
                let mut pairs = Vec::with_capacity(shards.len(shard));
                pairs.extend(shards.get(shard));
                pairs.sort_unstable_by_key(|pair| pair.0);
                Answer::of(pairs)
            })
        },
    )]
}

pub fn for_numbers() -> Cases<(u64, u64)> {
    vec![
        case(
            "sort_by_key_desc",
            |i| answer_sorted(&i.records.sort_by_key_desc()),
            |i| sorted(&i.records, view, |a, b| b.0.cmp(&a.0)),
        ),
        case(
            "sort_by",
            |i| answer_sorted(&i.records.sort_by(|pair| pair.0)),
            |i| sorted(&i.records, view, |a, b| a.0.cmp(&b.0)),
        ),
        case(
            "sort_by_cmp",
            |i| answer_sorted(&i.records.sort_by_cmp(Ord::cmp)),
            |i| sorted(&i.records, view, Ord::cmp),
        ),
        case(
            "range_partitioner",
            |i| answer(&i.records.partition_by(i.records.range_partitioner(16))),
            |i| {
                let mut sample: Vec<_> =
                    i.records.iter().step_by(i.records.len().div_ceil(1600)).map(|p| p.0).collect();
                sample.sort_unstable();
                let bounds: Vec<_> = (1..16).map(|range| sample[range * sample.len() / 16]).collect();
                let parts = map_parts(&i.records, |_, part| {
                    let mut ranges: Vec<_> = (0..16).map(|_| Vec::with_capacity(part.len() / 14)).collect();
                    part.iter().for_each(|pair| ranges[bounds.partition_point(|bound| *bound < pair.0)].push(*pair));
                    ranges
                });
                answer_each(16, |range| Answer::of(parts.iter().flat_map(|ranges| &ranges[range])))
            },
        ),
        case(
            "filter_by_range",
            |i| answer(&i.records.filter_by_range(..i.layout.keys() / 2)),
            |i| {
                let end = i.layout.keys() / 2;
                scan(&i.records, |part| Answer::of(part.iter().filter(|(key, _)| *key < end)))
            },
        ),
    ]
}

/// Leaves out any pair that is out of order in its partition, since the baseline's partitions have other keys.
fn answer_if_sorted<K: Field>(pairs: &Rdd<(K, u64)>) -> Result<Answer> {
    let answers = pairs.run_tasks(0..pairs.num_partitions(), false, |pairs, task| {
        let (mut answer, mut last) = (Answer::default(), None);
        pairs.read(task.partition(), task, |pair| {
            if last.as_ref().is_none_or(|last| *last <= pair.0) {
                answer = answer.with(&pair);
            }
            last = Some(pair.0);
            Ok(())
        })?;
        Ok(answer)
    })?;
    Ok(answers.into_iter().sum())
}

fn sorted<'a, T: Sync, K: View, V: View>(
    records: &'a [T],
    pair: impl Fn(&'a T) -> (K, V) + Sync + Send,
    compare: impl Fn(&(K, V), &(K, V)) -> Ordering + Sync,
) -> Answer {
    let mut pairs: Vec<_> = records.par_iter().map(pair).collect();
    pairs.par_sort_unstable_by(compare);
    scan(&pairs, Answer::of_sorted)
}
