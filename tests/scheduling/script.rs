//! Drives a [`DagScheduler`] by hand, on a virtual clock.
//!
//! A script ends by checking that every job has ended, every launch has been looked at, and every table is empty.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::Ordering,
        mpsc::{Receiver, channel},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use firesteel_dag_scheduler::{
    Command, DagScheduler, Event, ExecutorInfo, ExecutorLoss, JobId, Outcome, Policy, StageAttempt, StageId, StageInfo,
    Task, TaskInfo,
};
use firesteel_rdd_core::{
    CacheChange, CachedSize, Context, ExecutorId, Job, OutputId, Released, Result, Settings, TaskEnv, TaskFailure,
    TaskId, TaskReport,
};

use crate::{
    launch::{Launch, report},
    mailbox::{Mailbox, Reply},
    rdds::{Declared, Shape, declare, shuffle},
};

pub const MIB: u64 = 1 << 20;

type Action = JoinHandle<Result<Vec<TaskId>>>;

pub struct Script {
    pub dag: DagScheduler,
    pub sc: Context,
    pub executors: Vec<ExecutorId>,
    pub events: Vec<Event>,
    pub killed: Vec<TaskId>,
    pub removed: Vec<OutputId>,
    pub released: Vec<Released>,
    pub demand: usize,
    now: Duration,
    jobs: Receiver<(Job, Reply)>,
    releases: Receiver<Released>,
    actions: BTreeMap<JobId, (Reply, Action)>,
    results: BTreeMap<JobId, Result<Vec<TaskId>>>,
    started: BTreeMap<TaskId, TaskInfo>,
    running: BTreeMap<TaskId, Task>,
    unseen: Vec<Launch>,
}

/// Setting up.
impl Script {
    /// A cluster of two hosts, `a` and `b`, with slots to spare.
    pub fn new() -> Self {
        Self::with_hosts(&[("a", 8), ("b", 8)])
    }

    pub fn speculating() -> Self {
        let mut policy = Policy::cluster();
        policy.speculation = true;
        Self::with(policy, &[("a", 8), ("b", 8)])
    }

    pub fn with_hosts(executors: &[(&str, usize)]) -> Self {
        Self::with(Policy::cluster(), executors)
    }

    pub fn with(policy: Policy, executors: &[(&str, usize)]) -> Self {
        let ((job_sender, jobs), (release_sender, releases)) = (channel(), channel());
        let mut settings = Settings::default();
        settings.max_result_size = Some(MIB);
        let mut script = Self {
            dag: DagScheduler::new(policy).with_events(true),
            sc: Context::new(settings, Arc::new(Mailbox { jobs: job_sender, releases: release_sender })).unwrap(),
            executors: vec![],
            events: vec![],
            killed: vec![],
            removed: vec![],
            released: vec![],
            demand: 0,
            now: Duration::ZERO,
            jobs,
            releases,
            actions: BTreeMap::new(),
            results: BTreeMap::new(),
            started: BTreeMap::new(),
            running: BTreeMap::new(),
            unseen: vec![],
        };
        executors.iter().for_each(|&(host, slots)| _ = script.add_executor(host, slots));
        script
    }

    pub fn source(&self, partitions: usize) -> Shape {
        declare(&self.sc, partitions, vec![])
    }

    /// A source with one partition on each of these hosts.
    pub fn located(&self, hosts: &[&'static str]) -> Shape {
        self.sc.new_rdd(Declared { partitions: hosts.len(), dependencies: vec![], hosts: hosts.to_vec() })
    }
}

/// News of jobs, executors and time.
impl Script {
    pub fn submit(&mut self, rdd: &Shape) -> JobId {
        self.start_action(rdd, (0..rdd.num_partitions()).collect(), false)
    }

    pub fn submit_partitions(&mut self, rdd: &Shape, partitions: &[usize]) -> JobId {
        self.start_action(rdd, partitions.to_vec(), false)
    }

    /// Submits the first partition, and allows it to run in the driver.
    pub fn submit_short(&mut self, rdd: &Shape) -> JobId {
        self.start_action(rdd, vec![0], true)
    }

    /// Runs a job in which all goes well, and returns its tasks.
    pub fn run(&mut self, rdd: &Shape) -> Vec<Launch> {
        let job = self.submit(rdd);
        let tasks = self.finish_all();
        self.result(job).unwrap();
        tasks
    }

