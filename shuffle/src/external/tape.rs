//! Keeping records in the order that they came.

use crate::{
    codec::{Record, heap_size},
    error::{Error, Result},
    memory::Reservation,
    storage::{Block, BlockEncoder, BlockFile, EncodedBlock},
    workspace::Workspace,
};

/// Spills records to a file of their own.
pub(super) struct Spool<'a, T> {
    space: &'a Workspace,
    encoder: BlockEncoder<T>,
    file: BlockFile,
    blocks: Vec<Block>,
}

impl<'a, T: Record> Spool<'a, T> {
    pub(super) fn new(space: &'a Workspace) -> Self {
        Self { space, encoder: <_>::default(), file: BlockFile::new(space.scratch(), "spill"), blocks: Vec::new() }
    }

    #[inline]
    pub(super) fn push(&mut self, record: &T) -> Result<()> {
        self.encoder.push(record)?.map_or(Ok(()), |block| self.write(&block))
    }

    fn write(&mut self, block: &EncodedBlock) -> Result<()> {
        self.space.check_cancelled()?;
        self.space.count_spill(block.header().records, block.header().len);
        self.blocks.push(self.file.append(block)?);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Vec<Block>> {
        self.encoder.finish().map_or(Ok(()), |block| self.write(&block))?;
        Ok(self.blocks)
    }
}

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
        Ok(Self { head, tail: tail.map(Spool::finish).transpose()?.unwrap_or_default(), _memory: memory })
    }

    /// Visits the records in order.
    #[inline]
    pub fn replay<E: From<Error>>(&self, mut visit: impl FnMut(&T) -> Result<(), E>) -> Result<(), E> {
        self.head.iter().try_for_each(&mut visit)?;
        self.tail.first().map_or(Ok(()), Block::check_file)?;
        self.tail.iter().try_for_each(|block| block.for_each(|record| visit(&record)))
    }
}
