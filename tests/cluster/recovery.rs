//! Executors that die at chosen moments. Stage 0 is the first map stage of a context's first job.

use std::{assert_matches, fs, path::Path, process, thread, time::Duration};

use firesteel::{
    Error, TaskFailure,
    dag_scheduler::{Event, TaskOutcome},
    prelude::*,
};
use rustix::process::Signal;

use crate::support::{
    Board, Cluster, Events, assert_mentions, die, is_alive, local_cluster, numbers, signal, sorted, wait_until,
};

/// Long enough that a loaded machine does not make a healthy process look frozen.
const SILENCE: Duration = Duration::from_secs(10);

fn watched(builder: firesteel::Builder) -> (Context, Events) {
    let events = Events::default();
    (builder.listener(events.listener()).build().unwrap(), events)
}

/// The first task to reach partition 5 kills its executor, by when at least four others have finished.
fn fatal_once<T: 'static>(rdd: &Rdd<T>, board: &firesteel::Shared<Board>) -> Rdd<T> {
    let board = board.clone();
    rdd.transform(false, move |record, task, out| {
        if task.partition() == 5 && board.is_first("death") {
            die();
        }
        out.emit(record)
    })
}

#[test]
fn a_repartition_after_a_shuffle_keeps_its_records_when_an_output_is_lost_midway() {
    let ((sc, events), (board, _folder)) = (watched(local_cluster(2).memory(64 << 10)), Board::new());
    let shuffled = numbers(&sc, 20_000, 8).map(|n| (n, ())).reduce_by_key_with(8, |(), ()| ()).map(|(n, ())| n);
    let records = fatal_once(&shuffled.repartition(8), &board).collect().unwrap();
    assert!(sorted(records).into_iter().eq(0..20_000));
    assert_eq!(events.lost().len(), 1);
}

#[test]
fn readers_of_a_random_output_are_redone_when_it_is_lost_midway() {
    let ((sc, events), (board, _folder)) = (watched(local_cluster(2)), Board::new());
    let groups = numbers(&sc, 2_000, 8).map(|n| (rand::random::<u32>(), n)).group_by_key_with(8);
    let records = fatal_once(&groups, &board).flat_map(|(_, values)| values).collect().unwrap();
    assert!(sorted(records).into_iter().eq(0..2_000));
    assert!(events.successes(1).len() > 8);
}

#[test]
fn only_what_was_lost_is_computed_again_and_a_rerun_that_spills_is_not_taken_for_a_change() {
    let ((sc, events), (board, _folder)) = (watched(local_cluster(2).memory(64 << 10)), Board::new());
    let sums = numbers(&sc, 80_000, 8).map(|n| (n % 7_001, n)).reduce_by_key_with(8, |a, b| a + b);
    assert_eq!(fatal_once(&sums, &board).values().fold(0, |a, b| a + b), Ok((0..80_000).sum()));

    let (maps, lost) = (events.successes(0), events.lost()[0].0);
    let on_lost = maps[..8].iter().filter(|task| task.executor == lost).map(|task| task.partition).collect();
    assert_eq!(sorted(maps[8..].iter().map(|task| task.partition).collect()), sorted(on_lost));
    assert_eq!(events.successes(1).len(), 8);
    let spills = events.pick(|event| match event {
        Event::TaskEnded { task, metrics, .. } if task.stage.id.0 == 0 => Some(metrics.spill.bytes),
        _ => None,
    });
    assert!(spills.last() > Some(&0));
}

#[test]
fn an_accumulator_counts_once_what_was_rerun_or_failed() {
    let ((sc, events), (board, _folder)) = (watched(local_cluster(2)), Board::new());
    let seen = sc.accumulator("seen", 0u64);
    let (counter, notes) = (seen.clone(), board.clone());
    let pairs = numbers(&sc, 800, 8).map(move |n| {
        counter.add(1);
        assert!(n != 450 || !notes.is_first("panic"));
        (n, n)
    });
    assert_eq!(fatal_once(&pairs.group_by_key_with(8), &board).count(), Ok(800));
    assert!(events.successes(0).len() > 8);
    assert_eq!(seen.value(), 800);
}

