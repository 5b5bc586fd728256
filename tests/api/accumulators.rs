//! An action counts each partition once, however often it is computed.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel::{Accumulator, prelude::*};

use crate::{strict, strict_local};

fn counted(sc: &Context, records: u64, partitions: usize) -> (Rdd<u64>, Accumulator<u64>) {
    let seen = sc.accumulator("seen", 0);
    (sc.range_with(0..records, partitions).inspect(capture!(seen => |_| seen.add(1))), seen)
}

#[test]
fn a_sort_that_samples_counts_once() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let (numbers, seen) = counted(&strict_local().build().unwrap(), 1000, 4);
    let sorted = numbers.inspect(|_| _ = CALLS.fetch_add(1, Relaxed)).sort_by_desc(|n| *n);
    assert_eq!(sorted.count().unwrap(), 1000);
    assert_eq!((CALLS.load(Relaxed), seen.value()), (2000, 1000));

    sorted.count().unwrap();
    assert_eq!(seen.value(), 1000, "a skipped stage adds nothing");
}

#[test]
fn a_widening_take_counts_once() {
    let sc = strict();
    let (numbers, seen) = counted(&sc, 1000, 50);
    assert_eq!(numbers.filter(|n| *n == 999).take(2).unwrap(), [999]);
    assert_eq!(seen.value(), 1000);

    // Each of its jobs reads the one partition on the right again.
    let (right, seen) = counted(&sc, 10, 1);
    assert!(sc.range_with(0..40, 40).cartesian(&right).filter(|_| false).take(1).unwrap().is_empty());
    assert_eq!(seen.value(), 10);
}

#[test]
fn a_cartesian_counts_each_side_once() {
    let sc = strict();
    let ((left, seen_left), (right, seen_right)) = (counted(&sc, 30, 3), counted(&sc, 20, 4));
    assert_eq!(left.cartesian(&right).count().unwrap(), 600);
    assert_eq!((seen_left.value(), seen_right.value()), (30, 20));
}

#[test]
fn actions_that_read_their_input_twice_count_once() {
    let sc = strict();
    let actions: [fn(Rdd<u64>) -> bool; 6] = [
        |rdd| rdd.zip_with_index().count().is_ok(),
        |rdd| rdd.zip(&rdd).count().is_ok(),
        |rdd| rdd.histogram(4).is_ok(),
        |rdd| rdd.take_sample(50, 1).is_ok(),
        |rdd| rdd.key_by(|n| *n).broadcast_join(&rdd.key_by(|n| *n)).count().is_ok(),
        |rdd| rdd.key_by(|n| *n).sort_by_key().lookup(5).is_ok(),
    ];
    for (index, action) in actions.into_iter().enumerate() {
        let (numbers, seen) = counted(&sc, 100, 4);
        assert!(action(numbers));
        assert_eq!(seen.value(), 100, "in action {index}");
    }
}

#[test]
fn each_action_counts_again_unless_the_partitions_are_cached() {
    let (numbers, seen) = counted(&strict(), 100, 4);
    let totals = [false, false, true, true].map(|is_cached| {
        if is_cached { numbers.cache() } else { numbers.clone() }.count().unwrap();
        seen.value()
    });
    assert_eq!(totals, [100, 200, 300, 300]);
}
