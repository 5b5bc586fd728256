//! What a context asks of a scheduler.

use std::sync::Arc;

use crate::{
    action::Action,
    cache::CachedSize,
    call_site::CallSite,
    cancel::CancelToken,
    error::Result,
    ids::RddId,
    lease::Released,
    lineage::{Lineage, ShuffleDependency},
    task::{AccumulatorUpdate, Payload, TaskBody, TaskCode, TaskRules},
};

/// Runs jobs. Every action goes through [`run_job`](Self::run_job).
pub trait Scheduler: Send + Sync + 'static {
    /// Runs the job and blocks until it ends. The results are in the order of [`Job::partitions`].
    ///
    /// Many threads may call this at once. When it succeeds, no task of the job is still held by a worker.
    fn run_job(&self, job: Job) -> Result<Vec<Payload>>;

    /// Frees something on every executor.
    ///
    /// This is called from destructors: on any thread, and also while the scheduler itself drops a job.
    fn release(&self, released: Released);

    /// The size of each partition of this RDD that is cached somewhere.
    fn cached_partitions(&self, rdd: RddId) -> Vec<CachedSize>;

    /// How many partitions to make where the user gives no count: the number of cores.
    fn default_parallelism(&self) -> usize;

    /// Whether tasks run in other processes, so that a closure which cannot be shipped must be refused.
    fn ships_tasks(&self) -> bool;
}

/// A function to run on some partitions of an RDD.
pub struct Job {
    /// The RDD.
    pub rdd: Arc<Lineage>,
    /// The partitions, each in range and none twice.
    pub partitions: Vec<usize>,
    /// Whether the job may run in the driver, if it has one partition and no parent stage.
    pub allow_local: bool,
    pub(crate) func: TaskCode,
    pub(crate) rules: TaskRules,
    pub(crate) action: Arc<Action>,
}

impl Job {
    /// The action that started the job.
    pub fn call_site(&self) -> &CallSite {
        &self.action.site
    }

    /// Says when the user wants the job stopped.
    pub fn cancel_token(&self) -> &CancelToken {
        &self.action.cancel
    }

    /// The most bytes that the job's results may add up to, by [`Payload::size`].
    pub fn max_result_size(&self) -> u64 {
        self.rules.max_result_size
    }

    /// What the tasks of the final stage run.
    pub fn result_task(&self) -> TaskBody {
        TaskBody::new(self.func.clone(), self.rules.clone())
    }

    /// What the tasks of a shuffle's map stage run.
    pub fn shuffle_map_task(&self, shuffle: &ShuffleDependency) -> TaskBody {
        TaskBody::new(shuffle.map_code(), self.rules.clone())
    }

    /// Takes in a task's updates, without running any of the user's code.
    ///
    /// A partition that the action has already counted is not counted again. The totals change when the action ends.
    pub fn accumulate(&self, updates: Vec<AccumulatorUpdate>) {
        self.action.record(updates);
    }

    /// The name and current total of each of the context's accumulators, for display. It counts what has
    /// been taken in so far, and so runs the user's merge and `Debug` code.
    pub fn accumulator_totals(&self) -> Vec<(String, String)> {
        self.action.totals()
    }
}
