//! Delay scheduling.

use std::time::Duration;

use firesteel_dag_scheduler::{Locality, Policy};
use firesteel_rdd_core::ExecutorId;

use crate::{
    rdds::{narrow, shuffle},
    script::Script,
};

fn locality_wait() -> Duration {
    Policy::cluster().locality_wait.unwrap()
}

#[test]
fn a_distant_slot_is_refused_until_the_wait_is_over_and_a_local_launch_restarts_the_wait() {
    let mut s = Script::with_hosts(&[("a", 1), ("b", 1), ("c", 1)]);
    s.submit(&s.located(&["a"; 6]));
    let [local] = s.launched();
    s.wait(locality_wait() - Duration::from_millis(1));
    let [] = s.launched();
    s.wait_ms(1);
    let [on_b, on_c] = s.launched();
    s.succeed(on_b);
    let [next_on_b] = s.launched();
    assert!([on_b, on_c, next_on_b].iter().all(|task| task.locality == Locality::Remote));

    s.succeed(local);
    let [next_local] = s.launched();
    assert_eq!(next_local.locality, Locality::Host);
    s.succeed(on_c);
    let [] = s.launched();
    s.wait(locality_wait());
    let [last] = s.launched();
    [next_on_b, next_local, last].into_iter().for_each(|task| s.succeed(task));
}

#[test]
fn a_task_with_no_preference_or_none_that_can_be_met_does_not_wait() {
    let mut s = Script::new();
    assert_eq!(s.run(&s.source(1))[0].locality, Locality::NoPreference);
    assert_eq!(s.run(&s.located(&["elsewhere"]))[0].locality, Locality::Remote);
}

#[test]
fn tasks_stop_waiting_for_a_host_that_dies() {
    let mut s = Script::with_hosts(&[("a", 1), ("b", 2)]);
    s.submit(&s.located(&["a", "a"]));
    let [local] = s.launched();
    s.lose(local.executor);
    let [_, _] = s.succeed_launched();
}

#[test]
fn a_host_that_joins_gets_the_tasks_that_prefer_it() {
    let mut s = Script::with_hosts(&[("a", 1)]);
    s.submit(&s.located(&["a", "a", "b"]));
    let [first] = s.launched();
    let joined = s.add_executor("b", 1);
    let [task] = s.succeed_launched();
    assert_eq!((task.partition, task.executor, task.locality), (2, joined, Locality::Host));
    s.succeed(first);
    s.finish_all();
}

#[test]
fn short_tasks_that_all_prefer_one_host_do_not_leave_nine_idle() {
    let hosts = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];
    let mut s = Script::with_hosts(&hosts.map(|host| (host, 1)));
    let job = s.submit(&s.located(&["a"; 1000]));
    let mut rounds = 0;
    while s.is_running(job) {
        let running = s.take_launched();
        s.wait_ms(100);
        running.into_iter().for_each(|task| s.succeed(task));
        rounds += 1;
    }
    // Ten hosts need 100 rounds, and the waits at the start and the end add five each.
    assert!(rounds <= 111, "{rounds}");
}

#[test]
fn a_stage_that_waits_for_its_host_lets_another_job_have_the_slot() {
    let mut s = Script::with_hosts(&[("a", 1), ("b", 1)]);
    s.submit(&s.located(&["a", "a"]));
    let [local] = s.launched();
    assert_eq!(s.run(&s.source(1))[0].executor, s.executors[1]);
    s.succeed(local);
    s.finish_all();
}

#[test]
fn tasks_are_spread_over_the_executors() {
    let mut s = Script::new();
    let tasks = s.run(&s.source(6));
    assert_eq!(tasks.iter().filter(|task| task.executor == s.executors[0]).count(), 3);
}

#[test]
fn a_short_job_runs_in_the_driver_unless_its_data_is_on_executors() {
    let mut s = Script::new();
    let cached = s.source(2).cache();
    let cases =
        [(s.source(2), true), (narrow(&cached), false), (shuffle(&s.source(1), 2), false), (s.located(&["a"]), false)];
    for (rdd, is_in_driver) in cases {
        let job = s.submit_short(&rdd);
        let task = s.finish_all().pop().unwrap();
        assert_eq!(task.executor == ExecutorId::DRIVER, is_in_driver);
        assert_eq!(s.result(job), Ok(vec![task.id]));
    }
}

#[test]
fn a_task_that_fails_in_the_driver_is_tried_on_an_executor() {
    let mut s = Script::new();
    s.submit_short(&s.source(1));
    let [task] = s.launched();
    s.panic(task);
    let [retry] = s.succeed_launched();
    assert!(task.executor == ExecutorId::DRIVER && retry.executor != ExecutorId::DRIVER);
}
