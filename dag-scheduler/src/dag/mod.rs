//! The DAG scheduler: a state machine that takes news and the time, and gives [`Command`]s.
//!
//! This file holds its tables and its inputs.
//!
//! | Modules | Hold |
//! |---|---|
//! | `jobs`, `stages`, `tasks` | The life of each, when all goes well |
//! | `recovery`, `redo`, `speculation` | What follows a failure, a map output that has changed, and a slow task |
//! | `locality`, `describe` | Where a task would best run, and what events say of a stage |
//! | `active`, `quarantine`, `walk`, `command` | The records and walks that those are built from |

mod active;
mod command;
mod describe;
mod jobs;
mod locality;
mod quarantine;
mod recovery;
mod redo;
mod speculation;
mod stages;
mod tasks;
mod walk;

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use active::{ActiveJob, RunningTask, Stage};
pub use command::Command;
use firesteel_rdd_core::{CachedSize, Error, ExecutorId, Job, RddId, Released, TaskId, TaskReport};
use quarantine::Quarantine;

use crate::{
    cache_tracker::CacheTracker,
    collections::Map,
    event::Event,
    executor::{ExecutorInfo, ExecutorLoss},
    ids::{JobId, StageId},
    map_output_tracker::MapOutputTracker,
    placement::Placement,
    policy::Policy,
};

/// Cuts jobs into stages at their shuffles, runs the partitions that are missing, and recovers what is lost.
///
/// It does nothing by itself. Give it news with the time since the application started, carry out what
/// [`poll_command`](Self::poll_command) returns, and call [`timer_fired`](Self::timer_fired) when
/// [`poll_timer`](Self::poll_timer) says. [`Runtime`](crate::Runtime) does all that for a real backend.
#[derive(Default)]
pub struct DagScheduler {
    policy: Policy,
    publishes_events: bool,
    now: Duration,
    commands: VecDeque<Command>,

    jobs: Map<JobId, ActiveJob>,
    stages: Map<StageId, Stage>,
    tasks: Map<TaskId, RunningTask>,
    map_outputs: MapOutputTracker,
    cache: CacheTracker,
    placement: Placement,
    quarantine: Quarantine,
    /// Stages that may be able to start, to be looked at before the current input returns.
    unsettled: VecDeque<StageId>,

    /// When each job that waits for killed tasks stops waiting.
    job_deadlines: BTreeSet<(Duration, JobId)>,
    /// When queued tasks stop waiting for there to be an executor.
    executor_deadline: Option<Duration>,
    next_speculation: Option<Duration>,
    last_loss: Option<String>,
    /// The backend's word on why no executor has come.
    hindrance: Option<String>,
    demand: usize,
    next_job: u64,
    next_stage: u64,
    next_task: u64,
}

impl DagScheduler {
    /// A scheduler with no executor yet.
    pub fn new(policy: Policy) -> Self {
        Self { placement: Placement::new(policy.locality_wait.unwrap_or_default()), policy, ..Self::default() }
    }

    /// Sets whether to give [`Command::Publish`]. Without it, no event is even built.
    pub fn with_events(self, publishes_events: bool) -> Self {
        Self { publishes_events, ..self }
    }

    /// Takes in a job, which ends with one [`Command::EndJob`].
    ///
    /// If the job [allows it](Job::allow_local), its task may be placed on [`ExecutorId::DRIVER`], with no slot.
    pub fn submit_job(&mut self, now: Duration, job: Job) -> JobId {
        self.step(now, |dag| dag.start_job(job))
    }

    /// Cancels a job, if it is still running.
    pub fn cancel_job(&mut self, now: Duration, job: JobId) {
        self.step(now, |dag| dag.fail_job(job, |action| Error::Cancelled { action }));
    }

    /// Notes why executors are not coming, for the error of a job that waits too long for one.
    pub fn explain_wait(&mut self, reason: &str) {
        self.hindrance = Some(reason.to_owned());
    }

    /// Fails every running job.
    pub fn fail_jobs(&mut self, now: Duration, reason: &str) {
        self.step(now, |dag| dag.fail_every_job(reason));
    }

    /// Takes in a task's report. One for a task that is not running is ignored.
    pub fn task_ended(&mut self, now: Duration, task: TaskId, report: TaskReport) {
        self.step(now, |dag| dag.end_task(task, report));
    }

    /// Takes in an executor that is ready for tasks.
    pub fn executor_added(&mut self, now: Duration, executor: ExecutorInfo) {
        self.step(now, |dag| {
            if dag.placement.host_of(executor.id).is_none() {
                tracing::debug!("executor {} on {} has {} slots", executor.id, executor.host, executor.slots);
                dag.placement.add_executor(&executor);
                dag.hindrance = None;
                dag.publish(|_, time| Event::ExecutorAdded { time, executor });
            }
        });
    }

