//! Whole jobs on the local backend.

use std::{
    assert_matches,
    cell::RefCell,
    sync::{
        Arc, Barrier, Mutex,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
        mpsc::{Receiver, Sender, channel},
    },
    thread,
};

use firesteel::{Context, Error, OutputId, Rdd};
use firesteel_dag_scheduler::{
    Backend, Event, ExecutorInfo, JobId, Listener, Outcome, Policy, Runtime, SchedulerHandle, Task, TaskKind,
};
use firesteel_rdd_core::{ExecutorId, Released, Settings, TaskEnv, catch_panic};

fn context(master: &str) -> Context {
    firesteel::builder().master(master).build().unwrap()
}

fn watched(master: &str) -> (Context, Receiver<Event>) {
    let (sender, events) = channel();
    let listener = move |event: &Event| _ = sender.send(event.clone());
    (firesteel::builder().master(master).listener(listener).build().unwrap(), events)
}

/// The numbers below 100, summed by their last digit.
fn sums(numbers: &Rdd<u64>) -> Rdd<(u64, u64)> {
    numbers.map(|n| (n % 10, n)).reduce_by_key(|a, b| a + b)
}

fn total(pairs: &Rdd<(u64, u64)>) -> firesteel::Result<u64> {
    Ok(pairs.collect()?.iter().map(|(_, sum)| sum).sum())
}

/// Runs each task on the thread that submits it, after giving `tamper` a look.
struct Inline<F> {
    env: Arc<TaskEnv>,
    scheduler: SchedulerHandle,
    tamper: F,
}

impl<F: Fn(&Task, &TaskEnv) + Send + Sync + 'static> Backend for Inline<F> {
    fn submit_tasks(&self, tasks: Vec<Task>) {
        for task in tasks {
            (self.tamper)(&task, &self.env);
            self.scheduler.task_ended(task.input.id, task.run(&self.env));
        }
    }

    fn release(&self, released: Released) {
        self.env.release(released);
    }

    fn remove_output(&self, output: OutputId) {
        self.env.outputs().remove(output);
    }

    fn default_parallelism(&self) -> usize {
        4
    }
}

fn inline(tamper: impl Fn(&Task, &TaskEnv) + Send + Sync + 'static) -> Context {
    let settings = Settings::default();
    let runtime = Runtime::start(&settings, Policy::local(1), vec![], |scheduler| {
        scheduler.executor_added(ExecutorInfo { id: ExecutorId::DRIVER, host: "here".into(), slots: 1 });
        Ok(Inline { env: TaskEnv::new(&settings, ExecutorId::DRIVER, 1, None)?, scheduler, tamper })
    });
    Context::new(settings, Arc::new(runtime.unwrap())).unwrap()
}

/// Deletes the first map output just before the last reducer's first attempt.
fn lose_an_output_midway(task: &Task, env: &TaskEnv) {
    if (task.kind, task.input.partition, task.input.attempt) == (TaskKind::ResultTask, 3, 0) {
        task.input.shuffles.values().for_each(|outputs| env.outputs().remove(outputs[0]));
    }
}

#[test]
fn a_lost_map_output_is_computed_again() {
    let sc = inline(lose_an_output_midway);
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let numbers = sc.parallelize_with(0..100, 4).map(move |n| (counter.fetch_add(1, SeqCst), n).1);
    assert_eq!(total(&sums(&numbers)), Ok(4950));
    assert_eq!(calls.load(SeqCst), 125);
}

