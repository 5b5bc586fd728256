//! A few records at a time, however large each is.

use serde::Serialize;

use crate::codec::memory_size;

/// How much memory a batch of records takes: a part of the CPU's first cache.
pub const BATCH_BYTES: usize = 8 << 10;

/// Records that wait until there are enough to be worth a call.
pub struct Batch<T> {
    records: Vec<T>,
    bytes: usize,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { records: Vec::new(), bytes: 0 }
    }
}

impl<T: Serialize> Batch<T> {
    /// How many records are waiting.
    #[inline]
    pub fn waiting(&self) -> usize {
        self.records.len()
    }

    /// Adds a record, and hands over the batch if that fills it.
    #[inline(always)]
    pub fn push<E>(&mut self, record: T, visit: &mut dyn FnMut(&mut Vec<T>) -> Result<(), E>) -> Result<(), E> {
        self.bytes += memory_size(&record).max(1);
        self.records.push(record);
        if self.bytes < BATCH_BYTES { Ok(()) } else { self.hand_to(visit) }
    }

    /// Hands over the records, if there are any, and starts afresh.
    pub fn hand_to<E>(&mut self, visit: &mut dyn FnMut(&mut Vec<T>) -> Result<(), E>) -> Result<(), E> {
        let outcome = if self.records.is_empty() { Ok(()) } else { visit(&mut self.records) };
        self.records.clear();
        self.bytes = 0;
        outcome
    }
}
