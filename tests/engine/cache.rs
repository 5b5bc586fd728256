//! What is cached, what gives way, and what is freed.

use std::assert_matches;

use std::sync::{
    Arc, Once,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use firesteel::{CancelToken, Error, prelude::*};
use serde::{Deserialize, Serialize};

use crate::support::{Engine, ROOMY, TIGHT, files};

const LEVELS: [StorageLevel; 5] = [
    StorageLevel::Memory,
    StorageLevel::MemorySerialized,
    StorageLevel::MemoryAndDisk,
    StorageLevel::MemoryAndDiskSerialized,
    StorageLevel::Disk,
];

/// How many records an action on `rdd` reads from the cache.
fn cache_hits<T>(engine: &Engine, rdd: &Rdd<T>) -> u64 {
    engine.events();
    rdd.count().unwrap();
    engine.tasks().iter().map(|(.., metrics)| metrics.cache_read.records).sum()
}

#[test]
fn a_job_cancelled_while_it_fills_the_cache_leaves_no_partial_partition() {
    let Engine { sc, .. } = &Engine::new(1, ROOMY);
    let (token, once) = (CancelToken::default(), Arc::new(Once::new()));
    token.attach_to_thread();
    let cancel_midway = move |n| {
        if n == 5000 {
            once.call_once(|| token.cancel());
        }
        n
    };
    let numbers = sc.range_with(0..10_000u64, 1).map(cancel_midway).cache();
    assert_matches!(numbers.count(), Err(Error::Cancelled { .. }));
    CancelToken::default().attach_to_thread();
    assert_eq!([numbers.count(), numbers.count()], [Ok(10_000), Ok(10_000)]);
}

#[test]
fn a_partition_larger_than_the_budget_streams_or_goes_to_disk() {
    for level in LEVELS {
        let engine = Engine::new(1, TIGHT);
        let words = engine.sc.range_with(0..40_000u32, 1).map(|n| n.to_string()).persist(level);
        for _ in 0..2 {
            assert!(words.collect().unwrap().into_iter().eq((0..40_000).map(|n| n.to_string())), "{level}");
        }
        let has_disk = !matches!(level, StorageLevel::Memory | StorageLevel::MemorySerialized);
        assert_eq!(cache_hits(&engine, &words), if has_disk { 40_000 } else { 0 }, "{level}");
    }
}

#[test]
fn a_scan_larger_than_the_cache_keeps_what_fits_and_an_older_rdd_gives_way() {
    let engine = Engine::new(1, 1 << 20);
    // Each partition takes 80 kB, and the cache has room for six.
    let numbers =
        |partitions: u64, level| engine.sc.range_with(0..partitions * 10_000, partitions as usize).persist(level);
    let [dropped, written_out] = [StorageLevel::Memory, StorageLevel::MemoryAndDisk].map(|level| numbers(2, level));
    let large = numbers(20, StorageLevel::Memory);
    assert_eq!([&dropped, &written_out, &large].map(|rdd| cache_hits(&engine, rdd)), [0; 3]);
    assert_eq!(
        [&large, &large, &written_out, &dropped].map(|rdd| cache_hits(&engine, rdd)),
        [60_000, 60_000, 20_000, 0]
    );
}

#[test]
fn readers_that_only_look_clone_nothing() {
    static CLONES: AtomicUsize = AtomicUsize::new(0);
    #[derive(Serialize, Deserialize)]
    struct Counted(String);
    impl Clone for Counted {
        fn clone(&self) -> Self {
            CLONES.fetch_add(1, SeqCst);
            Self(self.0.clone())
        }
    }
    let Engine { sc, .. } = &Engine::new(2, ROOMY);
    let pairs = sc.range(0..100u32).map(|n| (n, Counted(n.to_string()))).cache();
    // Filling the cache clones each record once, to shed its spare capacity.
    assert_eq!((pairs.count(), CLONES.swap(0, SeqCst)), (Ok(100), 100));
    let even = pairs.filter(|(n, _)| n % 2 == 0);
    assert_eq!([pairs.count(), even.count(), even.group_by_key().count()], [Ok(100), Ok(50), Ok(50)]);
    assert_eq!(pairs.aggregate(0, |sum, (_, text)| *sum += text.0.len(), |a, b| *a += b), Ok(190));
    assert_eq!(CLONES.load(SeqCst), 0);
    assert_eq!((even.collect().unwrap().len(), CLONES.load(SeqCst)), (50, 50));
}

#[test]
fn a_sort_in_place_is_cached_in_an_order_that_a_zip_can_use() {
    let engine = Engine::new(1, ROOMY);
    let placed = engine.sc.range(0..100u32).map(|n| (n % 7, n)).partition_by(2);
    let sorted = placed.repartition_and_sort_within_partitions(2).cache();
    sorted.zip(&sorted).count().unwrap();
    assert_eq!(cache_hits(&engine, &sorted.zip(&sorted)), 200);
}

#[test]
fn files_live_as_long_as_their_rdd() {
    let engine = Engine::new(2, TIGHT);
    let on_disk = || ["shuffle", "cache", "spill"].map(|kind| files(engine.scratch.path(), kind).len());
    let sums = engine.sc.range_with(0..9000u64, 3).map(|n| (n, n)).reduce_by_key_with(2, |a, b| a + b).cache();
    let child = sums.values();
    child.count().unwrap();
    drop(sums);
    assert_eq!(on_disk(), [3, 2, 0]);
    drop(child);
    assert_eq!(on_disk(), [0, 0, 0]);
}
