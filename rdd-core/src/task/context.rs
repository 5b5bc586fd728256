//! What an operator knows of the task that it runs in.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use firesteel_shuffle::{Block, Workspace};

use super::{
    env::TaskEnv,
    frame::Frame,
    report::{AccumulatorUpdate, TaskInput, TaskMetrics, UpdateOrigin, Volume},
};
use crate::{
    cache::CacheChange,
    call_site::CallSite,
    failure::{Flow, Stop, TaskFailure},
    ids::{ShuffleId, TaskId},
};

/// A task, as one of its RDDs sees it. Each passes it on to its parents, perhaps asking more of them.
#[derive(Clone)]
pub struct TaskContext {
    pub(crate) state: Rc<TaskState>,
    latch: Rc<Latch>,
    site: Arc<CallSite>,
    partition: usize,
    /// How many RDDs lie between this one and the start of the current stack.
    pub(crate) depth: usize,
    pub(crate) needs_repeatable_order: bool,
    pub(crate) is_lazy: bool,
}

/// What all of a task's RDDs share.
pub(crate) struct TaskState {
    pub(crate) env: Arc<TaskEnv>,
    pub(super) input: TaskInput,
    pub(super) space: Workspace,
    pub(super) result_meter: ResultMeter,
    pub(crate) metrics: RefCell<TaskMetrics>,
    pub(crate) cache_changes: RefCell<Vec<CacheChange>>,
    pub(crate) updates: RefCell<Vec<AccumulatorUpdate>>,
    /// Those made for partitions that are now cached. They count even if the task fails, as no retry will make them.
    pub(crate) cached_updates: RefCell<Vec<AccumulatorUpdate>>,
    /// Whether records have come in an order that another attempt might not repeat.
    pub(crate) has_met_loose_order: Cell<bool>,
}

/// Keeps the first failure, so that code which ignores one cannot make it look like the end of the data.
#[derive(Default)]
struct Latch {
    failure: RefCell<Option<TaskFailure>>,
    /// Set once an iterator has ended early, after which anything emitted may rest on part of the data.
    is_halted: Cell<bool>,
}

/// This task's part of the results that one job is building in this process.
pub(super) struct ResultMeter {
    pub(super) limit: u64,
    pub(super) whole_job: Arc<AtomicU64>,
    pub(super) own: Cell<u64>,
}

impl Drop for ResultMeter {
    fn drop(&mut self) {
        self.whole_job.fetch_sub(self.own.get(), Relaxed);
    }
}

impl TaskContext {
    pub(super) fn new(state: Rc<TaskState>, site: Arc<CallSite>) -> Self {
        let (partition, latch) = (state.input.partition, Rc::default());
        Self { state, latch, site, partition, depth: 0, needs_repeatable_order: false, is_lazy: false }
    }

    /// The index of the partition being computed.
    pub fn partition(&self) -> usize {
        self.partition
    }

    /// The id of this attempt, which no other in the context has.
    pub fn id(&self) -> TaskId {
        self.state.input.id
    }

    /// How many attempts at this task came before.
    pub fn attempt(&self) -> u32 {
        self.state.input.attempt
    }

    /// Whether the task's work is no longer wanted: it was cancelled, or its input has failed.
    ///
    /// A long loop should look now and then. So should a closure that is about to commit what it read from
    /// [`Records`](crate::Records), since those end early in both cases.
    #[inline]
    pub fn is_interrupted(&self) -> bool {
        self.latch.is_halted.get() || self.state.space.cancel_flag().load(Relaxed)
    }

    /// [`is_interrupted`](Self::is_interrupted), for use with `?`.
    #[inline]
    pub fn check(&self) -> Flow {
        if self.latch.is_halted.get() {
            self.latched()?;
        }
        Ok(self.state.space.check_cancelled()?)
    }

    /// Fails the task with an error of the user's, naming the operation that it came from.
    #[cold]
    pub fn fail(&self, error: impl Into<anyhow::Error>) -> Stop {
        TaskFailure::User(format!("{}: {:#}", self.site, error.into())).into()
    }