#[test]
fn a_broadcast_join_has_no_stage_for_its_small_side_once_that_is_collected() {
    let (sc, events) = watched("local[2]");
    let joined = sc.parallelize([(3, ())]).broadcast_join(&sums(&sc.parallelize(0..100)));
    assert_eq!(joined.collect(), Ok(vec![(3, ((), 480))]));
    let stages = events.try_iter().filter_map(|event| match event {
        Event::JobStarted { stages, .. } => Some(stages.len()),
        _ => None,
    });
    assert_eq!(stages.collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn records_with_keys_that_differ_each_time_are_neither_lost_nor_doubled() {
    let sc = inline(lose_an_output_midway);
    let ticket = Arc::new(AtomicU64::new(0));
    let keyed = sc.parallelize_with(0..1000u64, 4).map(move |n| (ticket.fetch_add(1, SeqCst), n));
    let mut values: Vec<_> = keyed.partition_by(4).collect().unwrap().into_iter().map(|(_, n)| n).collect();
    values.sort_unstable();
    assert_eq!(values, (0..1000).collect::<Vec<_>>());
}

#[test]
fn an_action_that_has_already_returned_records_fails_if_their_keys_then_change() {
    for is_deterministic in [true, false] {
        let sc = inline(lose_an_output_midway);
        let ticket = Arc::new(AtomicU64::new(0));
        let key = move |n| if is_deterministic { n } else { ticket.fetch_add(1, SeqCst) };
        let taken = sc.parallelize_with(0..1000u64, 4).map(move |n| (key(n), n)).partition_by(4).take(1000);
        match taken {
            Ok(records) => assert!(is_deterministic && records.len() == 1000),
            Err(error) => {
                assert!(!is_deterministic && error.to_string().contains("had already been handed over"), "{error}")
            }
        }
    }
}

#[test]
fn a_backend_that_panics_fails_jobs_instead_of_hanging_them() {
    let sc = inline(|_, _| panic!("a broken backend"));
    for _ in 0..2 {
        assert!(sc.parallelize(0..4).count().unwrap_err().to_string().contains("a broken backend"));
    }
}

#[test]
fn an_output_that_can_never_be_read_ends_the_job_with_the_cause() {
    let sc = inline(|task, env| task.input.shuffles.values().for_each(|outputs| env.outputs().remove(outputs[0])));
    let error = total(&sums(&sc.parallelize(0..100))).unwrap_err().to_string();
    assert!(error.contains("could not read its input in 4 attempts"), "{error}");
    assert_eq!(sc.parallelize(0..100).count(), Ok(100));
}

#[test]
fn a_failing_closure_gets_the_attempts_that_the_master_names() {
    for (master, succeeds) in [("local[2]", false), ("local[2,2]", false), ("local[2,3]", true)] {
        let calls = Arc::new(AtomicUsize::new(0));
        let flaky = context(master).parallelize_with([()], 1).map(move |()| assert!(calls.fetch_add(1, SeqCst) >= 2));
        assert_eq!(flaky.count().is_ok(), succeeds, "{master}");
    }
}

/// Hands the scheduler's handle, and then each job's id, to the test.
struct Remote(Sender<SchedulerHandle>, Sender<JobId>);

impl Listener for Remote {
    fn on_event(&mut self, event: &Event) {
        if let Event::JobStarted { job, .. } = event {
            let _ = self.1.send(*job);
        }
    }

    fn attach(&mut self, scheduler: SchedulerHandle) {
        self.0.send(scheduler).unwrap();
    }
}

fn remotely_controlled() -> (Context, SchedulerHandle, Receiver<JobId>) {
    let ((handle_sender, handle), (job_sender, jobs)) = (channel(), channel());
    let sc = firesteel::builder().master("local[2]").listener(Remote(handle_sender, job_sender)).build().unwrap();
    (sc, handle.recv().unwrap(), jobs)
}

#[test]
fn a_job_outlives_another_that_shared_its_stage_and_was_cancelled() {
    let (sc, scheduler, jobs) = remotely_controlled();
    let (gate, calls) = (Arc::new(Barrier::new(2)), Arc::new(AtomicUsize::new(0)));
    let (task_gate, counter) = (gate.clone(), calls.clone());
    let shared = sums(&sc.parallelize_with(0..100, 1).map(move |n| {
        if counter.fetch_add(1, SeqCst) == 0 {
            task_gate.wait();
        }
        n
    }));
    thread::scope(|scope| {
        let (first, first_job) = (scope.spawn(|| total(&shared)), jobs.recv().unwrap());
        let (second, _) = (scope.spawn(|| total(&shared)), jobs.recv().unwrap());
        scheduler.cancel_job(first_job);
        assert_matches!(first.join().unwrap(), Err(Error::Cancelled { .. }));
        gate.wait();
        assert_eq!(second.join().unwrap(), Ok(4950));
    });
    assert_eq!(calls.load(SeqCst), 100);
}

#[test]
fn cancelling_stops_tasks_that_would_never_end() {
    let (sc, scheduler, jobs) = remotely_controlled();
    let endless = sc.parallelize_with(0..2, 2).flat_map(|_| 0u64..);
    thread::scope(|scope| {
        let action = scope.spawn(|| endless.count());
        scheduler.cancel_job(jobs.recv().unwrap());
        assert_matches!(action.join().unwrap(), Err(Error::Cancelled { .. }));
    });
    assert_eq!(sc.parallelize(0..10).count(), Ok(10));
}

#[test]
fn a_task_that_outlives_its_context_takes_it_down_on_its_own_thread() {
    let (sc, events) = watched("local[2]");
    let (both_started, gate) = (Arc::new(Barrier::new(2)), Arc::new(Barrier::new(2)));
    let task_gate = gate.clone();
    let rdd = sc.parallelize_with([true, false], 2).map(move |is_stubborn| {
        both_started.wait();
        assert!(is_stubborn);
        task_gate.wait();
    });
    assert_matches!(rdd.count(), Err(Error::TaskFailed { .. }));
    drop((rdd, sc));
    gate.wait();
    assert_matches!(events.iter().last(), Some(Event::ApplicationEnded { .. }));
}

#[test]
fn many_threads_run_actions_at_once() {
    let sc = context("local[3]");
    let shared = sums(&sc.parallelize_with(0..100, 5)).cache();
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                for _ in 0..20 {
                    assert_eq!(total(&shared), Ok(4950));
                    assert_eq!(total(&sums(&shared.map(|(_, sum)| sum))), Ok(4950));
                }
            });
        }
    });
}

