//! Executors that die.

use std::time::Duration;

use firesteel_dag_scheduler::Policy;

use crate::{rdds::shuffle, script::Script};

#[test]
fn all_outputs_of_a_lost_executor_go_at_once_and_its_late_success_is_ignored() {
    let mut s = Script::with_hosts(&[("a", 11)]);
    let job = s.submit(&shuffle(&s.source(11), 1));
    let [late, done @ ..]: [_; 11] = s.launched();
    done.into_iter().for_each(|map| s.succeed(map));
    assert!(s.dag.holds_data(late.executor));
    s.lose(late.executor);
    assert!(!s.dag.holds_data(late.executor));
    s.report_again(late);

    let replacement = s.add_executor("a", 11);
    let reruns: [_; 11] = s.succeed_launched();
    assert!(reruns.iter().all(|map| map.executor == replacement));
    let [reducer] = s.launched();
    assert_eq!(s.inputs_of(reducer), reruns.map(|map| map.output()));
    s.succeed(reducer);
    assert!(s.result(job).is_ok());
}

#[test]
fn a_finished_shuffle_loses_only_the_outputs_of_the_lost_executor() {
    let mut s = Script::with_hosts(&[("a", 1), ("a", 1)]);
    let rdd = shuffle(&s.source(2), 1);
    let lost = s.run(&rdd)[0];
    s.lose(lost.executor);
    let [] = s.launched();

    let [rerun, _reducer] = s.run(&rdd)[..] else { panic!("one map task runs again") };
    assert_eq!((rerun.stage.id, rerun.partition), (lost.stage.id, lost.partition));
}

#[test]
fn no_reducer_starts_while_an_output_is_on_a_dead_executor() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(2), 1));
    let [lost, kept] = s.launched();
    s.succeed(lost);
    s.lose(lost.executor);
    let [rerun] = s.launched();
    assert_eq!((rerun.stage, rerun.partition), (lost.stage, lost.partition));
    s.succeed(kept);
    let [] = s.launched();

    s.succeed(rerun);
    let [reducer] = s.succeed_launched();
    assert_eq!(s.result(job), Ok(vec![reducer.id]));
}

#[test]
fn a_lost_executors_cached_partitions_are_forgotten() {
    let mut s = Script::new();
    let cached = s.source(2).cache();
    s.submit(&cached);
    let tasks: [_; 2] = s.launched();
    tasks.into_iter().for_each(|task| s.succeed_caching(task, &cached));
    s.lose(tasks[0].executor);
    assert_eq!(s.dag.cache_locations(cached.id(), 0), []);
    assert_eq!(s.dag.cache_locations(cached.id(), 1), [tasks[1].executor]);
}

#[test]
fn a_loss_counts_against_a_task_only_if_tasks_caused_it() {
    let mut s = Script::with_hosts(&[("a", 1)]);
    let job = s.submit(&s.source(1));
    for round in 0..14 {
        let [task] = s.launched();
        if round < 10 {
            s.lose(task.executor)
        } else {
            s.crash(task.executor, "a stack overflow")
        }
        s.add_executor("a", 1);
    }
    let error = s.error(job);
    assert!(error.contains("on attempt 4") && error.contains("a stack overflow"), "{error}");
}

#[test]
fn a_cluster_that_loses_every_executor_does_not_keep_a_job_forever() {
    let mut s = Script::with_hosts(&[("a", 1)]);
    let job = s.submit(&s.source(1));
    for _ in 0..100 {
        let [task] = s.launched();
        s.lose(task.executor);
        s.add_executor("a", 1);
    }
    assert!(s.error(job).contains("lost the same work 100 times"));
}

#[test]
fn a_job_fails_if_no_executor_ever_comes() {
    let mut s = Script::with_hosts(&[]);
    let job = s.submit(&s.source(3));
    assert_eq!(s.demand, 3);
    s.wait(Policy::cluster().executor_wait - Duration::from_millis(1));
    assert!(s.is_running(job));
    s.wait_ms(1);
    assert!(s.error(job).contains("there has been no executor for 120s"));
    assert_eq!(s.demand, 0);
}

#[test]
fn the_error_for_having_no_executor_says_how_the_last_one_went() {
    let mut s = Script::with_hosts(&[("a", 1)]);
    let job = s.submit(&s.source(1));
    let [task] = s.launched();
    s.crash(task.executor, "out of memory");
    s.wait(Policy::cluster().executor_wait);
    assert!(s.error(job).contains("out of memory"));
}

#[test]
fn a_reason_for_waiting_is_forgotten_once_an_executor_comes() {
    for has_one_come in [false, true] {
        let mut s = Script::with_hosts(&[]);
        s.dag.explain_wait("the queue is full");
        if has_one_come {
            let executor = s.add_executor("a", 1);
            s.lose(executor);
        }
        let job = s.submit(&s.source(1));
        s.wait(Policy::cluster().executor_wait);
        assert_eq!(s.error(job).contains("the queue is full"), !has_one_come);
    }
}
