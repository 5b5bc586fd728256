//! The memory that a process really uses, as the kernel counts it, against its budget.

use std::{
    sync::mpsc::{RecvTimeoutError, channel},
    time::Duration,
};

use firesteel::{prelude::*, stable_hash};
use serde_bytes::ByteBuf;

use crate::child;

const MIB: u64 = 1 << 20;

/// Runs `job` alone in a process, which must stay within a quarter more than `budget`, plus `slack`.
fn within(budget: u64, slack: u64, job: impl FnOnce(&Context)) {
    within_on("local[2]", budget, slack, job);
}

fn within_on(master: &str, budget: u64, slack: u64, job: impl FnOnce(&Context)) {
    // Beside a toy budget, the huge pages and the second's worth of freed ones that mimalloc keeps would hide the engine.
    let no_hoarding = ["env", "MIMALLOC_ALLOW_THP=0", "MIMALLOC_PURGE_DELAY=0"];
    child::alone(if budget < 256 * MIB { &no_hoarding } else { &[] }, || {
        let (running, has_ended) = channel::<()>();
        let sampler = std::thread::spawn(move || {
            let mut peak = 0;
            while has_ended.recv_timeout(Duration::from_millis(2)) == Err(RecvTimeoutError::Timeout) {
                peak = child::anonymous_memory().max(peak);
            }
            peak
        });
        job(&firesteel::builder().master(master).memory(budget).build().unwrap());
        drop(running);
        let peak = sampler.join().unwrap();
        let limit = budget + budget / 4 + slack;
        println!("the peak was {} MiB of {}", peak / MIB, limit / MIB);
        assert!((1..limit).contains(&peak));
    });
}

#[test]
fn every_operator_holds_ten_times_its_budget_of_records_that_own_memory() {
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    struct Nested {
        name: String,
        parts: Vec<ByteBuf>,
    }
    const COUNT: u64 = 40_000;
    within(8 * MIB, 12 * MIB, |sc| {
        let nested = |n: u64| Nested { name: format!("{n:500}"), parts: vec![vec![1; 500].into(); 3] };
        let pairs = sc.range_with(0..COUNT, 2).map(move |n| (stable_hash(&n), nested(n))).cache();
        let placed = pairs.partition_by(2);
        let results = [
            pairs.reduce_by_key(|first, _| first).count(),
            placed.group_by_key().count(),
            pairs.join(&pairs).count(),
            placed.join(&placed).count(),
            placed.cogroup_with(&placed, 2).count(),
            pairs.sort_by_key_with(2).count(),
            placed.repartition_and_sort_within_partitions(2).count(),
            pairs.map(|(_, nested)| nested.name).distinct().count(),
            sc.parallelize_with([()], 1).cartesian(&pairs).count(),
        ];
        assert!(results.iter().all(|count| *count == Ok(COUNT)), "{results:?}");
    });
}

#[test]
fn spare_capacity_does_not_pile_up_before_a_shuffle() {
    within(16 * MIB, 12 * MIB, |sc| {
        let shortened = sc.range_with(0..1000u64, 2).map(|n| {
            let mut bytes = vec![1u8; 256 << 10];
            bytes.truncate(3);
            (n, bytes)
        });
        assert_eq!(shortened.repartition(2).count(), Ok(1000));
        assert_eq!(shortened.reduce_by_key(|first, _| first).count(), Ok(1000));
    });
}

#[test]
fn spare_capacity_and_small_maps_do_not_swell_the_cache() {
    within(16 * MIB, 0, |sc| {
        let shortened = sc.range_with(0..20_000u64, 2).map(|n| {
            let mut numbers = vec![n + 1; 1000];
            numbers.truncate(3);
            numbers
        });
        assert_eq!(shortened.cache().count(), Ok(20_000));
        let small_map = |n: u32| std::collections::BTreeMap::from([(n.to_string(), String::new())]);
        assert_eq!(sc.range_with(0..100_000, 2).map(small_map).cache().count(), Ok(100_000));
    });
}

#[test]
fn large_groups_on_many_threads_take_turns() {
    // One large group at a time is the most that may come on top of the budget.
    within_on("local[8]", 64 * MIB, 32 * MIB, |sc| {
        let values = sc.range_with(0..8 * 108usize, 8).map(|n| (n % 8, ByteBuf::from(vec![1; 256 << 10])));
        assert_eq!(values.group_by_key_with(OnePerKey).map(|(_, all)| all.len()).collect().unwrap(), [108; 8]);
    });
}

#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
struct OnePerKey;

impl Partitioner for OnePerKey {
    type Key = usize;

    fn num_partitions(&self) -> usize {
        8
    }

    fn partition(&self, key: &usize) -> usize {
        *key
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn one_input_may_yield_a_billion_records() {
    within(16 * MIB, 12 * MIB, |sc| {
        let one = sc.range_with(0..1u64, 1);
        let pulled = one.flat_map(|_| 0..1_000_000_000u64);
        let pushed = one.flat_map_into(|_, out| (0..1_000_000_000u64).for_each(|n| out.push(n)));
        assert_eq!(
            pulled.map(|n| (n % 4, 1u64)).reduce_by_key(|a, b| a + b).values().collect().unwrap(),
            [250_000_000; 4]
        );
        assert_eq!(pushed.map_partitions(|numbers| numbers.last()).collect().unwrap(), [999_999_999]);
    });
}

#[test]
#[ignore = "slow in a debug build"]
fn a_cartesian_product_of_a_billion_pairs() {
    within(16 * MIB, 12 * MIB, |sc| {
        assert_eq!(
            sc.range_with(0..100u64, 2).cartesian(&sc.range_with(0..10_000_000u64, 1)).count(),
            Ok(1_000_000_000)
        );
    });
}

#[test]
#[ignore = "slow in a debug build"]
fn a_partition_of_more_than_four_billion_records() {
    const COUNT: u64 = (1 << 32) + 3;
    within(256 * MIB, 64 * MIB, |sc| {
        // They take no bytes, so it is only their number that is put to the test.
        let units = sc.range_with(0..COUNT, 2).map(|_| ((), ()));
        assert_eq!(units.partition_by(1).count(), Ok(COUNT));
    });
}

#[test]
#[ignore = "writes 8 GB"]
fn records_of_a_hundred_megabytes() {
    // A record cannot be split, so each of the two tasks holds a few of them whatever the budget is.
    within(256 * MIB, 2 * 3 * 100_000_000, |sc| {
        let records = sc.range_with(0..20u8, 2).map(|n| (n, ByteBuf::from(vec![n; 100_000_000])));
        let ends = |rdd: Rdd<(u8, ByteBuf)>| rdd.map(|(_, bytes)| u32::from(bytes[99_999_999])).fold(0, |a, b| a + b);
        assert_eq!(ends(records.reduce_by_key(|first, _| first)), Ok(190));
        assert_eq!(ends(records.sort_by_key_with(2)), Ok(190));
        assert_eq!(ends(records.cache()), Ok(190));
    });
}
