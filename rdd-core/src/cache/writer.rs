//! Building a cached partition as its records arrive.

use firesteel_shuffle::{
    Block, BlockEncoder, BlockFile, EncodedBlock, Purpose, Reservation, Result, Workspace,
    codec::{memory_size, trimmed},
};

use super::{
    change::CacheChange,
    level::StorageLevel,
    partition::{CachedPartition, Chunks},
    store::CacheStore,
};
use crate::{data::Data, ids::RddId};

const MOST_CHUNK_BYTES: usize = 4 << 20;

pub(crate) struct CacheWriter<'a, T> {
    store: &'a CacheStore,
    space: &'a Workspace,
    rdd: RddId,
    level: StorageLevel,
    pub(crate) changes: Vec<CacheChange>,
    takes_values: bool,
    chunks: Vec<Vec<T>>,
    size: usize,
    memory: Reservation,
    /// Cleared at the first refusal, so that the rest goes to disk in one piece.
    keeps_blocks_in_memory: bool,
    encoder: BlockEncoder<T>,
    file: BlockFile,
    blocks: Vec<Block>,
    /// Set when memory has run out and the level allows no disk.
    pub(crate) is_full: bool,
}

impl<'a, T: Data> CacheWriter<'a, T> {
    pub(crate) fn new(store: &'a CacheStore, space: &'a Workspace, rdd: RddId, level: StorageLevel) -> Self {
        Self {
            store,
            space,
            rdd,
            level,
            changes: Vec::new(),
            takes_values: level.keeps_values(),
            chunks: Vec::new(),
            size: 0,
            memory: space.budget().reservation(Purpose::Cache),
            keeps_blocks_in_memory: level.uses_memory() && !level.keeps_values(),
            encoder: BlockEncoder::default(),
            file: BlockFile::new(space.scratch(), "cache"),
            blocks: Vec::new(),
            is_full: false,
        }
    }

    /// Takes a record, even the one that makes it full.
    #[inline]
    pub(crate) fn push(&mut self, record: T) -> Result<()> {
        if !self.takes_values {
            return self.encoder.push(&record)?.map_or(Ok(()), |block| self.place(block));
        }
        self.size += memory_size(&record);
        if self.size > self.memory.bytes() && !self.reserve() && !self.is_full {
            self.size -= memory_size(&record);
            self.takes_values = false;
            return self.push(record);
        }
        let record = trimmed(record);
        match self.chunks.last_mut().filter(|chunk| chunk.len() < chunk.capacity()) {
            Some(chunk) => chunk.push(record),
            None => self.start_chunk(record),
        }
        Ok(())
    }

    #[cold]
    fn reserve(&mut self) -> bool {
        let ahead = self.size + (self.size / 16).min(1 << 20);
        let is_granted = self.store.make_room(&mut self.memory, ahead, self.rdd, self.space, &mut self.changes);
        self.is_full = !is_granted && !self.level.uses_disk();
        is_granted
    }

    #[cold]
    fn start_chunk(&mut self, first: T) {
        let doubled = self.chunks.last().map_or(16, |chunk| chunk.len().saturating_mul(2));
        let mut chunk = Vec::with_capacity(doubled.min(MOST_CHUNK_BYTES / size_of::<T>().max(1)));
        chunk.push(first);
        self.chunks.push(chunk);
    }

    fn place(&mut self, block: EncodedBlock) -> Result<()> {
        let (header, mut memory) = (block.header(), self.space.budget().reservation(Purpose::Cache));
        self.keeps_blocks_in_memory = self.keeps_blocks_in_memory
            && self.store.make_room(&mut memory, header.len as usize, self.rdd, self.space, &mut self.changes);
        self.is_full = !self.keeps_blocks_in_memory && !self.level.uses_disk();
        if self.keeps_blocks_in_memory || self.is_full {
            self.blocks.push(block.keep(memory));
            return Ok(());
        }
        if self.level.uses_memory() {
            self.space.count_spill(header.records, header.len);
        }
        self.blocks.push(self.file.append(&block)?);
        Ok(())
    }

    /// Everything pushed so far.
    pub(crate) fn finish(&mut self, is_repeatable: bool) -> Result<CachedPartition> {
        self.encoder.finish().map_or(Ok(()), |block| self.place(block))?;
        self.chunks.last_mut().into_iter().for_each(Vec::shrink_to_fit);
        let mut memory = std::mem::replace(&mut self.memory, self.space.budget().reservation(Purpose::Cache));
        memory.set(self.size);
        let values = Some((Box::new(Chunks(std::mem::take(&mut self.chunks))) as _, memory));
        Ok(CachedPartition { values, blocks: std::mem::take(&mut self.blocks), level: self.level, is_repeatable })
    }
}
