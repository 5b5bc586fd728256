//! Sharing out the budget.
//!
//! Nobody is made to give memory back. Instead each use has a ceiling that leaves room for the others, and each
//! operator has a small floor that lets it make progress. The one wait is for the overdraft, whose holder waits for
//! nobody, so there is no deadlock.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use memmap2::MmapMut;
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};

/// What memory is reserved for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// One operator's table or buffer. Each may have half of its task's share, since a task usually runs two.
    Work,
    /// Cached partitions, which together may have half of the budget.
    Cache,
    /// Map outputs and fetched blocks that stay off the disk, which together may have a fifth.
    Blocks,
}

/// How much memory a process's tasks and caches may hold, and how much they do.
#[derive(Debug)]
pub struct MemoryBudget {
    limit: usize,
    slots: usize,
    used: AtomicUsize,
    cache: AtomicUsize,
    blocks: AtomicUsize,
    /// Counted as blocks, but given up as soon as anyone is short.
    spare_pages: Mutex<Vec<MmapMut>>,
    overdraft: ReentrantMutex<()>,
}

/// One thread's turn to gather a key that is too large for its share, while the budget is short.
pub(crate) type Overdraft<'a> = ReentrantMutexGuard<'a, ()>;

impl MemoryBudget {
    /// A budget of `limit` bytes for `slots` tasks at a time.
    pub fn new(limit: u64, slots: usize) -> Arc<Self> {
        let (limit, slots) = (usize::try_from(limit).unwrap_or(usize::MAX), slots.max(1));
        Arc::new(Self {
            limit,
            slots,
            used: 0.into(),
            cache: 0.into(),
            blocks: 0.into(),
            spare_pages: Mutex::default(),
            overdraft: ReentrantMutex::default(),
        })
    }

    /// The budget, in bytes.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// How many bytes are reserved.
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// The most that one reservation may hold.
    pub fn ceiling(&self, purpose: Purpose) -> usize {
        match purpose {
            Purpose::Work => self.limit / (2 * self.slots),
            Purpose::Cache => self.limit / 2,
            Purpose::Blocks => self.limit / 5,
        }
    }

    /// What an operator gets even when the budget is spent.
    pub(crate) fn floor(&self) -> usize {
        (self.ceiling(Purpose::Work) / 8).min(1 << 20)
    }

    /// The most that one key's values may take. They cannot spill, so they may pass an operator's ceiling.
    pub fn value_limit(&self) -> usize {
        (self.limit / 2).max(32 << 20)
    }

    /// Whether a key of this size may grow further only with the overdraft.
    pub(crate) fn needs_overdraft(&self, bytes: usize) -> bool {
        bytes > self.ceiling(Purpose::Work).max(1 << 20) && self.used() > self.limit / 2
    }

    /// Gives up after a moment, so that the caller can see whether it has been cancelled or no longer needs it.
    pub(crate) fn wait_for_overdraft(&self) -> Option<Overdraft<'_>> {
        self.overdraft.try_lock_for(std::time::Duration::from_millis(20))
    }

    /// A reservation that holds nothing yet.
    pub fn reservation(self: &Arc<Self>, purpose: Purpose) -> Reservation {
        Reservation { budget: self.clone(), purpose, bytes: 0 }
    }

    /// A reservation of `bytes`, if there is room.
    pub fn try_reserve(self: &Arc<Self>, purpose: Purpose, bytes: usize) -> Option<Reservation> {
        let mut reservation = self.reservation(purpose);
        reservation.try_hold(bytes).then_some(reservation)
    }

    /// Keeps the pages of a dropped block for the next, since fresh ones cost more to fault in than to fill.
    pub(crate) fn keep_spare(pages: MmapMut, mut memory: Reservation) {
        debug_assert_eq!((memory.purpose, memory.bytes), (Purpose::Blocks, pages.len()));
        memory.bytes = 0;
        memory.budget.spare_pages.lock().push(pages);
    }

    /// Spare pages that hold `len` bytes without much waste.
    pub(crate) fn take_spare(self: &Arc<Self>, len: usize) -> Option<(MmapMut, Reservation)> {
        let mut spares = self.spare_pages.lock();
        let fitting = spares.iter().enumerate().filter(|(_, pages)| (len..=len + len / 2).contains(&pages.len()));
        let (best, _) = fitting.min_by_key(|(_, pages)| pages.len())?;
        let pages = spares.swap_remove(best);
        let memory = Reservation { budget: self.clone(), purpose: Purpose::Blocks, bytes: pages.len() };
        Some((pages, memory))
    }

    fn free_a_spare(self: &Arc<Self>) -> bool {
        let spare = self.spare_pages.lock().pop();
        spare.map(|pages| Reservation { budget: self.clone(), purpose: Purpose::Blocks, bytes: pages.len() }).is_some()
    }

    fn pool(&self, purpose: Purpose) -> Option<&AtomicUsize> {
        match purpose {
            Purpose::Work => None,
            Purpose::Cache => Some(&self.cache),
            Purpose::Blocks => Some(&self.blocks),
        }
    }
}

