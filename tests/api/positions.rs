//! Whatever depends on the positions of records gives the same when it is computed again.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel::{prelude::*, shuffle::Purpose};

use crate::{assert_fails, sorted, strict, strict_local};

const KEYS: u64 = 3000;

/// A shuffle whose reduce side finds a different amount of memory taken each time, and so spills at another point.
fn unsteady_shuffle(sc: &Context) -> Rdd<(u64, u64)> {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let sums = sc.range_with(0..2 * KEYS, 3).map(|n| (n % KEYS, n)).partition_by(2).reduce_by_key(|a, b| a + b);
    sums.derive(true, |parent, task, out| {
        let budget = task.workspace().budget();
        let mut taken = budget.reservation(Purpose::Work);
        taken.set(budget.limit() - (RUNS.fetch_add(1, Relaxed) % 7) as usize * 2000);
        parent.compute(task.partition(), task, out)
    })
}

#[test]
fn samples_and_positions_repeat_though_the_shuffle_above_spills_differently() {
    let sc = strict_local().memory(64 << 10).build().unwrap();
    let pairs = unsteady_shuffle(&sc);
    let orders: Vec<_> = (0..4).map(|_| pairs.collect().unwrap()).collect();
    assert!(orders.iter().any(|order| *order != orders[0]), "the order must vary for this to test anything");

    let number = |((key, _), position): ((u64, u64), u64)| (key, position);
    let derived = [
        pairs.sample(0.3, 1),
        pairs.sample_with_replacement(1.5, 1),
        pairs.map(|(key, _)| (key % 2, key)).sample_by_key([(0, 0.2), (1, 0.7)], 1),
        pairs.zip_with_index().map(number),
        pairs.zip_with_unique_id().map(number),
        pairs.keys().zip(&pairs.values()),
    ];
    for (index, rdd) in derived.iter().enumerate() {
        let first = rdd.collect().unwrap();
        assert!(first.len() > 500 && (0..2).all(|_| rdd.collect().unwrap() == first), "number {index} changed");
    }
    assert_eq!(sorted(derived[5].collect().unwrap()), sorted(orders[0].clone()));
    assert_eq!(pairs.take_sample(50, 1).unwrap(), pairs.take_sample(50, 1).unwrap());
    let dealt = || pairs.repartition(5).glom().map(sorted).collect().unwrap();
    assert_eq!(dealt(), dealt());
}

#[test]
fn splits_are_disjoint_and_complete_though_the_shuffle_above_spills_differently() {
    let sc = strict_local().memory(64 << 10).build().unwrap();
    let cached = unsteady_shuffle(&sc).cache();
    cached.count().unwrap();
    for pairs in [unsteady_shuffle(&sc), cached] {
        let parts: Vec<_> =
            pairs.keys().random_split(&[5.0, 3.0, 2.0], 9).iter().map(|part| part.collect().unwrap()).collect();
        for (part, expected) in parts.iter().zip([1500, 900, 600]) {
            assert!(part.len().abs_diff(expected) < 120, "{} where about {expected} were due", part.len());
        }
        assert_eq!(sorted(parts.concat()), Vec::from_iter(0..KEYS));
    }
}

#[test]
fn seeds_and_partitions_draw_differently() {
    let numbers = strict().range_with(0..2000, 2).map(|n| n % 1000);
    let halves = numbers.sample(0.5, 1).glom().collect().unwrap();
    assert_ne!(halves[0], halves[1]);
    assert_ne!(halves.concat(), numbers.sample(0.5, 2).collect().unwrap());
    assert_eq!((numbers.sample(0.0, 1).count().unwrap(), numbers.sample(1.0, 1).count().unwrap()), (0, 2000));
}

#[test]
fn indices_are_refused_rather_than_repeated_when_the_input_changes_size() {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let sc = strict_local().build().unwrap();
    let growing = sc.range_with(0..2, 2).flat_map(|_| 0..RUNS.fetch_add(1, Relaxed));
    assert_fails(growing.zip_with_index().collect(), "has changed size since it was counted");
}

#[test]
fn a_failure_in_a_zipped_input_is_not_mistaken_for_its_end() {
    let numbers = strict().range_with(0..9, 1);
    assert_fails(
        numbers
            .zip(&numbers.try_inspect(|n| {
                anyhow::ensure!(*n < 5, "a bad five");
                Ok(())
            }))
            .count(),
        "a bad five",
    );
}

#[test]
fn a_few_records_in_many_partitions_survive_repartitioning() {
    let dealt = strict().range_with(0..10, 1000).repartition(2001);
    assert_eq!((dealt.num_partitions(), sorted(dealt.collect().unwrap())), (2001, Vec::from_iter(0..10)));
}
