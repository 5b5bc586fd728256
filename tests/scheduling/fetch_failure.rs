//! Map outputs that cannot be read.

use std::assert_matches;

use firesteel_dag_scheduler::{Outcome, TaskKind};
use firesteel_rdd_core::TaskFailure;

use crate::{
    rdds::{narrow, shuffle},
    script::Script,
};

#[test]
fn only_the_lost_map_and_the_unfinished_reducer_run_again() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(4), 2));
    let maps: [_; 4] = s.succeed_launched();
    let [first, second] = s.launched();
    s.succeed(first);
    s.cannot_fetch(second, maps[2]);

    let [rerun] = s.succeed_launched();
    assert_eq!((rerun.stage.id, rerun.partition, rerun.attempt), (maps[2].stage.id, 2, 1));
    let [retry] = s.launched();
    assert_eq!(s.inputs_of(retry), [maps[0], maps[1], rerun, maps[3]].map(|map| map.output()));
    s.succeed(retry);
    assert_eq!(s.result(job), Ok(vec![first.id, retry.id]));
    assert_eq!(s.removed, [maps[2].output()]);
}

#[test]
fn eight_fetch_failures_of_one_attempt_are_one_stage_failure() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(1), 8));
    let [map] = s.succeed_launched();
    let reducers: [_; 8] = s.launched();
    reducers.into_iter().for_each(|reducer| s.cannot_fetch(reducer, map));

    assert_eq!(s.finish_all().len(), 1 + 8);
    assert!(s.result(job).is_ok());
    assert_matches!(s.outcomes_of(reducers[0].stage.id)[..], [Outcome::Failed(_), Outcome::Succeeded]);
}

#[test]
fn four_failed_attempts_in_a_row_abort_the_job_with_the_cause() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(1), 1));
    for _ in 0..4 {
        let [map] = s.succeed_launched();
        let [reducer] = s.launched();
        s.cannot_fetch(reducer, map);
    }
    assert!(s.error(job).contains("could not read its input in 4 attempts: the block is damaged"));
}

#[test]
fn failures_of_different_stages_or_with_a_success_between_do_not_add_up() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&shuffle(&s.source(1), 1), 1));
    let [mut first] = s.succeed_launched();
    for round in 0..2 {
        for _ in 0..3 - round {
            let [middle] = s.launched();
            s.cannot_fetch(middle, first);
            [first] = s.succeed_launched();
        }
        let [middle] = s.succeed_launched();
        let [last] = s.launched();
        s.cannot_fetch(last, middle);
    }
    s.finish_all();
    assert!(s.result(job).is_ok());
}

#[test]
fn failures_that_the_death_of_an_executor_explains_do_not_add_up() {
    let mut s = Script::with_hosts(&[("a", 1)]);
    let job = s.submit(&shuffle(&s.source(1), 1));
    for _ in 0..6 {
        let [map] = s.succeed_launched();
        let [reducer] = s.launched();
        s.cannot_fetch(reducer, map);
        let [_rerun] = s.launched();
        s.lose(map.executor);
        s.add_executor("a", 1);
    }
    s.finish_all();
    assert!(s.result(job).is_ok());
}

#[test]
fn more_unreadable_outputs_than_there_are_attempts_are_recovered() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(12), 1));
    let damaged: [_; 12] = s.succeed_launched();
    while s.is_running(job) {
        for task in s.take_launched() {
            match damaged.iter().find(|map| s.inputs_of(task).contains(&map.output())) {
                Some(&map) => s.cannot_fetch(task, map),
                None => s.succeed(task),
            }
        }
    }
    assert!(s.result(job).is_ok());
}

#[test]
fn a_second_failure_during_the_map_rerun_joins_that_attempt() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(2), 2));
    let maps: [_; 2] = s.succeed_launched();
    let reducers: [_; 2] = s.launched();
    s.cannot_fetch(reducers[0], maps[0]);
    let [first] = s.launched();
    s.cannot_fetch(reducers[1], maps[1]);
    let [second] = s.launched();
    assert_eq!((second.stage, second.partition), (first.stage, 1));

    s.succeed(first);
    let [] = s.launched();
    s.succeed(second);
    let [_, _] = s.succeed_launched();
    assert!(s.result(job).is_ok());
}

#[test]
fn a_late_failure_from_an_old_attempt_costs_no_map_task() {
    // The first map output has been replaced by then, and the second has not.
    for blamed in 0..2 {
        let mut s = Script::new();
        let job = s.submit(&shuffle(&s.source(2), 2));
        let maps: [_; 2] = s.succeed_launched();
        let [early, late] = s.launched();
        s.cannot_fetch(early, maps[0]);
        let [_] = s.succeed_launched();
        let [retry] = s.launched();

        s.cannot_fetch(late, maps[blamed]);
        let [late_retry] = s.succeed_launched();
        assert_eq!(late_retry.stage, retry.stage);
        s.succeed(retry);
        assert_eq!(s.result(job), Ok(vec![retry.id, late_retry.id]));
    }
}

