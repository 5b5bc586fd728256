//! Spark's GroupByTest, as the event stream tells it.

use firesteel::{Event, TaskMetrics};

use crate::support::{Engine, Modulo, ROOMY};

#[path = "../../examples/group_by_test.rs"]
#[allow(dead_code, reason = "only its generator is needed, not its `main`")]
mod example;

/// For each job, the metrics of each task of each stage that ran.
fn jobs(events: &[Event]) -> Vec<Vec<Vec<TaskMetrics>>> {
    let mut jobs: Vec<Vec<Vec<_>>> = Vec::new();
    for event in events {
        match event {
            Event::JobStarted { .. } => jobs.push(Vec::new()),
            Event::StageStarted { .. } => jobs.last_mut().unwrap().push(Vec::new()),
            Event::TaskEnded { metrics, .. } => jobs.last_mut().unwrap().last_mut().unwrap().push(*metrics),
            _ => {}
        }
    }
    jobs
}

fn shape(jobs: &[Vec<Vec<TaskMetrics>>]) -> Vec<Vec<usize>> {
    jobs.iter().map(|stages| stages.iter().map(Vec::len).collect()).collect()
}

#[test]
fn the_second_job_reads_the_cache_and_a_third_skips_the_map_stage() {
    let engine = Engine::new(2, ROOMY);
    let generated = engine.sc.accumulator("generated", 0u64);
    let counter = generated.clone();
    let pairs = example::random_pairs(&engine.sc, 3, 4, 1000).map(move |pair| (counter.add(1), pair).1).cache();
    assert_eq!(pairs.count().unwrap(), 12);
    let groups = pairs.group_by_key_with(2);
    let keys = groups.count().unwrap();
    assert!((1..=4).contains(&keys));
    assert_eq!(generated.value(), 12);

    let first_two = jobs(&engine.events());
    assert_eq!(shape(&first_two), [vec![3], vec![3, 2]]);
    let (generating, mapping, reducing) = (&first_two[0][0], &first_two[1][0], &first_two[1][1]);
    assert!(generating.iter().all(|task| task.cache_read.records == 0));
    assert!(mapping.iter().all(|task| (task.cache_read.records, task.shuffle_write.records) == (4, 4)));
    assert_eq!(reducing.iter().map(|task| task.shuffle_read.records).sum::<u64>(), 12);

    assert_eq!(groups.count().unwrap(), keys);
    let events = engine.events();
    assert_eq!(shape(&jobs(&events)), [[2]]);
    let Event::JobStarted { stages, .. } = &events[0] else { panic!("{:?}", events[0]) };
    assert_eq!(stages.iter().map(|stage| stage.is_skipped).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_modulo_partitioner_gives_each_reducer_its_keys() {
    let engine = Engine::new(2, ROOMY);
    let pairs = engine.sc.range_with(0..3, 3).flat_map(|mapper| (0..4usize).map(move |key| (key, mapper)));
    let reducers = pairs.group_by_key_with(Modulo(2)).run_job(|_, groups| {
        let mut sizes: Vec<_> = groups.map(|(key, values)| (key, values.len())).collect();
        sizes.sort();
        Ok(sizes)
    });
    assert_eq!(reducers.unwrap(), [[(0, 3), (2, 3)], [(1, 3), (3, 3)]]);
    let read: Vec<_> = jobs(&engine.events())[0][1].iter().map(|task| task.shuffle_read.records).collect();
    assert_eq!(read, [6, 6]);
}