    /// Runs a shuffle of one partition into the cache, and returns the cached RDD, the map task and the reducer.
    pub fn run_cached_shuffle(&mut self) -> (Shape, Launch, Launch) {
        let cached = shuffle(&self.source(1), 1).cache();
        self.submit(&cached);
        let [map] = self.succeed_launched();
        let [reducer] = self.launched();
        self.succeed_caching(reducer, &cached);
        (cached, map, reducer)
    }

    pub fn cancel(&mut self, job: JobId) {
        self.step(|dag, now| dag.cancel_job(now, job));
    }

    pub fn add_executor(&mut self, host: &str, slots: usize) -> ExecutorId {
        let id = ExecutorId(self.executors.len() as u32 + 1);
        self.executors.push(id);
        self.step(|dag, now| dag.executor_added(now, ExecutorInfo { id, host: host.to_owned(), slots }));
        id
    }

    pub fn lose(&mut self, executor: ExecutorId) {
        self.remove_executor(executor, ExecutorLoss { reason: "its machine is gone".into(), caused_by_tasks: false });
    }

    pub fn crash(&mut self, executor: ExecutorId, reason: &str) {
        self.remove_executor(executor, ExecutorLoss { reason: reason.into(), caused_by_tasks: true });
    }

    pub fn wait_ms(&mut self, milliseconds: u64) {
        self.wait(Duration::from_millis(milliseconds));
    }

    /// Lets time pass. The scheduler hears of it only when it has asked to.
    pub fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(timer) = self.dag.poll_timer().filter(|&timer| timer <= end) {
            self.now = timer;
            self.step(DagScheduler::timer_fired);
        }
        self.now = end;
    }

    /// Tells the scheduler of the RDDs that have been dropped or unpersisted.
    pub fn pass_on_releases(&mut self) {
        while let Ok(released) = self.releases.try_recv() {
            self.step(|dag, now| dag.release(now, released));
        }
    }

    fn start_action(&mut self, rdd: &Shape, partitions: Vec<usize>, allow_local: bool) -> JobId {
        let rdd = rdd.clone();
        let action = thread::spawn(move || {
            rdd.run_job_with(partitions, allow_local, |task, records| Ok(records.fold(task.id(), |id, _| id)))
        });
        let (job, reply) = self.jobs.recv().unwrap();
        let id = self.dag.submit_job(self.now, job);
        self.actions.insert(id, (reply, action));
        self.step(|_, _| ());
        id
    }

    fn remove_executor(&mut self, executor: ExecutorId, loss: ExecutorLoss) {
        self.running.retain(|_, task| task.executor != executor);
        self.unseen.retain(|task| task.executor != executor);
        self.step(|dag, now| dag.executor_lost(now, executor, loss));
    }

    fn step(&mut self, input: impl FnOnce(&mut DagScheduler, Duration)) {
        input(&mut self.dag, self.now);
        while let Some(command) = self.dag.poll_command() {
            match command {
                Command::SubmitTasks(tasks) => {
                    for task in tasks {
                        self.unseen.push(Launch { info: self.started[&task.input.id], kind: task.kind });
                        self.running.insert(task.input.id, task);
                    }
                }
                Command::KillTask(_, task) => self.killed.push(task),
                Command::RemoveOutput(output) => self.removed.push(output),
                Command::Release(released) => self.released.push(released),
                Command::StageEnded(_) => {}
                Command::DemandChanged(demand) => self.demand = demand,
                Command::Publish(event) => {
                    if let Event::TaskStarted { task, .. } = event {
                        self.started.insert(task.id, task);
                    }
                    self.events.push(event);
                }
                Command::EndJob { id, result, .. } => {
                    let (reply, action) = self.actions.remove(&id).expect("a job ends once");
                    reply.send(result).unwrap();
                    self.results.insert(id, action.join().unwrap());
                }
            }
        }
    }
}

/// News of tasks.
impl Script {
    pub fn end(&mut self, task: Launch, report: TaskReport) {
        assert!(self.running.remove(&task.id).is_some(), "{task:?} is not running");
        self.step(|dag, now| dag.task_ended(now, task.id, report));
    }

    pub fn succeed(&mut self, task: Launch) {
        self.end(task, task.success());
    }

    pub fn succeed_writing(&mut self, task: Launch, bytes_by_reducer: &[u64]) {
        self.end(task, report(Ok(task.map_output(0, bytes_by_reducer))));
    }

    /// Succeeds with other records than the partition's last attempt wrote.
    pub fn succeed_differently(&mut self, task: Launch) {
        self.end(task, report(Ok(task.map_output(task.id.0, &[]))));
    }

