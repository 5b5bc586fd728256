//! Lost and damaged files.

use std::{
    assert_matches,
    collections::BTreeSet,
    fs::{self, OpenOptions},
    io::{Seek, SeekFrom, Write},
    path::Path,
    sync::{
        Arc, Once,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use firesteel::{
    Data, TaskFailure,
    dag_scheduler::{StageId, TaskOutcome},
    prelude::*,
    shuffle::Purpose,
};

use crate::support::{Engine, TIGHT, assert_fails_with, files, sorted};

type Damage = fn(&Path);

const DAMAGES: [Damage; 3] = [flip_a_byte, cut_short, delete];

fn flip_a_byte(path: &Path) {
    let byte = fs::read(path).unwrap()[20];
    let mut file = OpenOptions::new().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(20)).and_then(|_| file.write_all(&[!byte])).unwrap();
}

fn cut_short(path: &Path) {
    OpenOptions::new().write(true).open(path).unwrap().set_len(10).unwrap();
}

fn delete(path: &Path) {
    fs::remove_file(path).unwrap();
}

/// The same records. The first time that `partition` has been computed, the newest file of a `kind` is damaged.
fn damaging<T: Data>(engine: &Engine, rdd: &Rdd<T>, partition: usize, kind: &'static str, damage: Damage) -> Rdd<T> {
    let (root, once) = (engine.scratch.path().to_owned(), Arc::new(Once::new()));
    rdd.derive(true, move |parent, task, out| {
        parent.compute(task.partition(), task, out)?;
        if task.partition() == partition {
            once.call_once(|| damage(files(&root, kind).last().expect("there is a file to damage")));
        }
        Ok(())
    })
}

/// How many tasks each stage has finished, and the failures.
fn tally(engine: &Engine) -> (Vec<usize>, Vec<TaskFailure>) {
    let (mut finished, mut failures) = (Vec::new(), Vec::new());
    for (task, outcome, _) in engine.tasks() {
        let StageId(stage) = task.stage.id;
        finished.resize(finished.len().max(stage as usize + 1), 0);
        match outcome {
            TaskOutcome::Succeeded => finished[stage as usize] += 1,
            TaskOutcome::Failed(failure) => failures.push(failure),
            TaskOutcome::Killed => {}
        }
    }
    (finished, failures)
}

fn pairs(sc: &Context) -> Rdd<(u64, u64)> {
    sc.range_with(0..6000u64, 3).map(|n| (n % 2000, 1))
}

fn thrice_each() -> Vec<(u64, u64)> {
    (0..2000).map(|key| (key, 3)).collect()
}

#[test]
fn a_damaged_map_output_alone_is_computed_again() {
    for damage in DAMAGES {
        let engine = Engine::new(1, TIGHT);
        let sums = pairs(&engine.sc).reduce_by_key_with(2, |a, b| a + b);
        sums.count().unwrap();
        engine.events();
        damage(&files(engine.scratch.path(), "shuffle")[1]);
        assert_eq!(sorted(&sums), thrice_each());
        let (finished, failures) = tally(&engine);
        assert_eq!(finished[0], 1);
        assert_matches!(failures[..], [TaskFailure::FetchFailed { .. }], "{failures:?}");
    }
}

#[test]
fn a_damaged_spill_file_costs_one_more_attempt() {
    for damage in DAMAGES {
        let engine = Engine::new(1, TIGHT);
        // The second reduce reads its input in place, so its spill file is there when that input ends.
        let placed = pairs(&engine.sc).map_values(|n| (n, "x".repeat(50))).partition_by(1);
        let sums = damaging(&engine, &placed, 0, "spill", damage).reduce_by_key(|a, b| (a.0 + b.0, a.1));
        assert_eq!(sorted(&sums.map_values(|(n, _)| n)), thrice_each());
        let (_, failures) = tally(&engine);
        assert_matches!(failures[..], [TaskFailure::Transient(_)], "{failures:?}");
    }
}

#[test]
fn a_damaged_cache_file_is_computed_again() {
    for damage in DAMAGES {
        let engine = Engine::new(1, TIGHT);
        let numbers = engine.sc.range_with(0..1000u64, 2).persist(StorageLevel::Disk);
        numbers.count().unwrap();
        damage(&files(engine.scratch.path(), "cache")[0]);
        assert!(numbers.collect().unwrap().into_iter().eq(0..1000));
        assert_eq!(tally(&engine).1.len(), 1);
    }
}

#[test]
fn a_repartition_after_a_shuffle_keeps_its_records_when_an_output_is_lost_midway() {
    let engine = Engine::new(1, TIGHT);
    let spread = squeezed(&pairs(&engine.sc).reduce_by_key_with(2, |a, b| a + b)).repartition(3);
    assert_eq!(sorted(&damaging(&engine, &spread, 0, "shuffle", delete)), thrice_each());
    // The lost output came out the same, so the reducer that had finished was not run again.
    assert_eq!(tally(&engine).0, [3, 2 + 1, 3]);
}

#[test]
fn readers_of_an_output_that_comes_out_differently_are_redone() {
    let engine = Engine::new(1, TIGHT);
    let keyed = engine.sc.range_with(0..3000u64, 3).map(|n| (rand::random::<u64>(), n)).partition_by(4);
    assert!(sorted(&damaging(&engine, &keyed, 1, "shuffle", delete).values()).into_iter().eq(0..3000));
    assert_eq!(tally(&engine).0, [3 + 1, 4 + 2]);
}

#[test]
fn results_that_were_handed_over_cannot_be_redone_and_the_error_says_why() {
    let engine = Engine::new(1, TIGHT);
    let keyed = engine.sc.range_with(0..3000u64, 3).map(|n| (rand::random::<u64>(), n)).partition_by(4);
    let streamed = damaging(&engine, &keyed, 0, "shuffle", delete).to_local_iter().collect::<Result<Vec<_>, _>>();
    assert_fails_with(streamed, &["to_local_iter at recovery.rs", "map at recovery.rs", "already been handed over"]);
    assert_fails_with(damaging(&engine, &keyed, 0, "shuffle", delete).take(3000), &["already been handed over"]);
    assert_eq!(keyed.take(3000).unwrap().len(), 3000);
}

#[test]
fn an_accumulator_in_a_map_stage_that_runs_again_counts_once() {
    let engine = Engine::new(1, TIGHT);
    let seen = engine.sc.accumulator("seen", 0u64);
    let counter = seen.clone();
    let sums = pairs(&engine.sc).map(move |pair| (counter.add(1), pair).1).reduce_by_key_with(2, |a, b| a + b);
    assert_eq!(sorted(&damaging(&engine, &sums, 0, "shuffle", delete)), thrice_each());
    delete(&files(engine.scratch.path(), "shuffle")[0]);
    assert_eq!(sorted(&sums), thrice_each());
    assert_eq!((seen.value(), tally(&engine).0[0]), (6000, 3 + 2));
}

/// The same records, computed while more of the budget is taken each time, so that no two attempts spill alike.
fn squeezed<T: Data>(rdd: &Rdd<T>) -> Rdd<T> {
    let attempts = Arc::new(AtomicU64::new(0));
    rdd.derive(true, move |parent, task, out| {
        let mut hog = task.workspace().budget().reservation(Purpose::Work);
        hog.set((TIGHT * attempts.fetch_add(1, SeqCst) / 3) as usize);
        parent.compute(task.partition(), task, out)
    })
}

#[test]
fn a_map_task_that_spills_differently_the_second_time_is_not_taken_for_random() {
    let engine = Engine::new(1, TIGHT);
    let repeating = engine.sc.range_with(0..6000u64, 3).map(|n| (n / 4 % 100, 1u64));
    let sums = squeezed(&repeating).reduce_by_key_with(2, |a, b| a + b);
    assert_eq!(
        sorted(&damaging(&engine, &sums, 0, "shuffle", delete)),
        (0..100).map(|key| (key, 60)).collect::<Vec<_>>()
    );

    let succeeded: Vec<_> = engine.tasks().into_iter().filter(|task| task.1 == TaskOutcome::Succeeded).collect();
    let (maps, reducers): (Vec<_>, Vec<_>) = succeeded.iter().partition(|(task, ..)| task.stage.id == StageId(0));
    let attempts_at_the_lost = maps.iter().filter(|(task, ..)| task.partition == 2);
    let written: BTreeSet<_> = attempts_at_the_lost.map(|(.., metrics)| metrics.shuffle_write.records).collect();
    assert_eq!((written.len(), reducers.len()), (2, 2), "{written:?}");
}

#[test]
fn what_depends_on_order_agrees_however_the_shuffle_above_it_spills() {
    let positions = |memory, is_cached| {
        let engine = Engine::new(2, memory);
        let groups = squeezed(&engine.sc.range_with(0..3000u64, 3).map(|n| (n % 700, n)).group_by_key_with(2));
        let values = groups.flat_map(|(_, values)| values);
        if is_cached {
            values.cache().count().unwrap();
        }
        let numbered = values.zip_with_index().collect().unwrap();
        assert_eq!(engine.spilled() > 0, memory == TIGHT);
        numbered
    };
    let roomy = positions(1 << 30, false);
    assert_eq!(
        [positions(TIGHT, false), positions(TIGHT, true), positions(1 << 30, true)],
        [(); 3].map(|()| roomy.clone())
    );
}

#[test]
fn records_that_encode_differently_each_time_still_split_into_disjoint_halves() {
    let Engine { sc, .. } = &Engine::new(2, 1 << 30);
    let tags = |n: u32| (0..8).map(|tag| (tag, n)).collect::<std::collections::HashMap<u32, u32>>();
    let rows = sc.range_with(0..500u32, 2).map(move |n| (n % 5, tags(n)));
    let regrouped = rows.group_by_key().flat_map(|(key, all)| all.into_iter().map(move |tags| (key, tags)));
    for shuffled in [rows.partition_by(2), rows.sort_by_key_with(2), regrouped] {
        let halves = shuffled.random_split(&[0.5, 0.5], 1);
        assert!(sorted(&halves[0].union(&halves[1]).map(|(_, tags)| tags[&0])).into_iter().eq(0..500));
    }
}

#[test]
fn a_file_cut_short_in_the_middle_of_a_read_is_computed_again() {
    let engine = Engine::new(1, TIGHT);
    let (root, once) = (engine.scratch.path().to_owned(), Arc::new(Once::new()));
    let cutting =
        pairs(&engine.sc).partition_by(1).inspect(move |_| once.call_once(|| cut_short(&files(&root, "shuffle")[2])));
    assert_eq!(cutting.count(), Ok(6000));
    assert_eq!(tally(&engine).0, [3 + 1, 1]);
}

#[test]
fn what_a_failed_attempt_cached_is_counted_once() {
    let sc = firesteel::builder().master("local[1,2]").build().unwrap();
    let seen = sc.accumulator("seen", 0u64);
    let (counter, downstream_counter) = (seen.clone(), seen.clone());
    let cached = sc.range_with(0..100u64, 2).inspect(move |_| counter.add(1)).cache();
    let failing_once = cached.transform(false, move |n, task, out| {
        downstream_counter.add(1000);
        if n == 70 && task.attempt() == 0 { Err(task.fail(anyhow::anyhow!("once"))) } else { out.emit(n) }
    });
    assert_eq!((failing_once.count(), seen.value()), (Ok(100), 100_100));
}
