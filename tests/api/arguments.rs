//! Bad arguments and failing closures give errors that name the operation, its line and the cause.

use anyhow::{Context as _, anyhow};
use firesteel::prelude::*;

use crate::{assert_fails, strict};

#[test]
fn a_transformation_refuses_bad_arguments_at_the_first_action() {
    let sc = strict();
    let (numbers, pairs) = (sc.range_with(0..9, 3), sc.range_with(0..9, 3).key_by(|n| n % 2));
    let refused = [
        (numbers.coalesce(0), "coalesce", "at least one partition"),
        (numbers.repartition(0), "repartition", "not 0"),
        (numbers.repartition(usize::MAX), "repartition", "it needs from 1 to"),
        (numbers.distinct_with(0), "distinct_with", "not 0"),
        (numbers.sort_by_with(0, |n| *n), "sort_by_with", "not 0"),
        (numbers.sample(1.5, 1), "sample", "from 0 to 1, not 1.5"),
        (numbers.sample(f64::NAN, 1), "sample", "not NaN"),
        (numbers.sample_with_replacement(-1.0, 1), "sample_with_replacement", "not -1"),
        (numbers.random_split(&[0.0, 0.0], 1).remove(1), "random_split", "not all zero"),
        (numbers.random_split(&[2.0, -1.0], 1).remove(0), "random_split", "not negative"),
        (pairs.sample_by_key([(0, 0.5)], 1).values(), "sample_by_key", "given no fraction"),
        (numbers.zip(&sc.range_with(0..9, 2)).keys(), "zip", "unequal numbers of partitions: [3, 2]"),
        (numbers.zip(&sc.range_with(0..8, 3)).keys(), "zip", "unequal numbers of records"),
        (numbers.zip(&sc.range_with(0..10, 3)).keys(), "zip", "unequal numbers of records"),
        (pairs.broadcast_join(&strict().empty::<(i32, ())>()).keys(), "broadcast_join", "different contexts"),
        (numbers.pipe([""; 0]).map(|_| 0), "pipe", "the command is empty"),
    ];
    for (rdd, operation, reason) in refused {
        assert_fails(rdd.count(), &format!("{operation} at arguments.rs:"));
        assert_fails(rdd.collect(), reason);
    }
}

#[test]
fn an_action_refuses_bad_arguments() {
    let sc = strict();
    let numbers = sc.range(0..9);
    assert_fails(numbers.tree_reduce(i32::max, 0), "tree_reduce at arguments.rs:");
    assert_fails(numbers.histogram(0), "not 0");
    assert_fails(numbers.histogram_with_edges([2.0, 1.0]), "ascending");
    assert_fails(numbers.histogram_with_edges([0.0, f64::NAN]), "ascending");
    assert_fails(sc.parallelize([1.0, f64::NAN]).histogram(2), "NaN");
    assert_fails(sc.parallelize([1.0, f64::INFINITY]).histogram(2), "inf");
    assert_fails(numbers.count_approx_distinct(0.0), "count_approx_distinct at arguments.rs:");
    assert_fails(numbers.take_sample_with_replacement(usize::MAX, 1), "FIRESTEEL_MAX_RESULT_SIZE");
}

#[test]
fn the_widest_arguments_work() {
    let numbers = strict().range(0..3);
    assert_eq!(numbers.top(usize::MAX).unwrap(), [2, 1, 0]);
    assert_eq!(numbers.take_sample(usize::MAX, 1).unwrap().len(), 3);
    assert_eq!(numbers.coalesce(usize::MAX).tree_reduce(i32::max, u32::MAX).unwrap(), Some(2));
    assert_eq!(numbers.count_approx_distinct(0.0021).unwrap(), 3);
    assert!(numbers.count_approx_distinct(0.999).unwrap() > 0);
}

#[test]
fn each_fallible_form_reports_the_error_with_its_causes() {
    fn fail<T>() -> anyhow::Result<T> {
        Err(anyhow!("the cause")).context("the step")
    }
    let numbers = strict().range(0..9);
    let pairs = numbers.key_by(|n| *n);
    let failing: [(Rdd<i32>, _); 12] = [
        (numbers.try_map(|_| fail()), "try_map"),
        (numbers.try_filter(|_| fail()), "try_filter"),
        (numbers.try_filter_map(|_| fail()), "try_filter_map"),
        (numbers.try_flat_map(|n| Ok([Ok(n), fail()])), "try_flat_map"),
        (numbers.map(|_| [fail()]).try_flatten(), "try_flatten"),
        (numbers.try_flat_map_into(|_, _| fail()), "try_flat_map_into"),
        (numbers.try_inspect(|_| fail()), "try_inspect"),
        (numbers.try_map_init(fail::<()>, |(), n| Ok(n)), "try_map_init"),
        (numbers.try_map_partitions(|numbers| Ok(numbers.map(|_| fail()))), "try_map_partitions"),
        (numbers.try_map_partitions_with_index(|_, _| Ok([fail()])), "try_map_partitions_with_index"),
        (pairs.try_map_values(|_| fail::<()>()).keys(), "try_map_values"),
        (pairs.try_flat_map_values(|_| Ok([fail::<()>()])).keys(), "try_flat_map_values"),
    ];
    let outcomes = failing.into_iter().map(|(rdd, operation)| (rdd.for_each(drop), operation)).chain([
        (numbers.try_for_each(|_| fail()), "try_for_each"),
        (numbers.try_for_each_partition(|_| fail()), "try_for_each_partition"),
    ]);
    for (outcome, operation) in outcomes {
        assert_fails(outcome.clone(), &format!("{operation} at arguments.rs:"));
        assert_fails(outcome, "the step: the cause");
    }
}

#[test]
fn a_local_iterator_ends_with_its_first_error() {
    let numbers = strict().range_with(0..3, 3).try_inspect(|n| {
        anyhow::ensure!(*n != 1);
        Ok(())
    });
    let mut records = numbers.to_local_iter();
    assert_eq!(records.next(), Some(Ok(0)));
    assert_fails(records.next().unwrap(), "to_local_iter at arguments.rs:");
    assert_eq!(records.next(), None);
}

#[test]
fn a_keys_values_cannot_be_read_after_its_turn() {
    let groups = strict().parallelize([(1, 1), (2, 2)]).group_by_key_streaming_with(1, |_, values| [values]);
    let late = groups.map_partitions(|groups| groups.collect::<Vec<_>>().into_iter().flat_map(|(_, values)| values));
    assert_fails(late.collect(), "after its turn had passed");
}
