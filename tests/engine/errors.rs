//! Failures in the user's code and data end the job with their cause, and leave the context usable.

use std::{
    assert_matches,
    cmp::Ordering,
    hash::{Hash, Hasher},
    panic::{AssertUnwindSafe, catch_unwind},
};

use firesteel::{Error, TaskFailure, dag_scheduler::TaskOutcome, prelude::*};
use serde::{Deserialize, Serialize};

use crate::support::{Engine, ROOMY, TIGHT, assert_fails_with, sorted};

/// A key that panics in the one trait that it names.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
struct Trap(String);

impl Trap {
    fn spring(&self, name: &str) {
        assert!(self.0 != name || std::thread::panicking(), "trap in {name}");
    }
}

impl Hash for Trap {
    fn hash<H: Hasher>(&self, _: &mut H) {
        self.spring("Hash");
    }
}

impl Ord for Trap {
    fn cmp(&self, _: &Self) -> Ordering {
        self.spring("Ord");
        Ordering::Equal
    }
}

impl PartialOrd for Trap {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Serialize for Trap {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.spring("Serialize");
        self.0.serialize(serializer)
    }
}

impl Drop for Trap {
    fn drop(&mut self) {
        self.spring("Drop");
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Broken(Option<usize>);

impl Partitioner for Broken {
    type Key = u32;

    fn num_partitions(&self) -> usize {
        2
    }

    fn partition(&self, _: &u32) -> usize {
        self.0.expect("trap in the partitioner")
    }
}

#[test]
fn a_panic_in_any_of_the_users_code_fails_only_its_job() {
    let Engine { sc, .. } = &Engine::new(2, ROOMY);
    let numbers = sc.range_with(0..6u32, 3);
    let failing = numbers.map(|n| assert!(n != 4, "trap in a closure"));
    assert_fails_with(
        failing.count(),
        &["trap in a closure", "count at errors.rs", "map at errors.rs", "stage 0", "partition 2"],
    );

    for name in ["Hash", "Ord", "Serialize", "Drop"] {
        let trap = share(name.to_owned());
        let traps = numbers.map(move |n| (Trap(trap.to_string()), n)).repartition_and_sort_within_partitions(1);
        assert_fails_with(traps.count(), &[&format!("trap in {name}"), "panicked at tests", "stage"]);
    }
    let pairs = numbers.map(|n| (n, n));
    assert_fails_with(pairs.partition_by(Broken(None)).count(), &["trap in the partitioner"]);
    assert_fails_with(
        numbers.aggregate(0, |_, _| {}, |_, _| panic!("trap in a merge")),
        &["trap in a merge", "on the driver"],
    );
    assert_eq!(numbers.count(), Ok(6));
}

#[test]
fn a_partition_out_of_range_names_the_partitioner() {
    let Engine { sc, .. } = &Engine::new(2, ROOMY);
    let pairs = sc.range(0..6u32).map(|n| (n, n));
    assert_fails_with(pairs.partition_by(Broken(Some(2))).count(), &["Broken", "partition 2", "only 2"]);
    assert_fails_with(pairs.reduce_by_key_with(Broken(Some(9)), u32::max).count(), &["Broken", "partition 9"]);
}

#[test]
fn a_merge_that_fails_while_fetching_is_the_users_error() {
    let engine = Engine::new(1, TIGHT);
    let one_in_each_map = engine.sc.range_with(0..3, 3).map(|n| ((), n));
    assert_fails_with(one_in_each_map.reduce_by_key_with(1, |_, _| panic!("no merging")).count(), &["no merging"]);
    let outcomes: Vec<_> = engine.tasks().into_iter().map(|task| task.1).collect();
    assert_matches!(outcomes[3..], [TaskOutcome::Failed(TaskFailure::User(_))], "{outcomes:?}");
}

fn failing_at(sc: &Context, bad: u32) -> Rdd<u32> {
    let bad = share(bad);
    sc.range_with(0..1000, 1).try_map(move |n| if n == *bad { anyhow::bail!("bad record") } else { Ok(n) })
}

#[test]
fn a_reader_cannot_mistake_an_error_for_the_end() {
    let Engine { sc, .. } = &Engine::new(1, ROOMY);
    let partial_sums = failing_at(sc, 500).map_partitions(|numbers| [numbers.sum::<u32>()]);
    assert_fails_with(partial_sums.for_each(|sum| panic!("{sum} is part of the data")), &["bad record", "try_map at"]);
    assert_fails_with(failing_at(sc, 500).run_job(|_, numbers| Ok(numbers.count())), &["bad record"]);
    let swallowing = failing_at(sc, 500).derive(false, |parent, task, out| parent.compute(0, task, out).or(Ok(())));
    assert_fails_with(swallowing.cache().count(), &["bad record"]);

    let panicking = sc.range_with(0..10, 1).map(|n| assert!(n != 5));
    let catching = panicking.map_partitions(|mut units| catch_unwind(AssertUnwindSafe(|| units.by_ref().count())).ok());
    assert_fails_with(catching.count(), &["was caught"]);
}

#[test]
fn a_join_in_place_reads_no_further_than_take_needs() {
    let placed = Engine::new(1, ROOMY).sc.range_with(0..100u32, 1).map(|n| (n, n.to_string())).partition_by(1);
    let failing = placed.map_values(|text| if text == "9" { panic!("bad record") } else { text });
    assert_eq!(failing.join(&placed).keys().take(5), Ok(vec![0, 1, 2, 3, 4]));
}

#[test]
fn an_error_that_no_reader_reaches_is_not_raised() {
    let Engine { sc, .. } = &Engine::new(1, ROOMY);
    assert_eq!(failing_at(sc, 7).map(|n| n).map_partitions(|numbers| numbers.take(7)).count(), Ok(7));
    let bad_third = sc.range_with(0..4, 4).map(|n| 6 / (2 - n));
    assert_eq!(bad_third.take(2).unwrap(), [3, 6]);
    assert_fails_with(bad_third.take(3), &["divide by zero"]);
    assert_eq!(failing_at(sc, 5).take(5).unwrap(), [0, 1, 2, 3, 4]);
    assert_eq!(sc.range(0..100).map(|n| 100 / (5 - n)).take(5).unwrap(), [20, 25, 33, 50, 100]);
}

#[test]
fn an_action_inside_a_task_is_refused() {
    let Engine { sc, .. } = &Engine::new(1, ROOMY);
    let inner = sc.range(0..3);
    let outcomes = sc.range(0..1).map(move |_| matches!(inner.count(), Err(Error::ActionInTask { .. })));
    assert_eq!(outcomes.collect().unwrap(), [true]);
}

#[test]
fn a_record_that_would_be_misread_is_refused_with_a_fix_that_works() {
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    struct Sparse {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        a: Option<u8>,
        b: u8,
    }
    let Engine { sc, .. } = &Engine::new(2, ROOMY);
    let records = sc.range(0..4u8).map(|b| (b, Sparse { a: (b < 3).then_some(b), b }));
    assert_fails_with(records.partition_by(2).count(), &["Sparse", "SelfDescribing"]);
    assert_fails_with(records.map(|record| record).persist(StorageLevel::Disk).count(), &["Sparse", "SelfDescribing"]);
    assert_eq!(sorted(&records.map_values(SelfDescribing).partition_by(2).map_values(|kept| kept.0)), sorted(&records));
}

#[test]
fn arguments_that_make_no_sense_are_refused_by_the_action() {
    let (Engine { sc, .. }, other) = (&Engine::new(2, ROOMY), Engine::new(1, ROOMY));
    assert_fails_with(sc.parallelize_with([1], 0).map(|n| n).take(0), &["parallelize_with at errors.rs", "not 0"]);
    assert_fails_with(sc.range(0..3).map(|n| (n, n)).group_by_key_with(0).count(), &["group_by_key_with at", "not 0"]);
    let pairs = sc.range(0..3).map(|n| (n, n));
    for mistaken in [pairs.reduce_by_key_with(0, i32::max), pairs.sort_by_key_with(0), pairs.repartition(0)] {
        assert_fails_with(mistaken.union(&pairs).count(), &["not 0"]);
    }
    assert_fails_with(sc.range(0..3).union(&other.sc.range(0..3)).count(), &["different contexts"]);
    assert_fails_with(sc.range_with(0..3, 2).run_job_with([2], false, |_, _| Ok(())), &["no partition 2"]);
}

#[test]
fn a_strict_context_refuses_a_plain_capture_before_any_task_starts() {
    let sc = firesteel::builder().master("local[1]").strict().build().unwrap();
    let first_stage = sc.range(0..3u64).map(|_| -> (u64, u64) { panic!("a task started") }).partition_by(2);
    let offset = 1;
    let (shifted, line) = (first_stage.map(move |(n, _)| n + offset), line!());
    assert_fails_with(shifted.count(), &["`map`", &format!("errors.rs:{line}"), "share(..)"]);
}
