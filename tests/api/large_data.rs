//! Skewed data, and more of it than fits.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel::{prelude::*, stable_hash};
use serde_bytes::ByteBuf;

use crate::{assert_fails, strict, strict_local};

#[test]
fn a_sort_is_balanced_when_one_input_partition_has_nearly_everything() {
    let sc = strict();
    // The small partitions' keys all lie above the large one's, so giving each input equal weight would be far off.
    let large = sc.range_with(0..198_000u64, 1).map(|n| stable_hash(&n) >> 1);
    let small = sc.range_with(0..2_000u64, 199).map(|n| stable_hash(&n) | 1 << 63);
    let sizes = large.union(&small).sort_by_with(10, |n| *n).run_job(|_, records| Ok(records.count())).unwrap();
    assert_eq!(sizes.iter().sum::<usize>(), 200_000);
    assert!(sizes.iter().all(|size| (18_000..22_000).contains(size)), "{sizes:?}");
}

/// 40 MiB under one key.
fn one_huge_key() -> Rdd<(u8, (u32, ByteBuf))> {
    let sc = firesteel::builder().strict().memory(4 << 20).max_result_size(16 << 20).build().unwrap();
    sc.range_with(0..640u32, 8).map(|n| (0, (639 - n, ByteBuf::from(vec![0; 64 << 10]))))
}

#[test]
fn a_key_that_does_not_fit_can_be_streamed_but_not_gathered() {
    let pairs = one_huge_key();
    assert_fails(pairs.group_by_key().count(), "group_by_key_streaming");
    assert_eq!(pairs.group_by_key_streaming(|_, values| [values.count()]).collect(), Ok(vec![(0, 640)]));
    let in_order = pairs.group_by_key_sorted(|_, values| values.map(|(rank, _)| rank));
    assert_eq!(in_order.values().collect(), Ok(Vec::from_iter(0..640)));
}

#[test]
fn what_must_hold_a_whole_partition_or_result_fails_cleanly() {
    let pairs = one_huge_key();
    assert_fails(pairs.coalesce(1).glom().count(), "does not fit in memory");
    assert_fails(pairs.top(usize::MAX).map(drop), "FIRESTEEL_MAX_RESULT_SIZE");
    assert_fails(pairs.broadcast_join(&pairs).count(), "FIRESTEEL_MAX_RESULT_SIZE");
    assert_fails(pairs.collect().map(drop), "to_local_iter");
    assert_eq!(pairs.to_local_iter().map(Result::unwrap).count(), 640);
}

#[test]
fn a_record_that_repeats_on_both_sides_takes_linear_time() {
    let same = strict().range(0..100_000).map(|_| 7);
    assert_eq!((same.intersection(&same).collect(), same.subtract(&same).count()), (Ok(vec![7]), Ok(0)));
}

#[test]
fn readers_of_a_part_compute_only_that_part() {
    static READ: AtomicU64 = AtomicU64::new(0);
    let sorted = strict_local().build().unwrap().range(0..1000).key_by(|n| *n).sort_by_key_with(10);
    let watched = sorted.inspect(|_| _ = READ.fetch_add(1, Relaxed));
    assert_eq!((watched.filter_by_range(250..350).count(), READ.swap(0, Relaxed)), (Ok(100), 200));
    assert_eq!((watched.lookup(555), READ.swap(0, Relaxed)), (Ok(vec![555]), 100));
    assert_eq!((watched.to_local_iter().take(150).count(), READ.swap(0, Relaxed)), (150, 200));
    assert_eq!((watched.is_empty(), READ.swap(0, Relaxed)), (Ok(false), 1));
}

#[test]
fn an_approximate_count_is_within_its_error() {
    for count in [10, 3000, 200_000u64] {
        let estimate = strict().range_with(0..2 * count, 3).map(|n| n / 2).count_approx_distinct(0.01).unwrap();
        assert!(estimate.abs_diff(count) <= count * 3 / 100, "{estimate} for {count}");
    }
}

#[test]
fn variance_stays_accurate_far_from_zero() {
    let stats = strict().range_with(0..1000, 7).map(|n| 1e12 + f64::from(n % 2)).stats().unwrap().unwrap();
    assert!((stats.variance() - 0.25).abs() < 1e-3, "{stats:?}");
}
