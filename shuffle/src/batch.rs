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
    /// Adds a record, and says whether the batch should now be handed on.
    #[inline(always)]
    pub fn fills_with(&mut self, record: T) -> bool {
        self.bytes += memory_size(&record).max(1);
        self.records.push(record);
        self.bytes >= BATCH_BYTES
    }

    /// Hands over the records, if there are any, and starts afresh.
    pub fn hand_to<E>(&mut self, visit: &mut dyn FnMut(&mut Vec<T>) -> Result<(), E>) -> Result<(), E> {
        let outcome = if self.records.is_empty() { Ok(()) } else { visit(&mut self.records) };
        self.records.clear();
        self.bytes = 0;
        outcome
    }
}
