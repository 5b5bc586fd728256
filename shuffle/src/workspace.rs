//! What one task works with.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use crate::{
    error::{Error, Result},
    memory::{MemoryBudget, Purpose, Reservation},
    storage::Scratch,
};

/// One task's access to the process's memory and scratch folders, with its cancellation flag and spill count.
#[derive(Clone, Debug)]
pub struct Workspace {
    budget: Arc<MemoryBudget>,
    scratch: Arc<Scratch>,
    cancel: Arc<AtomicBool>,
    spilled: Arc<[AtomicU64; 2]>,
}

/// What was written to disk for lack of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spilled {
    /// How many records.
    pub records: u64,
    /// How many bytes.
    pub bytes: u64,
}

impl Workspace {
    /// A workspace whose long loops stop with [`Error::Cancelled`] once `cancel` is set.
    pub fn new(budget: Arc<MemoryBudget>, scratch: Arc<Scratch>, cancel: Arc<AtomicBool>) -> Self {
        Self { budget, scratch, cancel, spilled: Arc::default() }
    }

    /// A workspace with a budget of its own and the default scratch folder, for using this crate alone.
    pub fn with_budget(bytes: u64) -> Result<Self> {
        Ok(Self::new(MemoryBudget::new(bytes, 1), Scratch::new(&[])?, Arc::default()))
    }

    /// The process's budget.
    pub fn budget(&self) -> &Arc<MemoryBudget> {
        &self.budget
    }

    /// The process's scratch folders.
    pub fn scratch(&self) -> &Arc<Scratch> {
        &self.scratch
    }

    /// The flag that stops the task.
    pub fn cancel_flag(&self) -> &AtomicBool {
        &self.cancel
    }

    /// Fails if the task has been cancelled.
    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancel.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// What the task has spilled so far.
    pub fn spilled(&self) -> Spilled {
        Spilled { records: self.spilled[0].load(Relaxed), bytes: self.spilled[1].load(Relaxed) }
    }

    /// Adds to what the task has spilled.
    pub fn count_spill(&self, records: u64, bytes: u64) {
        self.spilled[0].fetch_add(records, Relaxed);
        self.spilled[1].fetch_add(bytes, Relaxed);
    }

    pub(crate) fn work_memory(&self) -> Reservation {
        self.budget.reservation(Purpose::Work)
    }
}