/// Reducer 0's first attempt stalls, before or after it has fetched. Reducer 1 then kills its own executor. The stalled
/// task is let go once the next attempt at the stage has begun, and ends as `expected` says.
fn straggler_from_an_old_attempt(has_fetched: bool, expected: fn(&TaskOutcome) -> bool) {
    let ((sc, events), (board, _folder)) = (watched(local_cluster(2)), Board::new());
    let seen = sc.accumulator("seen", 0u64);
    let (counter, notes, has_fetched) = (seen.clone(), board.clone(), share(has_fetched));
    let groups = numbers(&sc, 100, 4).map(|n| (n, n)).group_by_key_with(2);
    let reduced = groups.derive(false, move |groups, task, out| {
        let partition = task.partition();
        let mut records = groups.records(partition, task);
        let first = (*has_fetched || partition == 1).then(|| records.next()).flatten();
        task.check()?;
        if partition == 0 && notes.is_first("stall") {
            notes.post("stalled", "");
            notes.wait("go");
        } else if partition == 1 {
            notes.wait("stalled");
            if notes.is_first("death") {
                die();
            }
            notes.wait("finish");
        }
        out.emit_all(first.into_iter().chain(records).inspect(|_| counter.add(1)))
    });
    thread::scope(|scope| {
        let job = scope.spawn(|| reduced.count());
        wait_until("the lost outputs to be replaced", || {
            events.successes(0).len() > 4 && {
                let attempts = events.pick(|event| match event {
                    Event::StageStarted { stage, .. } if stage.id.0 == 1 => Some(()),
                    _ => None,
                });
                attempts.len() > 1
            }
        });
        let maps = events.successes(0).len();
        board.post("go", "");
        let straggler =
            || events.ended_tasks().into_iter().find(|(task, _)| task.stage.id.0 == 1 && task.partition == 0);
        wait_until("the straggler to end", || straggler().is_some());
        board.post("finish", "");
        assert_eq!((job.join().unwrap(), seen.value()), (Ok(100), 100));
        let (task, outcome) = straggler().unwrap();
        assert!(task.stage.attempt == 0 && expected(&outcome), "{outcome:?}");
        assert_eq!(events.successes(0).len(), maps);
    });
}

#[test]
fn a_fetch_failure_that_comes_after_recovery_is_ignored() {
    straggler_from_an_old_attempt(false, |end| matches!(end, TaskOutcome::Failed(TaskFailure::FetchFailed { .. })));
}

#[test]
fn a_success_from_an_old_stage_attempt_counts_once() {
    straggler_from_an_old_attempt(true, |end| *end == TaskOutcome::Succeeded);
}

#[test]
fn stages_with_no_partitions_or_no_records_finish() {
    let sc = local_cluster(2).build().unwrap();
    assert_eq!(sc.union::<(u8, u8)>([]).group_by_key_with(3).count(), Ok(0));
    assert_eq!(numbers(&sc, 0, 4).map(|n| (n, n)).group_by_key_with(3).count(), Ok(0));
}

#[test]
fn all_the_outputs_of_a_frozen_executor_go_at_once_and_it_is_not_heard_again() {
    let builder = local_cluster(1).configure(|settings| settings.cluster.heartbeat_timeout = SILENCE);
    let ((sc, events), (board, _folder)) = (watched(builder), Board::new());
    let groups = numbers(&sc, 11, 11).map(move |n| {
        if n == 10 && board.is_first("freeze") {
            signal(process::id(), Signal::STOP);
            // The signal may reach this thread last.
            thread::park();
        }
        (n, process::id())
    });
    let pids = groups.group_by_key_with(2).flat_map(|(_, pids)| pids).collect().unwrap();
    assert!(pids.len() == 11 && pids.iter().all(|pid| *pid == pids[0]));
    assert_mentions(&events.lost()[0].1.reason, &["nothing was heard from it for 10s"]);
    let failures = events.ended_tasks().into_iter().filter(|(_, outcome)| *outcome != TaskOutcome::Succeeded);
    assert_eq!((events.successes(0).len(), failures.count()), (21, 1));
}

#[test]
fn an_executor_that_freezes_before_it_registers_is_replaced() {
    let mut cluster = Cluster::start(0);
    let trap = cluster.folder().join("trap");
    cluster.add_agent(|agent| _ = agent.env("LD_PRELOAD", &trap));
    // From now on, what the agent starts waits in the loader for this pipe.
    assert!(process::Command::new("mkfifo").arg(&trap).status().unwrap().success());
    let sc = cluster.builder().configure(|settings| settings.cluster.heartbeat_timeout = SILENCE).build().unwrap();
    let frozen = cluster.agents[0].wait_for_log("is process ").parse().unwrap();
    signal(frozen, Signal::STOP);
    fs::remove_file(trap).unwrap();
    assert_eq!(numbers(&sc, 5, 2).count(), Ok(5));
    assert!(!is_alive(frozen));
}

fn remove_files(folder: &Path) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() {
            remove_files(&path);
        } else if path.extension().is_none() {
            let _ = fs::remove_file(path);
        }
    }
}

