//! Data that is too much for the budget in each of the ways that it can be.

use std::{
    assert_matches,
    hash::{Hash, Hasher},
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
};

use firesteel::Error;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::support::{Engine, ROOMY, TIGHT, assert_fails_with, sorted};

#[test]
fn keys_whose_hashes_all_collide_give_the_same_result_when_spilled() {
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    struct Colliding(u32);
    impl Hash for Colliding {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }
    let results = |memory| {
        let engine = Engine::new(2, memory);
        let pairs = engine.sc.range_with(0..900u32, 3).map(|n| (Colliding(n % 300), n));
        let sums = pairs.reduce_by_key(|a, b| a + b);
        let sizes = pairs.group_by_key().map_values(|values| values.len() as u32);
        let joined = pairs.join(&pairs).map_values(|(a, b)| a * b);
        let cogrouped = pairs.cogroup_with(&sums, 2).map_values(|(all, sum)| all.len() as u32 + sum[0]);
        [sums, sizes, joined, cogrouped].map(|rdd| {
            let records = sorted(&rdd);
            assert_eq!(engine.spilled() > 0, memory == TIGHT);
            records
        })
    };
    let roomy = results(ROOMY);
    assert_eq!(roomy.each_ref().map(Vec::len), [300, 300, 2700, 300]);
    assert_eq!(results(TIGHT), roomy);
}

#[test]
fn a_reduce_that_fills_memory_can_feed_a_shuffle_in_the_same_task() {
    let engine = Engine::new(2, TIGHT);
    let counts = engine.sc.range_with(0..40_000u64, 2).map(|n| (n % 20_000, 1u64)).reduce_by_key(|a, b| a + b);
    let regrouped = counts.map(|(key, count)| (key % 5000, count)).reduce_by_key(|a, b| a + b);
    assert_eq!(sorted(&regrouped), (0..5000).map(|key| (key, 8)).collect::<Vec<_>>());
    let does_both: Vec<_> = engine.tasks().into_iter().filter(|(task, ..)| task.stage.id.0 == 1).collect();
    assert!(does_both.len() == 2 && does_both.iter().all(|(.., metrics)| metrics.spill.records > 0));
}

#[test]
fn one_key_may_hold_half_of_the_data() {
    let engine = Engine::new(2, TIGHT);
    let skewed = engine.sc.range_with(0..20_000u64, 4).map(|n| (n % 2 * n, n));
    let hot_sum: u64 = (0..20_000).step_by(2).sum();
    assert_eq!(sorted(&skewed.reduce_by_key(|a, b| a + b))[0], (0, hot_sum));

    let few = engine.sc.parallelize([(0u64, 1u64), (0, 2), (1, 3)]);
    assert_eq!([skewed.join(&few).count(), few.join(&skewed).count()], [Ok(20_001), Ok(20_001)]);
    let hot = engine.sc.range(0..300u64).map(|n| (0u64, n));
    assert_eq!(hot.join(&hot).count(), Ok(90_000));

    let keys: Vec<_> = skewed.sort_by_key_with(4).map(|(key, _)| key).collect().unwrap();
    assert!(keys.len() == 20_000 && keys.is_sorted());
    let streamed = skewed.group_by_key_streaming(|_, values| [values.sum::<u64>()]);
    assert_eq!(sorted(&streamed)[0], (0, hot_sum));
    assert!(engine.spilled() > 0);
}

#[test]
fn a_group_that_cannot_fit_is_an_error_that_names_the_way_out() {
    let Engine { sc, .. } = &Engine::new(2, 8 << 20);
    let one_key = sc.range(0..100u32).map(|_| ((), ByteBuf::from(vec![1; 1 << 20])));
    assert_fails_with(one_key.group_by_key().count(), &["the values of one key", "group_by_key_streaming"]);
    assert_eq!(one_key.group_by_key_streaming(|(), values| [values.count()]).collect().unwrap(), [((), 100)]);
}