#[test]
fn an_action_works_inside_an_async_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(async { total(&sums(&context("local[2]").parallelize(0..100))) }), Ok(4950));
}

#[test]
fn listeners_see_a_whole_job_before_its_action_returns_and_one_that_panics_does_no_harm() {
    let (sender, events) = channel();
    let sc = firesteel::builder()
        .master("local[1]")
        .listener(|_: &Event| panic!("a bad listener"))
        .listener(move |event: &Event| _ = sender.send(event.clone()))
        .build()
        .unwrap();
    assert_eq!(total(&sums(&sc.parallelize_with(0..100, 1))), Ok(4950));

    let events: Vec<_> = events.try_iter().collect();
    let stored = serde_json::to_value(&events).unwrap();
    let names: Vec<_> = stored.as_array().unwrap().iter().map(|event| event["event"].as_str().unwrap()).collect();
    let stage = ["stage_started", "task_started", "task_ended", "stage_ended"];
    assert_eq!(
        names,
        [&["application_started", "executor_added", "job_started"][..], &stage, &stage, &["job_ended"]].concat()
    );
    assert_matches!(events.last(), Some(Event::JobEnded { outcome: Outcome::Succeeded, .. }));
    assert_eq!(serde_json::from_value::<Vec<Event>>(stored).unwrap(), events);
}

#[test]
fn an_action_called_by_a_listener_is_refused() {
    let (rdd, (sender, results)) = (Arc::new(Mutex::new(None::<Rdd<u8>>)), channel());
    let listened = rdd.clone();
    let listener = move |_: &Event| {
        let rdd = listened.lock().unwrap().take();
        rdd.into_iter().for_each(|rdd| sender.send(rdd.count()).unwrap());
    };
    let sc = firesteel::builder().master("local[1]").listener(listener).build().unwrap();
    *rdd.lock().unwrap() = Some(sc.parallelize([1]));
    assert_eq!(sc.parallelize([1]).count(), Ok(1));
    assert!(results.recv().unwrap().unwrap_err().to_string().contains("cannot be called by a listener"));
}

