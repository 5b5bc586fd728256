//! Concurrent jobs, the stages that they share, and cancellation.

use std::assert_matches;

use firesteel_dag_scheduler::{Outcome, Policy};
use firesteel_rdd_core::{Error, TaskFailure};

use crate::{
    rdds::{both, shuffle},
    script::Script,
};

#[test]
fn a_shared_stage_that_fails_fails_both_jobs_and_cancels_what_only_they_needed() {
    let mut s = Script::new();
    let shared = shuffle(&s.source(1), 1);
    let first = s.submit(&shared);
    let [doomed] = s.launched();
    let second = s.submit(&both(&shared, &shuffle(&s.source(1), 1)));
    let [needless] = s.launched();
    let unrelated = s.submit(&s.source(1));

    s.fail(doomed, TaskFailure::Fatal("no good".into()));
    s.stop(needless);
    assert!(s.error(first).contains("no good") && s.error(second).contains("no good"));
    assert_eq!(s.outcomes_of(needless.stage.id), [Outcome::Cancelled]);
    s.finish_all();
    assert!(s.result(unrelated).is_ok());
}

#[test]
fn a_shared_stage_runs_once_though_the_job_that_started_it_is_cancelled_or_fails() {
    for is_cancelled in [true, false] {
        let mut s = Script::new();
        let shared = shuffle(&s.source(1), 1);
        let first = s.submit(&both(&shared, &shuffle(&s.source(1), 1)));
        let [map, other] = s.launched();
        let second = s.submit(&shared);
        if is_cancelled {
            s.cancel(first);
            s.stop(other);
        } else {
            s.fail(other, TaskFailure::Fatal("no good".into()));
        }
        assert_eq!(matches!(s.result(first), Err(Error::Cancelled { .. })), is_cancelled);

        s.succeed(map);
        let [reducer] = s.succeed_launched();
        assert_eq!(s.result(second), Ok(vec![reducer.id]));
    }
}

#[test]
fn shared_stages_take_the_priority_of_the_job_that_is_left() {
    let mut s = Script::with_hosts(&[]);
    let shared = shuffle(&shuffle(&s.source(1), 1), 1);
    let [first, between, last] = [&shared, &s.source(1), &shared].map(|rdd| s.submit(rdd));
    s.cancel(first);
    s.add_executor("a", 1);

    let [task] = s.succeed_launched();
    assert_eq!(s.result(between), Ok(vec![task.id]));
    let [_, middle, _] = s.finish_all()[..] else { panic!("three stages are left") };
    assert_eq!(s.job_of(middle.stage), last);
}

#[test]
fn cancelling_during_a_retry_kills_the_tasks_of_both_attempts() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(1), 2));
    let [map] = s.succeed_launched();
    let [failing, old] = s.launched();
    s.cannot_fetch(failing, map);
    let [_] = s.succeed_launched();
    let [new] = s.launched();

    s.cancel(job);
    s.stop(old);
    assert!(s.is_running(job));
    s.stop(new);
    assert_matches!(s.result(job), Err(Error::Cancelled { .. }));
}

#[test]
fn a_cancelled_job_does_not_wait_long_for_a_task_that_will_not_stop() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(1), 1));
    let [stubborn] = s.launched();
    s.cancel(job);
    s.wait(Policy::cluster().kill_wait);
    assert_matches!(s.result(job), Err(Error::Cancelled { .. }));

    s.succeed(stubborn);
    assert_eq!(s.removed, [stubborn.output()]);
}

#[test]
fn a_new_job_gets_its_share_of_the_slots_as_they_come_free() {
    let mut s = Script::with_hosts(&[("a", 4)]);
    s.submit(&s.source(100));
    let first: [_; 4] = s.launched();
    s.submit(&s.source(100));
    first.into_iter().for_each(|task| s.succeed(task));

    let running: [_; 4] = s.succeed_launched();
    assert_eq!(running.iter().filter(|task| task.stage == first[0].stage).count(), 2);
    s.finish_all();
}
