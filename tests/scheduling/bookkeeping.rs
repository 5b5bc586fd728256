//! Accumulators, the result limit, the user's code on the driver, and what is left behind.

use std::assert_matches;

use firesteel_dag_scheduler::{Event, TaskOutcome};
use firesteel_rdd_core::{Accumulator, Error, Payload, Released, TaskOutput};

use crate::{
    launch::report,
    rdds::{Declared, Shape, declare, narrow, shuffle},
    script::{MIB, Script},
};

/// Adds one for each partition.
fn counting(rdd: &Shape, count: &Accumulator<u64>) -> Shape {
    let count = count.clone();
    rdd.map(move |record| {
        count.add(1);
        record
    })
}

#[test]
fn a_map_partition_that_runs_again_is_counted_once_in_its_job_and_not_in_the_next() {
    let mut s = Script::new();
    let count = s.sc.accumulator("partitions", 0);
    let rdd = shuffle(&counting(&s.source(1), &count), 1);
    s.submit(&rdd);
    let [failing] = s.launched();
    s.panic(failing);
    let [mut map] = s.launched();
    s.succeed_adding(map);
    for is_last_job in [false, true] {
        let [reducer] = s.launched();
        s.cannot_fetch(reducer, map);
        [map] = s.launched();
        s.succeed_adding(map);
        let [_] = s.succeed_launched();
        assert_eq!(count.value(), 1);
        if !is_last_job {
            s.submit(&rdd);
        }
    }
}

#[test]
fn a_stage_that_two_jobs_share_is_counted_once() {
    let mut s = Script::new();
    let count = s.sc.accumulator("partitions", 0);
    let rdd = shuffle(&counting(&s.source(1), &count), 1);
    s.submit(&rdd);
    s.submit(&rdd);
    let [map] = s.launched();
    s.succeed_adding(map);
    let [_, _] = s.succeed_launched();
    assert_eq!(count.value(), 1);
}

#[test]
fn two_attempts_that_both_succeed_are_counted_once_and_both_ends_are_published() {
    let mut s = Script::speculating();
    let count = s.sc.accumulator("partitions", 0);
    let job = s.submit(&counting(&s.source(2), &count));
    let [quick, slow] = s.launched();
    s.succeed_adding(quick);
    s.wait_ms(1000);
    let [copy] = s.launched();
    s.succeed_adding(slow);
    s.report_again(slow);
    s.succeed_adding(copy);

    assert_eq!((s.result(job), count.value()), (Ok(vec![quick.id, slow.id]), 2));
    let ends = s.events.iter().filter_map(|event| match event {
        Event::TaskEnded { outcome, .. } => Some(outcome.clone()),
        _ => None,
    });
    assert_eq!(ends.collect::<Vec<_>>(), [TaskOutcome::Succeeded, TaskOutcome::Succeeded, TaskOutcome::Killed]);
    let Some(Event::JobEnded { accumulators, .. }) = s.events.last() else { panic!("the job ends last") };
    assert_eq!(accumulators, &[("partitions".to_owned(), "2".to_owned())]);
}

#[test]
fn an_accumulator_whose_merge_panics_affects_no_other() {
    let mut s = Script::new();
    let bad = s.sc.accumulator_with("bad", 0, |_: &mut u64, _| panic!("no merging"));
    let good = s.sc.accumulator("good", 0);
    let job = s.submit(&counting(&counting(&s.source(1), &bad), &good));
    let [task] = s.launched();
    s.succeed_adding(task);
    assert!(s.error(job).contains("no merging"));
    assert_eq!(good.value(), 1);
    s.run(&s.source(1));
}

#[test]
fn a_panic_in_a_location_or_a_narrow_mapping_fails_only_its_job() {
    let mut s = Script::new();
    let too_few_hosts = s.sc.new_rdd(Declared { partitions: 2, dependencies: vec![], hosts: vec!["a"] });
    let bad_mapping = declare(&s.sc, 1, vec![s.source(1).read_by(|_| panic!("no such parent"))]);
    for (rdd, message) in [(too_few_hosts, "out of bounds"), (bad_mapping, "no such parent")] {
        let job = s.submit(&shuffle(&rdd, 1));
        let error = s.error(job);
        assert!(error.contains(message) && error.starts_with("run_job_with at script.rs:"), "{error}");
        s.run(&s.source(1));
    }
}

#[test]
fn results_past_the_limit_abort_the_job_and_map_statuses_do_not_count() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(1), 3));
    let [map] = s.launched();
    s.succeed_writing(map, &vec![MIB; MIB as usize]);
    let [first, second, third] = s.launched();
    let more_than_half = || report(Ok(TaskOutput::Result(Payload::new("x".repeat(600_000)))));
    s.end(first, more_than_half());
    assert_eq!(s.killed, []);
    s.end(second, more_than_half());
    s.stop(third);
    assert_matches!(s.result(job), Err(Error::ResultTooLarge { limit: MIB, .. }));
}

#[test]
fn a_partition_that_is_cached_after_its_rdd_was_unpersisted_is_freed() {
    let mut s = Script::new();
    let cached = s.source(1).cache();
    s.submit(&cached);
    let [task] = s.launched();
    cached.unpersist();
    s.pass_on_releases();
    s.succeed_caching(task, &cached);
    assert_eq!(s.released, [Released::Cache(cached.id()); 2]);
}

#[test]
fn tables_stay_flat_from_job_to_job() {
    let mut s = Script::new();
    let kept = shuffle(&s.source(2), 2);
    let mut sizes = (0..1000).map(|_| {
        s.run(&shuffle(&narrow(&kept).cache(), 1));
        s.pass_on_releases();
        s.dag.tables_in_use()
    });
    let first = sizes.next().unwrap();
    assert!(sizes.all(|tables| tables == first));
}
