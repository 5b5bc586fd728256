//! The unit of work that a backend is given.

use std::sync::{Arc, atomic::AtomicBool};

use firesteel_rdd_core::{ExecutorId, ShuffleId, TaskBody, TaskEnv, TaskFailure, TaskInput, TaskReport};

use crate::{ids::StageAttempt, user_code::discard};

/// The stack that a thread which runs tasks should have. It is what `main` usually gets, so a closure that works there
/// works in a task.
pub const TASK_STACK_SIZE: usize = 8 << 20;

/// One attempt at one partition of a stage, placed on an executor that has a slot free for it.
pub struct Task {
    /// Where it is to run.
    pub executor: ExecutorId,
    /// What it produces.
    pub kind: TaskKind,
    /// The attempt at its stage. All tasks of one attempt have the same `body` and `input.shuffles`, so those need
    /// reach an executor only once.
    pub stage: StageAttempt,
    /// The stage's code. It holds the lineage, so drop it before reporting the task's end.
    pub body: TaskBody,
    /// Its id, its partition, and where its shuffled input is.
    pub input: TaskInput,
    /// Set when the scheduler wants it to stop.
    pub cancelled: Arc<AtomicBool>,
}

/// What a task produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    /// One bucket for each reducer of this shuffle, left on its executor.
    ShuffleMapTask(ShuffleId),
    /// A value for the driver.
    ResultTask,
}

impl Task {
    /// Runs the task on this thread. It never panics.
    pub fn run(self, env: &Arc<TaskEnv>) -> TaskReport {
        let report = self.body.run(env, self.input, self.cancelled);
        // A task that outlives its job may hold the last of the user's closures, whose destructors may panic.
        discard(self.body);
        report
    }
}

/// The report of a task that has sent none.
pub(crate) fn failure_report(failure: TaskFailure) -> TaskReport {
    TaskReport { outcome: Err(failure), metrics: Default::default(), accumulators: vec![], cache_changes: vec![] }
}
