//! Long and wide lineages, and actions that stop early.

use firesteel::{Event, prelude::*};

use crate::support::{Engine, ROOMY};

fn strict() -> Context {
    firesteel::builder().master("local[2]").strict().build().unwrap()
}

#[test]
fn a_hundred_thousand_maps() {
    let sc = strict();
    let shifted = (0..100_000).fold(sc.range_with(0..2u32, 1), |rdd, _| rdd.map(|n| n + 1));
    assert_eq!(shifted.collect().unwrap(), [100_000, 100_001]);
    assert_eq!(shifted.run_job(|_, mut numbers| Ok(numbers.next())).unwrap(), [Some(100_000)]);
    assert_eq!(shifted.to_debug_string().lines().count(), 100_001);
}

#[test]
fn a_hundred_thousand_unions() {
    let sc = firesteel::builder().master("local[2]").build().unwrap();
    let one = |n: u32| sc.range_with(n..n + 1, 1);
    let all = (1..100_000).fold(one(0), |all, n| all.union(&one(n)));
    assert!(all.collect().unwrap().into_iter().eq(0..100_000));
    assert!((1..1000).rev().fold(one(1000), |all, n| one(n).union(&all)).collect().unwrap().into_iter().eq(1..=1000));
}

#[test]
fn unions_that_keep_a_partitioner_stay_shallow_too() {
    let placed = strict().parallelize_with([(1, 1), (2, 1)], 1).partition_by(2).cache();
    let all = (1..5000).fold(placed.clone(), |all, _| all.union(&placed));
    let first_parents = std::iter::successors(Some(all.lineage()), |rdd| Some(rdd.dependencies().first()?.parent()));
    assert!(first_parents.count() < 16);
    assert_eq!((all.num_partitions(), all.count()), (2, Ok(10_000)));
}

#[test]
fn ten_thousand_shuffles() {
    let sc = strict();
    let step = |rdd: Rdd<(u32, u32)>, _| rdd.map(|(key, n)| (key + 1, n)).reduce_by_key(|a, b| a + b);
    let last = (0..10_000).fold(sc.parallelize_with([(0, 1), (0, 2)], 1), step);
    assert_eq!(last.collect().unwrap(), [(10_000, 3)]);
    assert!(last.to_debug_string().len() < 20_001 * 250);
}

#[test]
fn a_thousand_iterators_in_a_row() {
    let last = (0..1000).fold(strict().range_with(0..3u32, 1), |rdd, _| rdd.map_partitions(|all| all.map(|n| n + 1)));
    assert_eq!((last.take(1).unwrap(), last.collect().unwrap()), (vec![1000], vec![1000, 1001, 1002]));
}

#[test]
fn shared_parents_are_planned_and_printed_once() {
    let zipped = (0..30).fold(strict().range_with(0..2u64, 1), |rdd, _| rdd.zip(&rdd).map(|(a, b)| a + b));
    // Computing a record would take 2^30 steps, so this job plans everything and reads nothing.
    assert_eq!(zipped.run_job(|task, _| Ok(task.partition())).unwrap(), [0]);
    assert!(zipped.to_debug_string().lines().count() < 200);
}

#[test]
fn a_lineage_prints_in_sparks_layout() {
    let sc = strict();
    let first_line = line!();
    let sums = sc.parallelize_with([(1, 10), (2, 20), (1, 30)], 2).reduce_by_key_with(3, |a, b| a + b).cache();
    let groups = sc.parallelize_with([(1, 'a')], 12).named("letters").group_by_key_with(2);
    let joined = sums.join(&groups);
    joined.count().unwrap();
    let [a, b, c] = [1, 2, 3].map(|offset| format!("lineage.rs:{}", first_line + offset));
    let expected = [
        format!("(3) CoGroupedRdd[4] at join at {c} []"),
        format!(" |  ShuffledRdd[1] at reduce_by_key_with at {a} [Disk Memory Deserialized 1x Replicated]"),
        " |      CachedPartitions: 3; MemorySize: 16 B; DiskSize: 0 B".to_owned(),
        format!(" +-(2) ParallelCollectionRdd[0] at parallelize_with at {a} []"),
        format!(" +-(2) ShuffledRdd[3] at group_by_key_with at {b} []"),
        format!("    +-(12) letters ParallelCollectionRdd[2] at parallelize_with at {b} []"),
    ];
    assert_eq!(joined.to_debug_string(), expected.join("\n"));
}

#[test]
fn take_widens_in_a_few_jobs_and_stops_early() {
    let engine = Engine::new(2, ROOMY);
    let late = engine.sc.range_with(0..10_000u32, 10_000).filter(|&n| n >= 700);
    assert_eq!(late.take(5).unwrap(), [700, 701, 702, 703, 704]);
    let events = engine.events();
    let count = |is_it: fn(&&Event) -> bool| events.iter().filter(is_it).count();
    assert!(count(|event| matches!(event, Event::JobStarted { .. })) <= 6);
    assert!(count(|event| matches!(event, Event::TaskStarted { .. })) < 3000);
}

#[test]
fn take_ends_on_a_partition_that_does_not() {
    let one = strict().range_with(0..1u64, 1);
    let five_then_silence = one.flat_map(|_| (0u64..).filter(|&n| n < 5));
    assert_eq!(five_then_silence.take(5).unwrap(), [0, 1, 2, 3, 4]);
    let heedless = one.flat_map_into(|_, out| (0..u64::MAX).for_each(|n| out.push(n)));
    assert_eq!(heedless.take(2).unwrap(), [0, 1]);
    let heedful = one.flat_map_into(|_, out| {
        while out.is_open() {
            out.push(7);
        }
    });
    assert_eq!(heedful.take(2).unwrap(), [7, 7]);
    let unchecked = one.transform(false, |_, _, out| {
        (0..u64::MAX).for_each(|n| out.push(n));
        Ok(())
    });
    assert_eq!(unchecked.take(1).unwrap(), [0]);
    let rare = one.flat_map(|_| (0u64..).map(|n| n.to_string())).map(|text| text.len()).filter(|&len| len < 2);
    assert_eq!(rare.map_partitions(|lengths| lengths.take(10)).count(), Ok(10));
}
