//! What a scheduler asks of whatever runs its tasks.

use std::sync::Arc;

use firesteel_rdd_core::{ExecutorId, OutputId, Released, TaskEnv, TaskId};

use crate::{ids::StageAttempt, task::Task};

/// Runs tasks on executors, and reports back through a [`SchedulerHandle`](crate::SchedulerHandle).
///
/// A backend decides nothing: placement, retries and recovery are the scheduler's. It announces executors with
/// `executor_added`, and for each task calls `task_ended` once, or `executor_lost`.
///
/// The methods that give orders are called one at a time and in order, on whichever thread brought the news that led to
/// them, with the scheduler locked. So they should only queue work, and an executor must carry out its orders in that
/// order. They may call the handle, but no thread may call the handle while it holds a lock that they take.
///
/// The backend is dropped with the last clone of its context, which can happen on a thread that has just run a task.
pub trait Backend: Send + Sync + 'static {
    /// Starts each task on the executor that it names.
    fn submit_tasks(&self, tasks: Vec<Task>);

    /// Frees something on every executor.
    fn release(&self, released: Released);

    /// Deletes a map output that nothing will read, on the executor that it names.
    fn remove_output(&self, output: OutputId);

    /// How many partitions to make where the user gives no count. Called without the scheduler locked.
    fn default_parallelism(&self) -> usize;

    /// Whether tasks run in other processes.
    fn ships_tasks(&self) -> bool {
        false
    }

    /// Passes on [`Task::cancelled`] to a task in another process. Its end must still be reported.
    fn kill_task(&self, _executor: ExecutorId, _task: TaskId) {}

    /// No more tasks of this attempt will come, so executors can forget its body and its shuffle inputs.
    fn stage_ended(&self, _stage: StageAttempt) {}

    /// The number of tasks that are running or queued has changed. It is zero when the driver is idle.
    fn demand_changed(&self, _slots: usize) {}

    /// Where a backend that ships tasks lets a short job, such as `first`, run in the driver's process instead.
    ///
    /// The scheduler runs such a task itself. It reads no shuffle and no persisted RDD.
    fn driver_env(&self) -> Option<Arc<TaskEnv>> {
        None
    }
}