    /// Takes in the loss of an executor, with its tasks, map outputs and cache.
    pub fn executor_lost(&mut self, now: Duration, executor: ExecutorId, loss: ExecutorLoss) {
        self.step(now, |dag| dag.lose_executor(executor, loss));
    }

    /// Forgets something that the driver no longer holds, and has the executors free it.
    pub fn release(&mut self, now: Duration, released: Released) {
        self.step(now, |dag| {
            match released {
                Released::Shuffle(shuffle) => dag.map_outputs.remove_shuffle(shuffle),
                Released::Cache(rdd) => {
                    dag.cache.remove_rdd(rdd);
                    dag.publish(|_, time| Event::CacheReleased { time, rdd });
                }
                Released::Value(_) => {}
            }
            dag.commands.push_back(Command::Release(released));
        });
    }

    /// Acts on whatever has come due. It is harmless to call this early.
    pub fn timer_fired(&mut self, now: Duration) {
        self.step(now, |dag| {
            while let Some(&(_, job)) = dag.job_deadlines.first().filter(|(deadline, _)| *deadline <= now) {
                dag.deliver(job);
            }
            if dag.executor_deadline.is_some_and(|deadline| deadline <= now) {
                let last = dag.last_loss.iter().chain(&dag.hindrance).flat_map(|note| ["; ", note]).collect::<String>();
                dag.fail_every_job(&format!("there has been no executor for {:?}{last}", dag.policy.executor_wait));
            }
            if dag.next_speculation.take_if(|time| *time <= now).is_some() {
                dag.speculate();
            }
        });
    }

    /// The next thing to do.
    pub fn poll_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    /// When to call [`timer_fired`](Self::timer_fired), if no other news comes first.
    pub fn poll_timer(&self) -> Option<Duration> {
        let job = self.job_deadlines.first().map(|&(deadline, _)| deadline);
        [job, self.executor_deadline, self.next_speculation, self.placement.next_deadline()].into_iter().flatten().min()
    }

    /// The size of each partition of an RDD that is cached somewhere.
    pub fn cached_partitions(&self, rdd: RddId) -> Vec<CachedSize> {
        self.cache.sizes(rdd)
    }

    /// The executors that cache a partition.
    pub fn cache_locations(&self, rdd: RddId, partition: usize) -> Vec<ExecutorId> {
        // A copy that is in quarantine may have been computed from input that has since changed.
        self.cache.locations(rdd, partition).filter(|_| !self.quarantine.holds(rdd)).collect()
    }

    /// Whether an executor holds a map output or a cached partition.
    pub fn holds_data(&self, executor: ExecutorId) -> bool {
        self.map_outputs.outputs_on(executor).next().is_some() || self.cache.has_any_on(executor)
    }

    /// The name and size of each table that is not empty. There is none once every job has ended, every task has
    /// reported and every RDD has been released.
    pub fn tables_in_use(&self) -> Vec<(&'static str, usize)> {
        let tables = [
            ("jobs", self.jobs.len() + self.job_deadlines.len()),
            ("stages", self.stages.len() + self.unsettled.len()),
            ("tasks", self.tasks.len()),
            ("map outputs", self.map_outputs.len()),
            ("cache", self.cache.len()),
            ("placement", self.placement.len()),
            ("quarantine", self.quarantine.len()),
        ];
        tables.into_iter().filter(|&(_, size)| size > 0).collect()
    }

    /// Applies one input, then starts whatever it has made possible.
    fn step<R>(&mut self, now: Duration, input: impl FnOnce(&mut Self) -> R) -> R {
        self.now = self.now.max(now);
        let result = input(self);
        while let Some(stage) = self.unsettled.pop_front() {
            self.submit_stage(stage);
        }
        self.launch_tasks();

        let demand = self.tasks.len() + self.placement.queued();
        if std::mem::replace(&mut self.demand, demand) != demand {
            self.commands.push_back(Command::DemandChanged(demand));
        }
        let is_stranded = self.placement.queued() > 0 && self.placement.total_slots() == 0;
        self.executor_deadline =
            is_stranded.then(|| self.executor_deadline.unwrap_or(self.now.saturating_add(self.policy.executor_wait)));
        self.plan_speculation();
        result
    }

    fn publish(&mut self, event: impl FnOnce(&Self, Duration) -> Event) {
        if self.publishes_events {
            let event = event(self, self.now);
            self.commands.push_back(Command::Publish(event));
        }
    }

    fn stage_mut(&mut self, id: StageId) -> &mut Stage {
        self.stages.get_mut(&id).expect("a stage outlives every mention of it")
    }

    fn job_mut(&mut self, id: JobId) -> &mut ActiveJob {
        self.jobs.get_mut(&id).expect("a job outlives its stages")
    }
}
