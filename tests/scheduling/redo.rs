//! Map tasks that give other records when they run again.

use firesteel_rdd_core::Released;

use crate::{
    rdds::{narrow, shuffle},
    script::Script,
};

#[test]
fn finished_results_and_tasks_in_flight_are_redone() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(1), 3));
    let [map] = s.succeed_launched();
    let [finished, in_flight, failing] = s.launched();
    s.succeed(finished);
    s.cannot_fetch(failing, map);
    let [rerun] = s.launched();
    s.succeed_differently(rerun);

    assert_eq!(s.killed, [in_flight.id]);
    s.succeed(in_flight);
    let redone: [_; 3] = s.succeed_launched();
    assert_eq!(s.result(job), Ok(redone.map(|task| task.id).to_vec()));
}

#[test]
fn downstream_shuffles_are_redone_even_those_of_no_running_job() {
    let mut s = Script::new();
    let random = shuffle(&s.source(1), 1);
    let downstream = shuffle(&shuffle(&random, 1), 1);
    let unrelated = shuffle(&s.source(1), 1);
    let [map, second, third, _] = s.run(&downstream)[..] else { panic!("there are four stages") };
    s.run(&unrelated);

    s.submit(&random);
    let [reducer] = s.launched();
    s.cannot_fetch(reducer, map);
    let [rerun] = s.launched();
    s.succeed_differently(rerun);
    s.finish_all();

    assert!(s.removed.contains(&second.output()) && s.removed.contains(&third.output()));
    assert_eq!(s.run(&downstream).len(), 3);
    assert_eq!(s.run(&unrelated).len(), 1);
}

#[test]
fn a_cache_is_cleared_again_after_the_last_task_that_could_fill_it_from_the_old_output() {
    let mut s = Script::new();
    let cached = narrow(&shuffle(&s.source(1), 3)).cache();
    let job = s.submit(&cached);
    let [map] = s.succeed_launched();
    let [finished, in_flight, failing] = s.launched();
    s.succeed_caching(finished, &cached);
    s.cannot_fetch(failing, map);
    let [rerun] = s.launched();
    s.succeed_differently(rerun);
    assert_eq!(s.released, [Released::Cache(cached.id())]);
    let [] = s.launched();

    s.succeed_caching(in_flight, &cached);
    assert_eq!(s.released, [Released::Cache(cached.id()); 2]);
    assert_eq!(s.dag.cached_partitions(cached.id()), []);
    let [_, _, _] = s.succeed_launched();
    assert!(s.result(job).is_ok());
}

#[test]
fn a_change_before_anything_has_read_the_shuffle_redoes_nothing() {
    let mut s = Script::new();
    s.submit(&shuffle(&s.source(2), 1).cache());
    let [lost, kept] = s.launched();
    s.succeed(lost);
    s.lose(lost.executor);
    let [rerun] = s.launched();
    s.succeed_differently(rerun);
    s.succeed(kept);
    assert_eq!(s.released, []);
    let [_] = s.succeed_launched();
}
