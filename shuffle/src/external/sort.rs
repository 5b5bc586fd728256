//! Sorting any number of records: sorted runs go to disk, and are merged a bounded number at a time.

use std::{cmp::Ordering, collections::VecDeque};

use itertools::Itertools;

use super::spool::Spool;
use crate::{
    batch::Batch,
    codec::{Record, heap_size},
    error::{Error, Result},
    memory::{Purpose, Reservation},
    storage::{Block, Cursor},
    workspace::Workspace,
};

const MOST_RUNS_PER_MERGE: usize = 64;

/// Sorts records within the memory budget. The sort is not stable.
///
/// ```
/// use firesteel_shuffle::{Error, ExternalSorter, Workspace};
///
/// let space = Workspace::with_budget(4 << 10)?;
/// let mut sorter = ExternalSorter::new(&space, u32::cmp);
/// (0..10_000).rev().try_for_each(|n| sorter.insert(n))?;
///
/// let mut sorted = Vec::new();
/// sorter.drain(|n| Ok::<_, Error>(sorted.push(n)))?;
/// assert!(sorted.into_iter().eq(0..10_000));
/// # Ok::<_, Error>(())
/// ```
pub struct ExternalSorter<'a, T, F> {
    space: &'a Workspace,
    compare: F,
    records: Vec<T>,
    size: usize,
    largest_record: usize,
    memory: Reservation,
    runs: VecDeque<Vec<Block>>,
}

impl<'a, T: Record, F: Fn(&T, &T) -> Ordering> ExternalSorter<'a, T, F> {
    /// A sorter that holds nothing yet.
    pub fn new(space: &'a Workspace, compare: F) -> Self {
        let (records, runs) = Default::default();
        Self { space, compare, records, size: 0, largest_record: 1, memory: space.work_memory(), runs }
    }

    /// Adds a record.
    #[inline]
    pub fn insert(&mut self, record: T) -> Result<()> {
        // While the vector doubles, its records are there twice.
        let size = 2 * size_of::<T>() + heap_size(&record);
        self.largest_record = self.largest_record.max(size);
        self.size += size;
        self.records.push(record);
        if self.memory.try_hold_ahead(self.size) { Ok(()) } else { self.spill() }
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        self.records.sort_unstable_by(&self.compare);
        let mut run = Spool::new(self.space);
        self.records.drain(..).try_for_each(|record| run.push(&record))?;
        self.runs.push_back(run.finish()?);
        self.size = 0;
        Ok(())
    }

    /// Hands over the records in order, and leaves the sorter ready for more.
    pub fn drain<E: From<Error>>(&mut self, emit: impl FnMut(T) -> Result<(), E>) -> Result<(), E> {
        if self.runs.is_empty() {
            self.records.sort_unstable_by(&self.compare);
            self.size = 0;
            return self.records.drain(..).try_for_each(emit);
        }
        self.spill()?;
        // A merge holds one record of each run.
        let fan_in = (self.space.budget().ceiling(Purpose::Work) / self.largest_record).clamp(2, MOST_RUNS_PER_MERGE);
        self.records = Vec::new();
        self.memory.set(fan_in.min(self.runs.len()) * self.largest_record);
        while self.runs.len() > fan_in {
            let mut merged = Spool::new(self.space);
            self.merge(fan_in.min(self.runs.len() - fan_in + 1), |record| merged.push(&record))?;
            self.runs.push_back(merged.finish()?);
        }
        self.merge(self.runs.len(), emit)
    }

    /// Like [`drain`](Self::drain), a few kilobytes at a time, for a visitor that takes them all.
    pub fn drain_batches<E: From<Error>>(
        &mut self,
        visit: &mut dyn FnMut(&mut Vec<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut batch = Batch::default();
        self.drain(|record| batch.push(record, visit))?;
        batch.hand_to(visit)
    }

    /// Merges the `count` oldest runs.
    fn merge<E: From<Error>>(&mut self, count: usize, mut emit: impl FnMut(T) -> Result<(), E>) -> Result<(), E> {
        let runs = self.runs.drain(..count).map(|blocks| {
            let mut cursor = Cursor::new(blocks);
            // The box keeps the merge's heap entries small.
            std::iter::from_fn(move || cursor.next().map_err(Box::new).transpose())
        });
        let is_before = |a: &Result<T, _>, b: &Result<T, _>| match (a, b) {
            (Ok(a), Ok(b)) => (self.compare)(a, b).is_lt(),
            _ => a.is_err(),
        };
        runs.kmerge_by(is_before).try_for_each(|record| emit(record.map_err(|error| *error)?))
    }
}