/// Some of a budget's bytes, given back on drop.
#[derive(Debug)]
pub struct Reservation {
    budget: Arc<MemoryBudget>,
    purpose: Purpose,
    bytes: usize,
}

impl Reservation {
    /// How many bytes it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Makes sure that it holds at least `bytes`. A refusal changes nothing, and means that the holder should spill.
    #[inline]
    pub fn try_hold(&mut self, bytes: usize) -> bool {
        bytes <= self.bytes || self.try_grow(bytes)
    }

    /// Like [`try_hold`](Self::try_hold), for a holder that grows record by record: it asks for some more than it
    /// needs, so that tasks seldom touch the shared counters.
    #[inline]
    pub(crate) fn try_hold_ahead(&mut self, bytes: usize) -> bool {
        bytes <= self.bytes || self.try_grow(bytes + bytes / 16)
    }

    fn try_grow(&mut self, bytes: usize) -> bool {
        // Even a moment's claim could get another task refused.
        if bytes > self.budget.ceiling(self.purpose) {
            return false;
        }
        let before = self.bytes;
        self.set(bytes);
        let budget = &self.budget;
        let is_guaranteed = self.purpose == Purpose::Work && bytes <= budget.floor();
        loop {
            let in_pool = budget.pool(self.purpose).map_or(bytes, |pool| pool.load(Relaxed));
            let is_below_ceiling = in_pool <= budget.ceiling(self.purpose);
            if is_guaranteed || (is_below_ceiling && budget.used() <= budget.limit) {
                return true;
            }
            let would_spares_help = is_below_ceiling || self.purpose == Purpose::Blocks;
            if !(would_spares_help && budget.free_a_spare()) {
                self.set(before);
                return false;
            }
        }
    }

    /// Holds exactly `bytes`, whatever the budget says: to shrink, or to own up to memory that is already in use.
    pub fn set(&mut self, bytes: usize) {
        let change = bytes.wrapping_sub(self.bytes);
        self.budget.used.fetch_add(change, Relaxed);
        if let Some(pool) = self.budget.pool(self.purpose) {
            pool.fetch_add(change, Relaxed);
        }
        self.bytes = bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.set(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_storage_leaves_room_for_work_and_drops_give_all_back() {
        let budget = MemoryBudget::new(1000, 2);
        let cache = budget.try_reserve(Purpose::Cache, 500).unwrap();
        let blocks = budget.try_reserve(Purpose::Blocks, 200).unwrap();
        assert!(budget.try_reserve(Purpose::Cache, 1).is_none() && budget.try_reserve(Purpose::Blocks, 1).is_none());
        assert!(budget.try_reserve(Purpose::Work, 251).is_none());
        let work = [250, 50].map(|bytes| budget.try_reserve(Purpose::Work, bytes).unwrap());
        assert!(budget.try_reserve(Purpose::Work, budget.floor() + 1).is_none());
        assert!(budget.try_reserve(Purpose::Work, budget.floor()).is_some());
        drop((cache, blocks, work));
        assert_eq!(budget.used(), 0);
    }
}