#[test]
fn recovery_goes_back_through_two_shuffles_that_one_host_held() {
    let mut s = Script::with_hosts(&[("a", 1)]);
    let job = s.submit(&shuffle(&shuffle(&s.source(1), 1), 1));
    let [first] = s.succeed_launched();
    let [second] = s.succeed_launched();
    let [_] = s.launched();
    s.add_executor("b", 1);
    s.lose(first.executor);
    let [last] = s.launched();
    s.cannot_fetch(last, second);

    let stages: Vec<_> = s.finish_all().iter().map(|task| task.stage.id).collect();
    assert_eq!(stages, [first.stage.id, second.stage.id, last.stage.id]);
    assert!(s.result(job).is_ok());
}

#[test]
fn recovery_starts_at_a_cached_rdd_and_on_its_executor() {
    let mut s = Script::new();
    let middle = shuffle(&s.source(1), 1).cache();
    let job = s.submit(&shuffle(&middle, 1));
    let [first] = s.succeed_launched();
    let [second] = s.launched();
    s.succeed_caching(second, &middle);
    s.lose(first.executor);
    let last = s.take_launched().pop().unwrap();
    s.add_executor("c", 8);
    s.cannot_fetch(last, second);

    let [rerun] = s.succeed_launched();
    assert_eq!((rerun.stage.id, rerun.executor), (second.stage.id, second.executor));
    s.finish_all();
    assert!(s.result(job).is_ok());
}

#[test]
fn a_skipped_stage_comes_back_to_life() {
    let mut s = Script::new();
    let rdd = shuffle(&s.source(2), 1);
    let map = s.run(&rdd)[1];
    let job = s.submit(&rdd);
    let [reducer] = s.launched();
    s.cannot_fetch(reducer, map);

    let [rerun] = s.succeed_launched();
    assert_eq!((rerun.stage.id, rerun.stage.attempt, rerun.partition), (map.stage.id, 1, 1));
    let [retry] = s.succeed_launched();
    assert_eq!(s.result(job), Ok(vec![retry.id]));
}

#[test]
fn two_attempts_together_finish_a_stage() {
    for succeeds_before_the_new_attempt in [true, false] {
        let mut s = Script::new();
        let job = s.submit(&shuffle(&shuffle(&s.source(1), 2), 1));
        let [map] = s.succeed_launched();
        let [failing, old] = s.launched();
        s.cannot_fetch(failing, map);
        if succeeds_before_the_new_attempt {
            s.succeed(old);
        }
        let [_] = s.succeed_launched();
        let [new] = s.succeed_launched();
        if !succeeds_before_the_new_attempt {
            let [] = s.launched();
            s.succeed(old);
        }

        let [child] = s.launched();
        assert_eq!(s.inputs_of(child), [new.output(), old.output()]);
        s.succeed(child);
        assert!(s.result(job).is_ok());
    }
}

#[test]
fn a_stage_that_completes_while_it_waits_stops_the_needless_rerun() {
    let mut s = Script::speculating();
    let job = s.submit(&shuffle(&s.source(1), 2));
    let [map] = s.succeed_launched();
    let [quick, slow] = s.launched();
    s.succeed(quick);
    s.wait_ms(1000);
    let [copy] = s.launched();
    s.cannot_fetch(copy, map);
    let [rerun] = s.launched();

    s.succeed(slow);
    s.stop(rerun);
    assert_eq!(s.result(job), Ok(vec![quick.id, slow.id]));
}

#[test]
fn a_task_is_told_of_the_shuffle_behind_a_cached_rdd() {
    let mut s = Script::new();
    let (cached, map, _) = s.run_cached_shuffle();

    s.submit(&narrow(&cached));
    let [task] = s.launched();
    assert_eq!(s.inputs_of(task), [map.output()]);
    s.cannot_fetch(task, map);
    assert_eq!(s.finish_all()[0].stage.id, map.stage.id);
}

#[test]
fn an_eviction_that_was_never_reported_brings_the_map_stage_back() {
    let mut s = Script::new();
    let (cached, map, _) = s.run_cached_shuffle();
    let TaskKind::ShuffleMapTask(hidden) = map.kind else { panic!("it is a map task") };
    s.lose(map.executor);

    let job = s.submit(&narrow(&cached));
    let [task] = s.launched();
    assert_eq!(s.inputs_of(task), []);
    s.fail(task, TaskFailure::ShuffleMissing(hidden));
    assert_eq!(s.dag.cached_partitions(cached.id()), []);
    let [rerun] = s.succeed_launched();
    let [retry] = s.launched();
    assert_eq!(s.inputs_of(retry), [rerun.output()]);
    s.succeed(retry);
    assert!(s.result(job).is_ok());
}
