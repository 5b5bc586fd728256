//! Skewed data, and more of it than fits.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel::{prelude::*, stable_hash};
use serde_bytes::ByteBuf;

use crate::{assert_fails, sorted, strict, strict_local};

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
fn a_reader_that_stops_early_runs_no_closure_on_later_records_in_memory() {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    let see = |n: &i32| SEEN.fetch_add(1, Relaxed) < u64::MAX && *n >= 100;
    let numbers = strict_local().build().unwrap().parallelize_with(0..5000, 1);
    for late in [numbers.filter(see), numbers.map(|n| n).filter(see), numbers.filter_map(move |n| Some(n).filter(see))]
    {
        assert_eq!((late.take(3), SEEN.swap(0, Relaxed)), (Ok(vec![100, 101, 102]), 103));
        assert_eq!((late.map_partitions(|late| late).first(), SEEN.swap(0, Relaxed)), (Ok(Some(100)), 101));
    }
    let passed_on = numbers.filter(|_| true).map_partitions(|all| all).filter(see);
    assert_eq!((passed_on.first(), SEEN.swap(0, Relaxed)), (Ok(Some(100)), 101));
}

#[test]
fn streamed_groups_are_whole_when_a_partition_has_many_slices() {
    let pairs = strict().range_with(0..200_000u64, 3).map(|n| (n % 50_000, n));
    let groups = pairs.group_by_key_sorted_with(1, |_, values| [Vec::from_iter(values)]);
    let expected = Vec::from_iter((0..50_000).map(|key| (key, Vec::from_iter((0..4).map(|n| key + n * 50_000)))));
    assert!(sorted(groups.collect().unwrap()) == expected);
    let numbered = groups.zip_with_index().map(|((key, _), index)| key == index);
    assert_eq!(numbered.filter(|is_in_order| *is_in_order).count(), Ok(50_000));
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

#[test]
fn statistics_survive_the_largest_numbers_and_pass_on_nan() {
    let sc = strict();
    let stats = |numbers: &[f64]| sc.parallelize_with(numbers.to_vec(), 1).stats().unwrap().unwrap();
    let (same, apart) = (stats(&[1e308; 600]), stats(&[1e200, -1e200, 3e200]));
    assert_eq!((same.mean, same.variance(), same.sum), (1e308, 0.0, f64::INFINITY));
    assert_eq!((apart.mean, apart.min, apart.max), (1e200, -1e200, 3e200));
    let spoilt = stats(&[1.0, f64::NAN, 2.0]);
    assert!([spoilt.sum, spoilt.mean, spoilt.min, spoilt.max, spoilt.variance()].iter().all(|x| x.is_nan()));
}

#[test]
fn a_number_on_an_edge_falls_in_the_last_bucket_that_starts_there() {
    let numbers = strict().range(-1..12).map(|n| f64::from(n) / 10.0);
    let counts = |edges: &[f64]| numbers.histogram_with_edges(edges.to_vec()).unwrap().counts;
    assert_eq!(counts(&Vec::from_iter((0..=10).map(|n| f64::from(n) / 10.0))), [1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
    assert_eq!(counts(&[0.0, 0.1, 0.1, 1.0]), [1, 0, 10]);
    assert_eq!(counts(&[f64::NEG_INFINITY, 0.0, f64::INFINITY]), [1, 12]);
    assert_eq!(counts(&[0.5, 0.5]), [1]);
}
