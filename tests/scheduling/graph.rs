//! Cutting a job into stages.

use firesteel_dag_scheduler::{Locality, StageId, TaskKind};

use crate::{
    rdds::{both, narrow, shuffle},
    script::{MIB, Script},
};

#[test]
fn a_shuffle_reached_by_two_paths_is_one_stage_and_parents_come_first() {
    let mut s = Script::new();
    let shared = shuffle(&s.source(1), 1);
    let job = s.submit(&both(&shuffle(&narrow(&shared), 1), &shared));

    let stages = s.stages_of(job);
    let graph: Vec<_> = stages.iter().map(|stage| (stage.id.0, stage.parents.clone())).collect();
    assert_eq!(graph, [(0, vec![]), (1, vec![StageId(0)]), (2, vec![StageId(0), StageId(1)])]);
    for stage in stages {
        let [task] = s.succeed_launched();
        assert_eq!(task.stage.id, stage.id);
    }
    assert!(s.result(job).is_ok());
}

#[test]
fn a_job_over_no_partitions_launches_nothing() {
    let mut s = Script::new();
    let job = s.submit_partitions(&shuffle(&s.source(2), 2), &[]);
    let [] = s.launched();
    assert_eq!(s.result(job), Ok(vec![]));
}

#[test]
fn a_map_stage_with_no_partitions_is_complete_at_once() {
    let mut s = Script::new();
    let job = s.submit(&shuffle(&s.source(0), 1));
    let [reducer] = s.succeed_launched();
    assert_eq!(s.result(job), Ok(vec![reducer.id]));
}

#[test]
fn results_come_in_the_order_of_the_jobs_partitions() {
    let mut s = Script::new();
    let job = s.submit_partitions(&s.source(5), &[4, 1]);
    let [one, four] = s.succeed_launched();
    assert_eq!((one.partition, four.partition), (1, 4));
    assert_eq!(s.result(job), Ok(vec![four.id, one.id]));
}

#[test]
fn a_finished_shuffle_is_skipped_by_the_next_job() {
    let mut s = Script::new();
    let rdd = shuffle(&s.source(2), 1);
    s.run(&rdd);
    let job = s.submit(&rdd);
    let [reducer] = s.succeed_launched();
    assert_eq!(reducer.kind, TaskKind::ResultTask);
    assert_eq!(s.stages_of(job).iter().map(|stage| stage.is_skipped).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_fully_cached_rdd_keeps_the_map_stage_behind_it_from_running() {
    let mut s = Script::new();
    let (cached, map, reducer) = s.run_cached_shuffle();
    assert_ne!(map.executor, reducer.executor);
    s.lose(map.executor);

    let job = s.submit(&narrow(&cached));
    let [task] = s.succeed_launched();
    assert_eq!(s.result(job), Ok(vec![task.id]));
    let [stage] = &s.stages_of(job)[..] else { panic!("only the result stage is listed") };
    assert_eq!(stage.rdds.iter().map(|rdd| rdd.cached_partitions).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn an_rdd_zipped_with_itself_thirty_times_is_planned_and_placed() {
    let mut s = Script::new();
    let rdd = (0..30).fold(shuffle(&s.source(2), 2), |rdd, _| both(&rdd, &rdd));
    assert_eq!(s.run(&rdd).len(), 4);
}

#[test]
fn a_hundred_thousand_chained_maps_are_one_stage() {
    let mut s = Script::new();
    let rdd = (0..100_000).fold(s.source(1), |rdd, _| narrow(&rdd));
    assert_eq!(s.run(&rdd).len(), 1);
}

#[test]
fn ten_thousand_chained_shuffles_run_in_turn_and_can_be_cancelled() {
    let mut s = Script::new();
    let rdd = (0..10_000).fold(s.source(1), |rdd, _| shuffle(&rdd, 1));
    let cancelled = s.submit(&rdd);
    let [first] = s.launched();
    s.cancel(cancelled);
    s.stop(first);
    assert_eq!(s.run(&rdd).len(), 10_001);
}

#[test]
fn a_task_prefers_the_executor_that_caches_its_narrow_ancestor() {
    let mut s = Script::new();
    let cached = s.located(&["a", "a"]).cache();
    s.lose(s.executors[0]);
    s.submit(&cached);
    let tasks: [_; 2] = s.launched();
    tasks.into_iter().for_each(|task| s.succeed_caching(task, &cached));
    s.add_executor("a", 8);

    for task in s.run(&narrow(&narrow(&cached))) {
        assert_eq!((task.executor, task.locality), (s.executors[1], Locality::Executor));
    }
}

#[test]
fn a_reducer_prefers_a_host_with_a_fifth_of_its_input_unless_a_narrow_parent_has_a_preference() {
    let mut s = Script::new();
    let shuffled = shuffle(&s.located(&["a", "b"]), 3);
    s.submit(&shuffled);
    let [on_a, on_b] = s.launched();
    s.succeed_writing(on_a, &[90 * MIB, 10 * MIB, 900]);
    s.succeed_writing(on_b, &[10 * MIB, 90 * MIB, 100]);
    let [first, second, tiny] = s.succeed_launched();
    assert_eq!((first.executor, first.locality), (on_a.executor, Locality::Host));
    assert_eq!((second.executor, second.locality), (on_b.executor, Locality::Host));
    assert_eq!(tiny.locality, Locality::NoPreference);

    let tasks = s.run(&both(&shuffled, &s.located(&["b", "a", "a"])));
    assert_eq!((tasks[0].executor, tasks[1].executor), (on_b.executor, on_a.executor));
}
