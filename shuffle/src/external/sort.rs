//! Sorting any number of records: sorted runs go to disk, and are merged a bounded number at a time.

use std::{cmp::Ordering, collections::VecDeque};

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
    spool: Spool<'a, T>,
    runs: VecDeque<Vec<Block>>,
}

impl<'a, T: Record, F: Fn(&T, &T) -> Ordering> ExternalSorter<'a, T, F> {
    /// A sorter that holds nothing yet.
    pub fn new(space: &'a Workspace, compare: F) -> Self {
        let (records, runs) = Default::default();
        let (memory, spool) = (space.work_memory(), Spool::new(space));
        Self { space, compare, records, size: 0, largest_record: 1, memory, spool, runs }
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
        self.records.drain(..).try_for_each(|record| self.spool.push(&record))?;
        self.runs.push_back(self.spool.finish()?);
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
            let oldest = self.runs.drain(..fan_in.min(self.runs.len() - fan_in + 1));
            merge(oldest, &self.compare, |record| self.spool.push(&record))?;
            self.runs.push_back(self.spool.finish()?);
        }
        merge(self.runs.drain(..), &self.compare, emit)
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
}

/// Merges sorted runs. Unlike itertools' `kmerge`, it is rid of a record before it reads the next, which matters when
/// each is a good part of the budget.
fn merge<T: Record, E: From<Error>>(
    runs: impl Iterator<Item = Vec<Block>>,
    compare: &impl Fn(&T, &T) -> Ordering,
    mut emit: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let mut cursors: Vec<_> = runs.map(Cursor::new).collect();
    let count = cursors.len();
    // The first record of each run, with the run's number. The least is last.
    let mut heads: Vec<(T, usize)> = Vec::new();
    let mut advance = |run: usize, heads: &mut Vec<_>| -> Result<()> {
        if let Some(record) = cursors[run].next()? {
            heads.insert(heads.partition_point(|(head, _)| compare(head, &record).is_ge()), (record, run));
        }
        Ok(())
    };
    (0..count).try_for_each(|run| advance(run, &mut heads))?;
    while let Some((record, run)) = heads.pop() {
        emit(record)?;
        advance(run, &mut heads)?;
    }
    Ok(())
}