#[test]
fn an_output_that_can_never_be_fetched_ends_the_job_with_the_cause() {
    let scratch = tempfile::tempdir().unwrap();
    let (sc, events) = watched(local_cluster(2).memory(16 << 10).local_dirs([scratch.path()]));
    let folder = share(scratch.path().to_owned());
    let groups = numbers(&sc, 20_000, 2).map(|n| (n, n)).group_by_key_with(1);
    let error = groups.map_partitions(move |records| (remove_files(&folder), records).1).count().unwrap_err();
    assert_mentions(error, &["4 attempts", "No such file"]);
    assert!(events.lost().is_empty());
}

#[test]
fn a_task_that_has_failed_on_every_executor_fails_its_job() {
    let cluster = Cluster::start(2);
    let (sc, events) = watched(cluster.builder());
    events.wait_for_executors(2);
    assert_mentions(
        numbers(&sc, 1, 1).map(|_| -> u8 { panic!("never") }).count().unwrap_err(),
        &["attempt 4", "never"],
    );
    let tried = events.ended_tasks();
    assert_ne!(tried[0].0.executor, tried[1].0.executor);
}

#[test]
fn a_job_for_which_no_executor_comes_says_why() {
    let mut cluster = Cluster::start(0);
    // On a loaded machine, so short a wait may end before the master has been heard.
    let fails_with = |cluster: &Cluster, reason: &str| {
        wait_until(reason, || {
            let builder = cluster.builder().memory(1 << 40);
            let sc = builder.configure(|settings| settings.cluster.executor_wait = Duration::from_secs(1)).build();
            let error = sc.and_then(|sc| numbers(&sc, 5, 2).count()).unwrap_err().to_string();
            println!("{error}");
            error.contains("no executor") && error.contains(reason)
        });
    };
    fails_with(&cluster, "the master has no agents");
    cluster.add_agent(|_| {});
    fails_with(&cluster, "needs 1 CPU and 1.0 TiB, but host0 offers 1 CPU and 256.0 MiB");
    cluster.master.kill();
    assert_mentions(cluster.builder().build().unwrap_err(), &[&cluster.address, "refused"]);
}

#[test]
fn a_host_that_keeps_failing_is_avoided() {
    let mut cluster = Cluster::start(1);
    cluster.add_agent(|agent| _ = agent.env("IS_BROKEN", "1"));
    let (sc, events) = watched(cluster.builder());
    events.wait_for_executors(2);
    let job = numbers(&sc, 20, 20).map(|_| assert!(std::env::var_os("IS_BROKEN").is_none()));
    wait_until("host1 to be excluded", || {
        assert_eq!(job.count(), Ok(20));
        let excluded =
            |event: &Event| matches!(event, Event::HostExcluded { host, .. } if host == "host1").then_some(());
        !events.pick(excluded).is_empty()
    });
    events.clear();
    assert_eq!(job.count(), Ok(20));
    assert!(events.ended_tasks().iter().all(|(_, outcome)| *outcome == TaskOutcome::Succeeded));
}

/// A task that says that it has started, runs until it is told to stop, and says so.
fn spin(board: &Board, task: &firesteel::TaskContext) {
    board.post("started", "");
    wait_until("cancellation", || task.is_interrupted());
    board.post("stopped", "");
}

#[test]
fn speculation_overtakes_a_stuck_task_and_stops_it() {
    let cluster = Cluster::start(2);
    let (sc, events) = watched(cluster.builder().configure(|settings| settings.cluster.speculation = true));
    events.wait_for_executors(2);
    let (board, _folder) = Board::new();
    let notes = board.clone();
    let job = numbers(&sc, 20, 20).transform(false, move |n, task, out| {
        if n == 0 && task.attempt() == 0 {
            spin(&notes, task);
        }
        out.emit(n)
    });
    assert_eq!(job.count(), Ok(20));
    board.wait("stopped");
}

#[test]
fn cancellation_reaches_running_tasks() {
    let ((sc, events), (board, _folder)) = (watched(local_cluster(2)), Board::new());
    let notes = board.clone();
    let endless = numbers(&sc, 2, 2).transform(false, move |n, task, out| (spin(&notes, task), out.emit(n)).1);
    let token = firesteel::CancelToken::default();
    thread::scope(|scope| {
        let job = scope.spawn(|| (token.attach_to_thread(), endless.count()).1);
        wait_until("both tasks to start", || board.notes("started").len() == 2);
        token.cancel();
        assert_matches!(job.join().unwrap(), Err(Error::Cancelled { .. }));
    });
    wait_until("both tasks to stop", || board.notes("stopped").len() == 2);
    assert_eq!(numbers(&sc, 5, 2).count(), Ok(5));
    assert!(events.lost().is_empty());
}