#[test]
fn dropping_an_rdd_frees_its_cache_before_the_drop_returns() {
    let (sc, events) = watched("local[2]");
    for _ in 0..200 {
        let cached = sc.parallelize(0..100).cache();
        let id = cached.id();
        assert_eq!(total(&sums(&cached)), Ok(4950));
        drop(cached);
        assert!(events.try_iter().any(|event| matches!(event, Event::CacheReleased { rdd, .. } if rdd == id)));
    }
}

#[test]
fn dropping_the_context_ends_its_threads_and_removes_its_files() {
    thread_local!(static ALIVE: RefCell<Option<Arc<()>>> = const { RefCell::new(None) });
    let (folder, alive) = (tempfile::tempdir().unwrap(), Arc::new(()));
    let sc = firesteel::builder().master("local[2]").local_dirs([folder.path()]).build().unwrap();
    let token = Arc::downgrade(&alive);
    let on_disk = sc.parallelize(0..100).map(move |_| ALIVE.set(token.upgrade())).map(|()| 1u8);
    assert_eq!(on_disk.persist(firesteel::StorageLevel::Disk).count(), Ok(100));
    assert!(Arc::strong_count(&alive) > 1 && folder.path().read_dir().unwrap().count() > 0);

    drop((on_disk, sc));
    assert_eq!((Arc::strong_count(&alive), folder.path().read_dir().unwrap().count()), (1, 0));
}

#[test]
fn an_rdd_in_a_thread_local_is_freed_as_its_thread_ends() {
    thread_local!(static KEPT: RefCell<Option<Rdd<u64>>> = const { RefCell::new(None) });
    let (sc, events) = watched("local[1]");
    let keep = || {
        // Thread-locals are dropped newest first, so this one outlasts those that the action sets up.
        KEPT.set(None);
        let cached = sc.parallelize(0..10).cache();
        assert_eq!(cached.count(), Ok(10));
        KEPT.set(Some(cached));
    };
    thread::scope(|scope| scope.spawn(keep).join().unwrap());
    assert!(events.try_iter().any(|event| matches!(event, Event::CacheReleased { .. })));
}

#[test]
fn a_panic_keeps_its_line_though_a_destructor_catches_panics_on_the_way_out() {
    struct Careful;
    impl Drop for Careful {
        fn drop(&mut self) {
            assert_eq!(catch_panic(|| ()), Ok(()));
        }
    }
    let described = catch_panic(|| {
        let _careful = Careful;
        panic!("a slip")
    });
    assert!(described.is_err_and(|panic| panic.starts_with(&format!("panicked at {}:", file!()))));
}

#[test]
fn a_master_that_is_misspelt_is_refused_by_name() {
    let error = firesteel::builder().master("locl[2]").build().unwrap_err().to_string();
    assert!(error.starts_with("FIRESTEEL_MASTER cannot be `locl[2]`"), "{error}");
}

#[test]
#[cfg(not(feature = "cluster"))]
fn a_master_that_is_not_built_in_names_its_feature() {
    let error = firesteel::builder().master("local-cluster[2,1]").build().unwrap_err().to_string();
    assert!(error.contains("`cluster` feature"), "{error}");
}

#[test]
fn the_builders_hook_runs_once_before_the_first_task() {
    static STARTS: AtomicUsize = AtomicUsize::new(0);
    let builder = firesteel::builder().master("local[2]").strict();
    let sc = builder.on_executor_start(|| _ = STARTS.fetch_add(1, SeqCst)).build().unwrap();
    assert_eq!(sc.parallelize(0..4).map(|_| STARTS.load(SeqCst)).collect(), Ok(vec![1; 4]));
}
