//! Spilling records in the order that they come.

use crate::{
    codec::Record,
    error::Result,
    storage::{Block, BlockEncoder, BlockFile, EncodedBlock},
    workspace::Workspace,
};

/// Spills records to a file of their own, and then perhaps more to another.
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

    /// Ends the file. The encoder stays, since a new one would read a record back again, which may be a large one.
    pub(super) fn finish(&mut self) -> Result<Vec<Block>> {
        self.encoder.finish().map_or(Ok(()), |block| self.write(&block))?;
        self.file = BlockFile::new(self.space.scratch(), "spill");
        Ok(std::mem::take(&mut self.blocks))
    }
}
