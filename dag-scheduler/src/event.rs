//! The event stream: everything that a scheduler does, in the order in which it does it.
//!
//! Events are stored in event logs, so a name here is part of a file format. Add variants and defaulted fields; rename
//! nothing.

use std::time::{Duration, SystemTime};

use firesteel_rdd_core::{
    CacheChange, CallSite, ExecutorId, RddId, ShuffleId, StorageLevel, TaskFailure, TaskId, TaskMetrics,
};
use serde::{Deserialize, Serialize};

use crate::{
    executor::{ExecutorInfo, ExecutorLoss},
    ids::{JobId, StageAttempt, StageId},
};

/// Something that happened in a scheduler. Each `time` counts from the start of the application.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The context started. This is always the first event.
    ApplicationStarted {
        /// The name of the driver's executable.
        name: String,
        /// Firesteel's version.
        version: String,
        /// The moment from which all times count.
        started_at: SystemTime,
        /// Each setting's name and value.
        settings: Vec<(String, String)>,
    },
    /// The context was dropped. This is always the last event.
    ApplicationEnded {
        /// When.
        time: Duration,
    },
    /// An action submitted a job.
    JobStarted {
        /// When.
        time: Duration,
        /// The job.
        job: JobId,
        /// The action, such as `count at main.rs:52`.
        action: CallSite,
        /// The stages that it needs and the finished ones that they read, parents first. The result stage is last.
        stages: Vec<StageInfo>,
    },
    /// A job ended. Its action returns only after listeners have seen this.
    JobEnded {
        /// When.
        time: Duration,
        /// The job.
        job: JobId,
        /// How.
        outcome: Outcome,
        /// The name and total of each of the context's accumulators.
        accumulators: Vec<(String, String)>,
    },
    /// A stage's parents are complete, and its missing partitions are queued.
    StageStarted {
        /// When.
        time: Duration,
        /// The job that it runs for. Other jobs that list it share the outcome.
        job: JobId,
        /// The attempt.
        stage: StageAttempt,
        /// How many partitions are missing.
        tasks: usize,
        /// The stage as it is now. Recovery can start a stage that its job listed as skipped, or did not list.
        info: StageInfo,
    },
    /// An attempt at a stage launches no more tasks. Those that are running may end later.
    StageEnded {
        /// When.
        time: Duration,
        /// The attempt.
        stage: StageAttempt,
        /// How. After a failure, another attempt follows unless the job ends.
        outcome: Outcome,
    },
    /// A task was given to an executor.
    TaskStarted {
        /// When.
        time: Duration,
        /// The task.
        task: TaskInfo,
    },
    /// A task ended. Every task that starts ends once, unless the application ends first.
    TaskEnded {
        /// When.
        time: Duration,
        /// The task.
        task: TaskInfo,
        /// How.
        outcome: TaskOutcome,
        /// What it read, wrote and spilled.
        metrics: TaskMetrics,
    },
    /// A partition entered, left or moved within an executor's cache.
    CacheChanged {
        /// When.
        time: Duration,
        /// Whose cache.
        executor: ExecutorId,
        /// What changed.
        change: CacheChange,
    },
    /// Every cached partition of an RDD is gone: it was unpersisted or dropped, or its input changed.
    CacheReleased {
        /// When.
        time: Duration,
        /// The RDD.
        rdd: RddId,
    },
    /// An executor is ready for tasks.
    ExecutorAdded {
        /// When.
        time: Duration,
        /// The executor.
        executor: ExecutorInfo,
    },
    /// An executor is gone, with its map outputs and cached partitions.
    ExecutorLost {
        /// When.
        time: Duration,
        /// The executor.
        executor: ExecutorId,
        /// Why.
        loss: ExecutorLoss,
    },
    /// A host gets no tasks for a while, because work that fails there succeeds elsewhere.
    HostExcluded {
        /// When.
        time: Duration,
        /// The host.
        host: String,
        /// When it is tried again.
        until: Duration,
    },
}

/// How a job or an attempt at a stage ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Every partition was computed.
    Succeeded,
    /// It failed, for this reason.
    Failed(String),
    /// The user cancelled the job, or no job needs the stage any more.
    Cancelled,
}

/// How a task ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskOutcome {
    /// Its output counts.
    Succeeded,
    /// It failed, or its executor was lost.
    Failed(TaskFailure),
    /// The scheduler told it to stop, and discards whatever it produced.
    Killed,
}

/// A stage: the RDDs between two shuffles.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StageInfo {
    /// Its id.
    pub id: StageId,
    /// The shuffle that it writes, or `None` for a job's result stage.
    pub shuffle: Option<ShuffleId>,
    /// The action of a result stage, or where a map stage's last RDD was made.
    pub site: CallSite,
    /// How many partitions it computes in all.
    pub num_partitions: usize,
    /// The stages whose shuffles it reads.
    pub parents: Vec<StageId>,
    /// Its RDDs, parents first. What lies behind a fully cached RDD is not computed, and is left out.
    pub rdds: Vec<RddInfo>,
    /// Whether an earlier job has left all of its output, so that it need not run.
    pub is_skipped: bool,
}

/// An RDD within a stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RddInfo {
    /// Its id.
    pub id: RddId,
    /// Its kind, such as `ShuffledRdd`.
    pub kind: String,
    /// The name that the user gave it.
    pub name: Option<String>,
    /// Where the user made it.
    pub site: CallSite,
    /// How many partitions it has.
    pub num_partitions: usize,
    /// The RDDs that it is computed from, in this stage or at the end of a parent stage.
    pub parents: Vec<RddId>,
    /// Where its partitions are kept, if it is persisted.
    pub storage_level: Option<StorageLevel>,
    /// How many of its partitions are cached already.
    pub cached_partitions: usize,
}

/// One attempt at one partition of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskInfo {
    /// Its id.
    pub id: TaskId,
    /// The attempt at the stage that launched it.
    pub stage: StageAttempt,
    /// The partition of the stage's last RDD.
    pub partition: usize,
    /// How many attempts at this partition came before.
    pub attempt: u32,
    /// Where it runs.
    pub executor: ExecutorId,
    /// How close that is to its data.
    pub locality: Locality,
    /// Whether it is a second copy of a slow task.
    pub is_speculative: bool,
    /// When it was launched.
    pub launched: Duration,
}

/// How close to its data a task runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Locality {
    /// On the executor that caches its input.
    Executor,
    /// On a host that holds its file, or much of its shuffled input.
    Host,
    /// It would do as well anywhere.
    NoPreference,
    /// Away from the places that it prefers.
    Remote,
}