#[test]
fn a_result_past_the_limit_is_refused_before_it_is_built() {
    let sc = firesteel::builder().master("local[2]").max_result_size(1 << 20).build().unwrap();
    for partitions in [1, 10_000] {
        let endless = sc.range_with(0..u64::MAX, partitions);
        assert_matches!(endless.collect(), Err(Error::ResultTooLarge { limit: 1_048_576, .. }));
    }
    assert_fails_with(sc.range_with(0..200_000u64, 200).collect(), &["1.0 MiB", "FIRESTEEL_MAX_RESULT_SIZE"]);
    assert_eq!(sc.range(0..100_000u64).collect().unwrap().len(), 100_000);
}

#[test]
fn a_take_is_held_to_the_limit_over_all_of_its_jobs() {
    let sc = firesteel::builder().master("local[2]").max_result_size(1 << 20).build().unwrap();
    let numbers = sc.range_with(0..1_000_000u64, 100);
    assert_matches!(numbers.take(usize::MAX), Err(Error::ResultTooLarge { limit: 1_048_576, .. }));
    assert!(numbers.take(130_000).unwrap().into_iter().eq(0..130_000));
}

#[test]
fn results_and_glommed_partitions_keep_no_spare_capacity() {
    let Engine { sc, .. } = &Engine::new(2, ROOMY);
    let stubs = sc.range_with(0..40, 2).map(|_| String::with_capacity(1 << 20) + "stub");
    let room = |stubs: Vec<String>| stubs.iter().map(String::capacity).sum::<usize>();
    assert_eq!([room(stubs.collect().unwrap()), room(stubs.take(40).unwrap())], [160, 160]);
    assert_eq!(stubs.glom().map(room).sum(), Ok(160));
}

#[test]
fn a_partition_past_the_limit_on_results_is_iterated_in_pages() {
    let sc = firesteel::builder().master("local[2]").max_result_size(100_000).strict().build().unwrap();
    let uneven = sc.range_with(0..90_000u64, 3).filter(|&n| !(30_010..60_000).contains(&n));
    assert!(uneven.to_local_iter().map(Result::unwrap).eq((0..30_010).chain(60_000..90_000)));
}

#[test]
fn subtracting_a_key_that_is_hot_on_both_sides_needs_no_table_of_its_values() {
    let engine = Engine::new(1, TIGHT);
    let hot = |count| engine.sc.range_with(0..count, 1).map(|n: u64| (u64::from(n == 0), n));
    assert_eq!(hot(5000).subtract_by_key(&hot(6000).filter(|pair| pair.0 == 0)).collect().unwrap(), [(1, 0)]);
    assert_eq!(engine.tasks().last().unwrap().2.spill.records, 0);
}

#[test]
fn only_a_few_large_records_are_alive_at_once() {
    static ALIVE: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    #[derive(Serialize, Deserialize)]
    #[serde(from = "ByteBuf")]
    struct Large(ByteBuf);
    impl Clone for Large {
        fn clone(&self) -> Self {
            self.0.clone().into()
        }
    }
    impl From<ByteBuf> for Large {
        fn from(bytes: ByteBuf) -> Self {
            MOST.fetch_max(ALIVE.fetch_add(1, SeqCst) + 1, SeqCst);
            Self(bytes)
        }
    }
    impl Drop for Large {
        fn drop(&mut self) {
            ALIVE.fetch_sub(1, SeqCst);
        }
    }
    let Engine { sc, .. } = &Engine::new(1, 4 << 20);
    // They come after many small records, so nothing can have learned their size.
    let records =
        sc.range_with(0..5000usize, 1).map(|n| (n, Large::from(ByteBuf::from(vec![0; usize::from(n >= 4960) << 20]))));
    let large = records.filter(|(_, large)| !large.0.is_empty()).map_partitions(|records| records);
    assert_eq!(large.partition_by(2).map(|(_, large)| large.0.len()).fold(0, |a, b| a + b), Ok(40 << 20));
    assert_eq!(large.map(|(_, large)| ((), large)).reduce_by_key(|first, _| first).count(), Ok(1));
    assert!(MOST.load(SeqCst) <= 4, "{MOST:?}");
}
