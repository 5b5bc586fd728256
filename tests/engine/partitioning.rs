//! Where records end up.

use firesteel::stable_hash;

use crate::support::{Engine, ROOMY, sorted};

#[test]
fn the_stable_hash_never_changes() {
    assert_eq!(
        [stable_hash(&7u64), stable_hash("firesteel"), stable_hash(&(1u8, "a"))],
        [271_265_618_280_219_383, 9_114_525_197_318_022_933, 10_896_321_109_131_125_637]
    );
}

#[test]
fn ten_records_survive_a_shuffle_of_mostly_empty_blocks() {
    let Engine { sc, .. } = &Engine::new(2, ROOMY);
    assert!(sorted(&sc.parallelize_with(0..10, 1000).repartition(2001)).into_iter().eq(0..10));
}

#[test]
fn a_partitioner_is_kept_only_where_it_holds() {
    let Engine { sc, .. } = &Engine::new(2, ROOMY);
    let ones = |keys: std::ops::Range<u32>| sc.range_with(keys, 3).map(|key| (key, 1));
    let twos = |keys: std::ops::Range<u32>| keys.map(|key| (key, 2)).collect::<Vec<_>>();

    let mixed = ones(0..50).partition_by(3).union(&ones(0..50));
    assert_eq!((mixed.partitioner(), sorted(&mixed.reduce_by_key(|a, b| a + b))), (None, twos(0..50)));
    let alike = ones(0..50).partition_by(3).union(&ones(0..50).partition_by(3));
    assert_eq!((alike.num_partitions(), sorted(&alike.reduce_by_key(|a, b| a + b))), (3, twos(0..50)));

    let (low, high) = (ones(0..60).sort_by_key_with(3), ones(40..100).sort_by_key_with(3));
    assert_ne!(low.partitioner(), high.partitioner());
    assert_eq!(low.partitioner(), low.map_values(|n| n).partitioner());
    assert_eq!(sorted(&low.join(&high).map_values(|(a, b)| a + b)), twos(40..60));
    assert_eq!(sorted(&low.union(&high).reduce_by_key(|a, b| a + b).filter(|pair| pair.1 == 2)), twos(40..60));
}

#[test]
fn a_sort_of_many_partitions_that_are_alike_is_balanced() {
    // A small limit on results makes for a small sample.
    let sc = firesteel::builder().master("local[2]").max_result_size(512 << 10).build().unwrap();
    let readings = sc.range_with(0..200, 200).flat_map(|sensor| (0..1000u32).map(move |time| (time, sensor)));
    let sizes = readings.sort_by_key_with(50).run_job(|_, readings| Ok(readings.count())).unwrap();
    assert!(sizes.iter().all(|size| (2000..8000).contains(size)), "{sizes:?}");
}
