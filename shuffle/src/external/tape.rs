//! Keeping records in the order that they came.

use super::spool::Spool;
use crate::{
    codec::{Record, heap_size},
    error::{Error, Result},
    memory::Reservation,
    storage::Block,
    workspace::Workspace,
};

/// Records that can be read many times: as many as fit in memory, and the rest from a file.
pub struct Tape<T> {
    head: Vec<T>,
    tail: Vec<Block>,
    _memory: Reservation,
}

impl<T: Record> Tape<T> {
    /// Keeps what `produce` hands to the visitor that it is given.
    pub fn record<E: From<Error>>(
        space: &Workspace,
        produce: impl FnOnce(&mut dyn FnMut(T) -> Result<(), E>) -> Result<(), E>,
    ) -> Result<Self, E> {
        let (mut head, mut tail, mut memory, mut size) = (Vec::new(), None, space.work_memory(), 0);
        produce(&mut |record| {
            size += 2 * size_of::<T>() + heap_size(&record);
            if tail.is_none() && memory.try_hold_ahead(size) {
                head.push(record);
                return Ok(());
            }
            Ok(tail.get_or_insert_with(|| Spool::new(space)).push(&record)?)
        })?;
        Ok(Self { head, tail: tail.as_mut().map(Spool::finish).transpose()?.unwrap_or_default(), _memory: memory })
    }

    /// Visits the records in order, many at a time where they are in memory.
    #[inline]
    pub fn replay<E: From<Error>>(&self, mut visit: impl FnMut(&[T]) -> Result<(), E>) -> Result<(), E> {
        visit(&self.head)?;
        self.tail.first().map_or(Ok(()), Block::check_file)?;
        self.tail.iter().try_for_each(|block| block.for_each(|record| visit(&[record])))
    }
}
