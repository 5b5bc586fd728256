//! Making blocks one after another: for sorted runs, cached partitions and fetched buckets.

use std::{io::Read, mem, sync::Arc};

use super::{
    block::{Block, BlockHeader},
    scratch::Scratch,
    store::StoreFile,
};
use crate::{
    codec::{Encoder, Record},
    error::{Error, OutputId, Result},
    memory::{MemoryBudget, Purpose, Reservation},
};

/// Small enough to stay in the CPU's cache between its checksum and its copy.
const BLOCK_BYTES: usize = 256 << 10;

/// Gathers records into blocks.
pub struct BlockEncoder<T> {
    encoder: Encoder<T>,
    bytes: Vec<u8>,
    records: u64,
}

impl<T> Default for BlockEncoder<T> {
    fn default() -> Self {
        Self { encoder: Encoder::default(), bytes: Vec::new(), records: 0 }
    }
}

impl<T: Record> BlockEncoder<T> {
    /// Adds a record, and returns the block if that filled it.
    #[inline]
    pub fn push(&mut self, record: &T) -> Result<Option<EncodedBlock>> {
        self.encoder.encode(record, &mut self.bytes)?;
        self.records += 1;
        if self.bytes.len() < BLOCK_BYTES {
            return Ok(None);
        }
        let block = self.finish();
        self.bytes.reserve(BLOCK_BYTES + BLOCK_BYTES / 8);
        Ok(block)
    }

    /// The last block, if any records are left over.
    pub fn finish(&mut self) -> Option<EncodedBlock> {
        let (bytes, records) = (mem::take(&mut self.bytes), mem::take(&mut self.records));
        let header = BlockHeader { len: bytes.len() as u64, records, ..<_>::default() };
        (records > 0).then_some(EncodedBlock { header, bytes })
    }
}

/// A block that has no home yet.
pub struct EncodedBlock {
    header: BlockHeader,
    bytes: Vec<u8>,
}

impl EncodedBlock {
    /// Its size and count.
    pub fn header(&self) -> BlockHeader {
        self.header
    }

    /// Keeps it in memory, which `memory` pays for.
    pub fn keep(mut self, memory: Reservation) -> Block {
        self.bytes.shrink_to_fit();
        Block::in_memory(self.bytes, memory, self.header, None)
    }
}

/// A scratch file of blocks, made when the first is appended and removed when the last is dropped.
pub struct BlockFile {
    scratch: Arc<Scratch>,
    label: &'static str,
    file: Option<StoreFile>,
}

impl BlockFile {
    /// A file whose name will start with `label`.
    pub fn new(scratch: &Arc<Scratch>, label: &'static str) -> Self {
        Self { scratch: scratch.clone(), label, file: None }
    }

    /// Writes a new block.
    pub fn append(&mut self, block: &EncodedBlock) -> Result<Block> {
        self.write(block.header, &block.bytes)
    }

    /// Writes a copy of a block that is kept elsewhere.
    pub fn copy(&mut self, block: &Block) -> Result<Block> {
        self.write(block.header, &block.bytes()?)
    }

    fn write(&mut self, header: BlockHeader, bytes: &[u8]) -> Result<Block> {
        let (file, checksum) = (self.file()?, crc32fast::hash(bytes));
        Ok(Block { offset: file.append(bytes)?, store: file.store().clone(), header, checksum, origin: None })
    }

    pub(crate) fn file(&mut self) -> Result<&mut StoreFile> {
        let file = self.file.take().map_or_else(|| StoreFile::create(&self.scratch, self.label), Ok)?;
        Ok(self.file.insert(file))
    }
}

/// Stores blocks as they arrive from another process: in memory while the budget allows, and then on disk.
pub struct BlockReceiver {
    budget: Arc<MemoryBudget>,
    overflow: BlockFile,
    buffer: Vec<u8>,
}

impl BlockReceiver {
    /// A receiver that draws on this budget and these folders.
    pub fn new(budget: &Arc<MemoryBudget>, scratch: &Arc<Scratch>) -> Self {
        Self { budget: budget.clone(), overflow: BlockFile::new(scratch, "fetched"), buffer: Vec::new() }
    }

    /// Reads the bytes of one block.
    pub fn add(&mut self, origin: Option<OutputId>, header: BlockHeader, mut source: impl Read) -> Result<Block> {
        let lost = |cause: std::io::Error| Error::Lost { output: origin, reason: cause.to_string() };
        let len = header.len as usize;
        if let Some(memory) = self.budget.try_reserve(Purpose::Blocks, len) {
            let mut bytes = vec![0; len];
            source.read_exact(&mut bytes).map_err(lost)?;
            return Ok(Block::in_memory(bytes, memory, header, origin));
        }
        let file = self.overflow.file()?;
        let (offset, mut checksum) = (file.append(&[])?, crc32fast::Hasher::new());
        for start in (0..len).step_by(BLOCK_BYTES) {
            self.buffer.resize(BLOCK_BYTES.min(len - start), 0);
            source.read_exact(&mut self.buffer).map_err(lost)?;
            checksum.update(&self.buffer);
            file.append(&self.buffer)?;
        }
        Ok(Block { store: file.store().clone(), offset, header, checksum: checksum.finalize(), origin })
    }
}