    pub fn succeed_caching(&mut self, task: Launch, rdd: &Shape) {
        let change = CacheChange { rdd: rdd.id(), partition: task.partition, size: Some(CachedSize::default()) };
        self.end(task, TaskReport { cache_changes: vec![change], ..task.success() });
    }

    /// Really runs the task, for its accumulator updates.
    pub fn succeed_adding(&mut self, task: Launch) {
        let env = TaskEnv::new(self.sc.settings(), task.executor, 1, None).unwrap();
        let Task { body, input, .. } = &self.running[&task.id];
        let report = body.run(&env, input.clone(), Arc::default());
        assert!(!report.accumulators.is_empty(), "{report:?}");
        self.end(task, report);
    }

    /// Reports the success of a task that has already ended, or whose executor is lost.
    pub fn report_again(&mut self, task: Launch) {
        self.step(|dag, now| dag.task_ended(now, task.id, task.success()));
    }

    pub fn fail(&mut self, task: Launch, failure: TaskFailure) {
        self.end(task, report(Err(failure)));
    }

    pub fn panic(&mut self, task: Launch) {
        self.fail(task, TaskFailure::User("it panicked".into()));
    }

    pub fn cannot_fetch(&mut self, task: Launch, map: Launch) {
        self.fail(task, TaskFailure::FetchFailed { output: map.output(), reason: "the block is damaged".into() });
    }

    /// Checks that the task has been killed, and has it stop.
    pub fn stop(&mut self, task: Launch) {
        assert!(self.killed.contains(&task.id) && self.running[&task.id].cancelled.load(Ordering::Relaxed));
        self.fail(task, TaskFailure::Cancelled);
    }

    #[track_caller]
    pub fn succeed_launched<const N: usize>(&mut self) -> [Launch; N] {
        let tasks = self.launched();
        tasks.into_iter().for_each(|task| self.succeed(task));
        tasks
    }

    /// Has every new task succeed until no more come, and returns them.
    pub fn finish_all(&mut self) -> Vec<Launch> {
        let mut finished = Vec::new();
        while !self.unseen.is_empty() {
            let tasks = self.take_launched();
            tasks.iter().for_each(|&task| self.succeed(task));
            finished.extend(tasks);
        }
        finished
    }
}

/// What the scheduler has done.
impl Script {
    /// The tasks launched since the last look, by stage and partition.
    pub fn take_launched(&mut self) -> Vec<Launch> {
        self.unseen.sort_by_key(|task| (task.stage, task.partition));
        std::mem::take(&mut self.unseen)
    }

    /// The same, where there must be exactly `N`.
    #[track_caller]
    pub fn launched<const N: usize>(&mut self) -> [Launch; N] {
        self.take_launched().try_into().expect("another number of tasks was expected")
    }

    /// The map outputs that a running task was told to read.
    pub fn inputs_of(&self, task: Launch) -> Vec<OutputId> {
        self.running[&task.id].input.shuffles.values().flat_map(|outputs| outputs.iter().copied()).collect()
    }

    pub fn is_running(&self, job: JobId) -> bool {
        self.actions.contains_key(&job)
    }

    /// The task whose result counts for each partition.
    #[track_caller]
    pub fn result(&self, job: JobId) -> Result<Vec<TaskId>> {
        self.results.get(&job).expect("the job has not ended").clone()
    }

    #[track_caller]
    pub fn error(&self, job: JobId) -> String {
        self.result(job).unwrap_err().to_string()
    }

    pub fn stages_of(&self, wanted: JobId) -> Vec<StageInfo> {
        let stages = self.events.iter().find_map(|event| match event {
            Event::JobStarted { job, stages, .. } if *job == wanted => Some(stages.clone()),
            _ => None,
        });
        stages.unwrap()
    }

    pub fn job_of(&self, wanted: StageAttempt) -> JobId {
        let job = self.events.iter().find_map(|event| match *event {
            Event::StageStarted { job, stage, .. } if stage == wanted => Some(job),
            _ => None,
        });
        job.unwrap()
    }

    pub fn outcomes_of(&self, id: StageId) -> Vec<Outcome> {
        let outcomes = self.events.iter().filter_map(|event| match event {
            Event::StageEnded { stage, outcome, .. } if stage.id == id => Some(outcome.clone()),
            _ => None,
        });
        outcomes.collect()
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert!(self.unseen.is_empty(), "tasks were launched unexpectedly: {:?}", self.unseen);
            self.pass_on_releases();
            assert_eq!((self.dag.tables_in_use(), self.dag.poll_timer(), self.demand), (vec![], None, 0));
        }
    }
}
