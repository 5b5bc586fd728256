//! What the scheduler keeps about jobs, stages and tasks while they are active.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use firesteel_rdd_core::{
    ExecutorId, Job, Lineage, Payload, RddId, Result, ShuffleDependency, ShuffleId, ShuffleInputs, TaskBody, TaskId,
};

use crate::{
    event::TaskInfo,
    ids::{JobId, StageAttempt, StageId},
    map_output_tracker::Attempts,
    placement::Avoid,
};

/// A job, from its submission until its action returns.
pub(super) struct ActiveJob {
    pub(super) job: Box<Job>,
    pub(super) result_stage: StageId,
    /// Held until the end, so that they can be redone if their input changes.
    pub(super) results: Vec<Option<Payload>>,
    pub(super) finished: usize,
    pub(super) result_size: u64,
    /// How many of its tasks have been killed and have not yet ended.
    pub(super) dying_tasks: usize,
    /// Set once the job's fate is known, while it waits for those tasks.
    pub(super) verdict: Option<Verdict>,
}

pub(super) struct Verdict {
    pub(super) result: Result<()>,
    /// When the job stops waiting.
    pub(super) deadline: Option<Duration>,
}

/// The RDDs between two shuffles, run as one task for each partition.
///
/// A stage exists only while it is incomplete and a job needs it: it is a job's result stage, or a child waits for it.
/// It is running if it has an `attempt`, and otherwise waiting.
pub(super) struct Stage {
    pub(super) rdd: Arc<Lineage>,
    /// The shuffle that it writes, or `None` for a result stage.
    pub(super) shuffle: Option<Arc<ShuffleDependency>>,
    /// The job whose share of the cores it uses, and whose accumulators it adds to.
    pub(super) job: JobId,
    pub(super) waiting_for: BTreeSet<StageId>,
    pub(super) children: BTreeSet<StageId>,
    /// Shuffles that its tasks turned out to need, though the cache seemed to hide them.
    pub(super) required: BTreeSet<ShuffleId>,
    pub(super) attempt: Option<Attempt>,
    pub(super) attempts: Attempts,
    /// For each attempt that could not fetch its input, the executor that it could not fetch from.
    pub(super) fetch_failures: Vec<ExecutorId>,
    /// By index: the map partition, or the position in the job's partitions.
    pub(super) partitions: Vec<Partition>,
}

/// A stage's current attempt.
pub(super) struct Attempt {
    pub(super) id: StageAttempt,
    pub(super) body: TaskBody,
    pub(super) shuffles: Arc<ShuffleInputs>,
    /// The RDDs that its tasks may compute, and so may cache.
    pub(super) reach: Arc<[RddId]>,
    pub(super) tasks: usize,
    pub(super) succeeded: u32,
    pub(super) time_to_succeed: Duration,
}

/// The tries at one of a stage's partitions, across the stage's attempts.
#[derive(Clone, Default)]
pub(super) struct Partition {
    /// The tasks whose output would count: one, and perhaps a speculative copy.
    pub(super) copies: [Option<TaskId>; 2],
    pub(super) was_speculated: bool,
    pub(super) failures: u32,
    pub(super) user_failures: u32,
    /// How often work on it was lost through no fault of its own.
    pub(super) setbacks: u32,
    pub(super) failed_on: Vec<Avoid>,
}

/// A task, from its launch until it reports or its executor is lost.
pub(super) struct RunningTask {
    pub(super) info: TaskInfo,
    pub(super) index: usize,
    pub(super) cancelled: Arc<AtomicBool>,
    /// Once it is killed, the job that waits for it to end. Its stage may be gone.
    pub(super) killed_for: Option<JobId>,
    pub(super) reach: Arc<[RddId]>,
}

impl Stage {
    pub(super) fn new(
        rdd: Arc<Lineage>,
        shuffle: Option<Arc<ShuffleDependency>>,
        job: JobId,
        partitions: usize,
        mut attempts: Attempts,
    ) -> Self {
        attempts.tasks.resize(partitions, 0);
        Self {
            rdd,
            shuffle,
            job,
            waiting_for: BTreeSet::new(),
            children: BTreeSet::new(),
            required: BTreeSet::new(),
            attempt: None,
            attempts,
            fetch_failures: Vec::new(),
            partitions: vec![Partition::default(); partitions],
        }
    }

    /// Whether no attempt has started since this one.
    pub(super) fn is_latest(&self, attempt: StageAttempt) -> bool {
        attempt.attempt + 1 == self.attempts.stage
    }
}

impl Partition {
    pub(super) fn is_running(&self) -> bool {
        self.copies.iter().any(Option::is_some)
    }

    pub(super) fn add_copy(&mut self, task: TaskId) {
        *self.copies.iter_mut().find(|copy| copy.is_none()).expect("a partition is speculated only once") = Some(task);
    }

    pub(super) fn remove_copy(&mut self, task: TaskId) {
        self.copies = self.copies.map(|copy| copy.filter(|&copy| copy != task));
    }
}
