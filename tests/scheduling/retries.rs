//! Failed tasks, bad hosts and slow tasks.

use firesteel_dag_scheduler::{Event, Policy};
use firesteel_rdd_core::{Error, TaskFailure};

use crate::{rdds::shuffle, script::Script};

#[test]
fn each_kind_of_failure_gets_its_number_of_attempts() {
    let user = TaskFailure::User("a panic".into());
    let transient = TaskFailure::Transient("the result was lost".into());
    let fatal = TaskFailure::Fatal("the task cannot be serialized".into());
    let cases = [
        (Policy::cluster(), &user, 4),
        (Policy::cluster(), &transient, 4),
        (Policy::cluster(), &fatal, 1),
        (Policy::local(1), &user, 1),
        (Policy::local(1), &transient, 4),
        (Policy::local(6), &transient, 6),
    ];
    for (policy, failure, allowed) in cases {
        let mut s = Script::with(policy, &[("a", 1), ("b", 1)]);
        let job = s.submit(&s.source(1));
        for attempt in 0..allowed {
            let [task] = s.launched();
            assert_eq!(task.attempt, attempt);
            s.fail(task, failure.clone());
        }
        let Err(Error::TaskFailed { attempts, cause, .. }) = s.result(job) else { panic!("the job fails") };
        assert_eq!((attempts, &*cause), (allowed, failure));
    }
}

#[test]
fn a_transient_failure_leaves_the_users_attempts_whole() {
    let mut s = Script::with(Policy::local(2), &[("a", 1)]);
    let job = s.submit(&s.source(1));
    let [task] = s.launched();
    s.fail(task, TaskFailure::Transient("a damaged spill".into()));
    let [task] = s.launched();
    s.panic(task);
    let [task] = s.succeed_launched();
    assert_eq!(s.result(job), Ok(vec![task.id]));
}

#[test]
fn a_task_that_always_fails_ends_the_job_before_the_rest_of_the_stage_runs() {
    let mut s = Script::with_hosts(&[("a", 1)]);
    let job = s.submit(&s.source(1000));
    for _ in 0..4 {
        let [task] = s.launched();
        s.panic(task);
    }
    assert!(s.error(job).contains("partition 0"));
}

#[test]
fn a_failed_task_avoids_the_host_that_it_prefers_and_then_the_executor() {
    let mut s = Script::with_hosts(&[("a", 1), ("a", 1), ("b", 1)]);
    s.submit(&s.located(&["a"]));
    for expected in [0, 2] {
        let [task] = s.launched();
        assert_eq!(task.executor, s.executors[expected]);
        s.panic(task);
    }
    let [task] = s.succeed_launched();
    assert_eq!(task.executor, s.executors[1]);
}

/// Runs three jobs whose task fails on host `a` and succeeds on `b`.
fn discredit_host_a(s: &mut Script) {
    for _ in 0..3 {
        s.submit(&s.located(&["a"]));
        let [task] = s.launched();
        s.panic(task);
        let [_] = s.succeed_launched();
    }
}

#[test]
fn a_host_that_keeps_failing_gets_no_tasks_for_a_while() {
    let mut s = Script::new();
    discredit_host_a(&mut s);
    assert!(s.events.iter().any(|event| matches!(event, Event::HostExcluded { host, .. } if host == "a")));
    assert_eq!(s.run(&s.located(&["a"]))[0].executor, s.executors[1]);

    s.wait(Policy::cluster().exclusion.unwrap());
    assert_eq!(s.run(&s.located(&["a"]))[0].executor, s.executors[0]);
}

#[test]
fn an_excluded_host_is_used_when_no_other_is_left() {
    let mut s = Script::new();
    discredit_host_a(&mut s);
    s.lose(s.executors[1]);
    assert_eq!(s.run(&s.source(1))[0].executor, s.executors[0]);
}

#[test]
fn a_crash_counts_once_against_its_host_however_many_tasks_it_ends() {
    let mut s = Script::with_hosts(&[("b", 4), ("a", 4)]);
    for crashes in 1..=3 {
        let job = s.submit(&s.located(&["a"; 4]));
        let (tasks, doomed) = (s.launched::<4>(), *s.executors.last().unwrap());
        assert!(tasks.iter().all(|task| task.executor == doomed));
        s.crash(doomed, "it aborted");
        s.succeed_launched::<4>();
        assert!(s.result(job).is_ok());
        assert_eq!(s.events.iter().any(|event| matches!(event, Event::HostExcluded { .. })), crashes == 3);
        s.add_executor("a", 4);
    }
}

#[test]
fn a_bug_in_the_job_excludes_no_host() {
    let mut s = Script::new();
    for _ in 0..5 {
        let job = s.submit(&s.source(1));
        while s.is_running(job) {
            let [task] = s.launched();
            s.panic(task);
        }
    }
    assert!(!s.events.iter().any(|event| matches!(event, Event::HostExcluded { .. })));
}

#[test]
fn the_first_copy_to_succeed_kills_the_other_whose_loss_then_costs_nothing() {
    let mut s = Script::speculating();
    let job = s.submit(&shuffle(&s.source(2), 1));
    let [quick, slow] = s.launched();
    s.succeed(quick);
    s.wait_ms(1000);
    let [copy] = s.launched();
    assert!(copy.is_speculative && copy.executor != slow.executor);

    s.succeed(copy);
    assert_eq!(s.killed, [slow.id]);
    s.lose(slow.executor);
    let reducer = s.take_launched().pop().unwrap();
    assert_eq!(s.inputs_of(reducer), [quick.output(), copy.output()]);
    s.succeed(reducer);
    assert!(s.result(job).is_ok());
}

#[test]
fn a_slow_task_gets_no_copy_unless_that_is_asked_for() {
    let mut s = Script::new();
    s.submit(&s.source(2));
    let [quick, slow] = s.launched();
    s.succeed(quick);
    s.wait_ms(60_000);
    let [] = s.launched();
    s.succeed(slow);
}
