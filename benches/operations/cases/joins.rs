//! Operations on two inputs by key, and on sets.

use foldhash::HashMap;

use super::{Cases, Input, case};
use crate::{
    answer::{Answer, answer, fold, hash_unordered},
    plain::{Shards, answer_each, scan, shards_for},
    shapes::{Field, View, view},
};

pub fn main_paths<K: Field, V: Field>() -> Cases<(K, V)> {
    vec![case(
        "join",
        |i| answer(&i.records.join(&i.others)),
        |i| probe(i, view, |key, value, partner| Some((key, (value, partner?)))),
    )]
}

pub fn for_two_shapes<K: Field>() -> Cases<(K, u64)> {
    vec![
        case(
            "cogroup",
            |i| {
                fold(&i.records.cogroup(&i.others), |answer, (key, (a, b))| {
                    answer.with((key, [a, b].map(hash_unordered)))
                })
            },
            |i| cogroup([&i.records, &i.others]),
        ),
        case(
            "broadcast_join",
            |i| answer(&i.records.broadcast_join(&i.others)),
            |i| look_up(i, |key, value, partner| Some((key, (value, partner?)))),
        ),
    ]
}

pub fn for_numbers() -> Cases<(u64, u64)> {
    vec![
        case(
            "left_outer_join",
            |i| answer(&i.records.left_outer_join(&i.others)),
            |i| probe(i, view, |key, value, partner| Some((key, (value, partner)))),
        ),
        case(
            "right_outer_join",
            |i| answer(&i.others.right_outer_join(&i.records)),
            |i| probe(i, view, |key, value, partner| Some((key, (partner, value)))),
        ),
        case("full_outer_join", |i| answer(&i.records.full_outer_join(&i.others)), full_outer_join),
        case(
            "subtract_by_key",
            |i| answer(&i.records.subtract_by_key(&i.others)),
            |i| probe(i, view, |key, value, partner| partner.is_none().then_some((key, value))),
        ),
        case(
            "broadcast_left_outer_join",
            |i| answer(&i.records.broadcast_left_outer_join(&i.others)),
            |i| look_up(i, |key, value, partner| Some((key, (value, partner)))),
        ),
        case(
            "cogroup3",
            |i| {
                fold(&i.records.cogroup3(&i.others, &i.others), |answer, (key, (a, b, c))| {
                    answer.with((key, [a, b, c].map(hash_unordered)))
                })
            },
            |i| cogroup([&i.records, &i.others, &i.others]),
        ),
    ]
}

pub fn for_scalars() -> Cases<u64> {
    vec![
        case(
            "subtract",
            |i| answer(&i.records.subtract(&i.others)),
            |i| probe(i, |n| (*n, ()), |n, (), partner| partner.is_none().then_some(n)),
        ),
        case(
            "intersection",
            |i| answer(&i.records.intersection(&i.others)),
            |i| {
                side_by_side(
                    i,
                    |n| (*n, ()),
                    |records, others, shard| {
                        let mut unseen = others.table(shard);
                        Answer::of(records.get(shard).filter_map(|(n, ())| unseen.remove(&n).map(|()| n)))
                    },
                )
            },
        ),
    ]
}

/// Shards both inputs alike, and sums the answers for the shards.
fn side_by_side<'a, T: Sync, K: View, V: View>(
    input: &'a Input<Vec<T>>,
    pair: impl Fn(&'a T) -> (K, V) + Sync,
    finish: impl Fn(&Shards<K, V>, &Shards<K, V>, usize) -> Answer + Sync,
) -> Answer {
    let count = shards_for(input.records.len());
    let [records, others] = [&input.records, &input.others].map(|side| Shards::of(side, count, &pair));
    answer_each(count, |shard| finish(&records, &others, shard))
}

/// The rows that `row` makes of each record and its partner, if any. It knows that no key of the others repeats.
fn probe<'a, T: Sync, K: View, V: View, R: View>(
    input: &'a Input<Vec<T>>,
    pair: impl Fn(&'a T) -> (K, V) + Sync,
    row: impl Fn(K, V, Option<V>) -> Option<R> + Sync,
) -> Answer {
    side_by_side(input, pair, |records, others, shard| {
        let partners = others.table(shard);
        Answer::of(records.get(shard).filter_map(|(key, value)| row(key, value, partners.get(&key).copied())))
    })
}

/// [`probe`] with one table that all threads share.
fn look_up<'a, K: Field, R: View>(
    input: &'a Input<Vec<(K, u64)>>,
    row: impl Fn(K::View<'a>, u64, Option<u64>) -> Option<R> + Sync,
) -> Answer {
    let partners: HashMap<_, _> = input.others.iter().map(view).collect();
    scan(&input.records, |part| {
        Answer::of(part.iter().map(view).filter_map(|(key, value)| row(key, value, partners.get(&key).copied())))
    })
}

fn full_outer_join(input: &Input<Vec<(u64, u64)>>) -> Answer {
    side_by_side(input, view, |records, others, shard| {
        let mut partners: HashMap<_, _> = others.get(shard).map(|(key, value)| (key, (value, false))).collect();
        let rows = Answer::of(records.get(shard).map(|(key, value)| {
            let partner = partners.get_mut(&key).map(|(partner, is_matched)| {
                *is_matched = true;
                *partner
            });
            (key, (Some(value), partner))
        }));
        let unmatched = partners.into_iter().filter(|(_, (_, is_matched))| !is_matched);
        rows.then(Answer::of(unmatched.map(|(key, (partner, _))| (key, (None::<u64>, Some(partner))))))
    })
}

fn cogroup<K: Field, const N: usize>(inputs: [&[(K, u64)]; N]) -> Answer {
    let count = shards_for(inputs[0].len());
    let sides = inputs.map(|side| Shards::of(side, count, view));
    answer_each(count, |shard| {
        let (mut table, empty) = (HashMap::default(), || [const { Vec::new() }; N]);
        for (side, pairs) in sides.iter().enumerate() {
            pairs.get(shard).for_each(|(key, value)| table.entry(key).or_insert_with(empty)[side].push(value));
        }
        Answer::of(table.into_iter().map(|(key, groups)| (key, groups.map(hash_unordered))))
    })
}
