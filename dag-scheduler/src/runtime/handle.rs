//! How a backend, or anyone else outside the scheduler, reaches it.

use std::{sync::Weak, time::Duration};

use firesteel_rdd_core::{ExecutorId, RddId, TaskFailure, TaskId, TaskReport};

use super::shared::Shared;
use crate::{
    dag::DagScheduler,
    executor::{ExecutorInfo, ExecutorLoss},
    ids::JobId,
    task::failure_report,
};

/// Brings news to a scheduler, from any thread.
///
/// Each call drives the scheduler on the calling thread, so the backend may be given new tasks before it returns. A
/// handle does not keep its scheduler alive, and does nothing once that is gone.
#[derive(Clone)]
pub struct SchedulerHandle(pub(super) Weak<Shared>);

impl SchedulerHandle {
    /// An executor is ready for tasks.
    pub fn executor_added(&self, executor: ExecutorInfo) {
        self.step(|dag, now| dag.executor_added(now, executor));
    }

    /// An executor is gone, and its tasks, map outputs and cache with it. Later news of it is ignored.
    pub fn executor_lost(&self, executor: ExecutorId, loss: ExecutorLoss) {
        self.step(|dag, now| dag.executor_lost(now, executor, loss));
    }

    /// A task has ended, and its slot is free. A second report of one task is ignored.
    pub fn task_ended(&self, task: TaskId, report: TaskReport) {
        self.step(|dag, now| dag.task_ended(now, task, report));
    }

    /// A task has ended without a report of its own, as when it cannot be sent or its result cannot be read.
    pub fn task_failed(&self, task: TaskId, failure: TaskFailure) {
        self.task_ended(task, failure_report(failure));
    }

    /// Cancels a job, if it is still running.
    pub fn cancel_job(&self, job: JobId) {
        self.step(|dag, now| dag.cancel_job(now, job));
    }

    /// Fails every running job, because the backend cannot go on. Later jobs are not affected.
    pub fn fail_jobs(&self, reason: &str) {
        self.step(|dag, now| dag.fail_jobs(now, reason));
    }

    /// Says why executors are not coming, for the error of a job that waits too long for one.
    pub fn explain_wait(&self, reason: &str) {
        self.step(|dag, _| dag.explain_wait(reason));
    }

    /// The executors that cache a partition, for a task that runs elsewhere to fetch it from.
    pub fn cache_locations(&self, rdd: RddId, partition: usize) -> Vec<ExecutorId> {
        self.step(|dag, _| dag.cache_locations(rdd, partition)).unwrap_or_default()
    }

    /// Whether giving up this executor would lose a map output or a cached partition.
    pub fn holds_data(&self, executor: ExecutorId) -> bool {
        self.step(|dag, _| dag.holds_data(executor)).unwrap_or_default()
    }

    fn step<R>(&self, input: impl FnOnce(&mut DagScheduler, Duration) -> R) -> Option<R> {
        self.0.upgrade()?.step(input)
    }
}