    /// Fails the task for a reason that another attempt would meet too.
    #[cold]
    pub fn fail_for_good(&self, reason: impl std::fmt::Display) -> Stop {
        TaskFailure::Fatal(format!("{}: {reason}", self.site)).into()
    }

    /// The task's memory budget and scratch folders.
    pub fn workspace(&self) -> &Workspace {
        &self.state.space
    }

    /// Counts what the task has read from files.
    pub fn count_input(&self, volume: Volume) {
        self.state.metrics.borrow_mut().input += volume;
    }

    /// Counts what the task has saved.
    pub fn count_output(&self, volume: Volume) {
        self.state.metrics.borrow_mut().output += volume;
    }

    /// A context in which parents give their records in the same order on every attempt.
    ///
    /// Whatever depends on the positions of records reads its parents with this. It costs a sort after each shuffle.
    pub fn in_repeatable_order(&self) -> Self {
        Self { needs_repeatable_order: true, ..self.clone() }
    }

    /// A context in which parents compute no record before it is asked for. It is for readers that stop early.
    pub fn lazily(&self) -> Self {
        Self { is_lazy: true, ..self.clone() }
    }

    /// A context for an operator that reads all of its input, in any order, before it emits anything.
    pub(crate) fn in_bulk(&self) -> Self {
        Self { needs_repeatable_order: false, is_lazy: false, ..self.clone() }
    }

    /// Counts memory that the task's result is taking, and fails once the job's running tasks have passed the limit.
    pub(crate) fn count_result(&self, bytes: usize) -> Flow {
        let ResultMeter { limit, whole_job, own } = &self.state.result_meter;
        own.set(own.get() + bytes as u64);
        let is_within = whole_job.fetch_add(bytes as u64, Relaxed) + bytes as u64 <= *limit;
        if is_within { Ok(()) } else { Err(TaskFailure::ResultTooLarge.into()) }
    }

    pub(crate) fn for_parent(&self, partition: usize, site: &Arc<CallSite>) -> Self {
        Self { partition, site: site.clone(), depth: self.depth + 1, ..self.clone() }
    }

    /// A context for computing ahead of a reader, on another stack. Its failures count only if the reader gets there.
    pub(crate) fn ahead_of_reader(&self) -> Self {
        Self { latch: Rc::default(), depth: 0, ..self.clone() }
    }

    /// Remembers the flow's failure if it is the first. A flow that claims success after one gets that failure.
    pub(crate) fn latch(&self, flow: Flow) -> Flow {
        if let Some(failure) = flow.as_ref().err().and_then(Stop::failure) {
            self.latch.failure.borrow_mut().get_or_insert_with(|| failure.clone());
        }
        self.latched().and(flow)
    }

    pub(crate) fn halt(&self, stop: Stop) {
        self.latch.is_halted.set(self.latch(stop.ignore_enough()).is_err());
    }

    #[cold]
    fn latched(&self) -> Flow {
        self.latch.failure.borrow().clone().map_or(Ok(()), |failure| Err(failure.into()))
    }

    pub(crate) fn close_frame(&self, frame: Option<Frame>, origin: UpdateOrigin, is_complete: bool) {
        let updates = frame.unwrap_or_default().into_updates(origin, self.partition, is_complete);
        self.state.updates.borrow_mut().extend(updates);
    }

    /// This partition's bucket from every map output of a shuffle.
    pub(crate) fn fetch(&self, shuffle: ShuffleId) -> Result<Vec<Block>, Stop> {
        let outputs = self.state.input.shuffles.get(&shuffle).ok_or(TaskFailure::ShuffleMissing(shuffle))?;
        let blocks = self.state.env.fetch(outputs, self.partition, self.workspace())?;
        let read = &mut self.state.metrics.borrow_mut().shuffle_read;
        blocks
            .iter()
            .map(Block::header)
            .for_each(|header| *read += Volume { records: header.records, bytes: header.len });
        Ok(blocks)
    }
}
