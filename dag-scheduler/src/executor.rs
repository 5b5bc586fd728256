//! What a backend says about its executors.

use firesteel_rdd_core::ExecutorId;
use serde::{Deserialize, Serialize};

/// A process that runs tasks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExecutorInfo {
    /// Its id, which no other executor of the application ever has.
    pub id: ExecutorId,
    /// Its machine, named as an RDD's preferred locations would name it.
    pub host: String,
    /// How many tasks it runs at once.
    pub slots: usize,
}

/// Why an executor is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExecutorLoss {
    /// The cause, as the user should read it in a job's error.
    pub reason: String,
    /// Whether a task brought it down, as by an abort, a stack overflow or running out of memory. If so, each task
    /// that it was running has used up an attempt.
    pub caused_by_tasks: bool,
}
