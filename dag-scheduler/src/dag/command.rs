//! What the state machine wants done.

use firesteel_rdd_core::{ExecutorId, Job, OutputId, Payload, Released, Result, TaskId};

use crate::{
    event::Event,
    ids::{JobId, StageAttempt},
    task::Task,
};

/// An order from a [`DagScheduler`](crate::DagScheduler). Most stand for a method of [`Backend`](crate::Backend).
pub enum Command {
    /// Start these tasks.
    SubmitTasks(Vec<Task>),
    /// Stop this task on this executor.
    KillTask(ExecutorId, TaskId),
    /// Delete this map output.
    RemoveOutput(OutputId),
    /// Free this on every executor.
    Release(Released),
    /// No more tasks of this attempt will come.
    StageEnded(StageAttempt),
    /// This many tasks are now running or queued.
    DemandChanged(usize),
    /// Tell the listeners.
    Publish(Event),
    /// Return from the job's action.
    EndJob {
        /// The job's id.
        id: JobId,
        /// One result for each of its partitions, or why there are none.
        result: Result<Vec<Payload>>,
        /// The job, handed back because dropping its lineage may run the user's code and release data.
        job: Box<Job>,
    },
}
