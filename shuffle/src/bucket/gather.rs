//! Collecting one reducer's blocks.
//!
//! A wide shuffle has millions of blocks of a few records each. Listing, sending and opening one costs more than
//! copying it, so neighbours that are small and in memory are joined.

use std::{mem, sync::Arc};

use super::index::Entry;
use crate::{
    error::OutputId,
    memory::{MemoryBudget, Purpose},
    storage::{Block, BlockHeader, Store},
};

const MOST_SMALL_BYTES: u64 = 512;

/// Blocks in the order that they were added.
pub(super) struct Gathered<'a> {
    /// What pays for the copies. Without it, nothing is joined.
    budget: Option<&'a Arc<MemoryBudget>>,
    blocks: Vec<Block>,
    joined: Vec<u8>,
    joined_header: BlockHeader,
    joined_origin: Option<OutputId>,
}

impl<'a> Gathered<'a> {
    pub(super) fn new(budget: Option<&'a Arc<MemoryBudget>>) -> Self {
        Self { budget, blocks: Vec::new(), joined: Vec::new(), joined_header: <_>::default(), joined_origin: None }
    }

    /// Adds the block that `entry` describes, in a run that begins at `start` of `store`.
    #[inline]
    pub(super) fn add(&mut self, store: &Arc<Store>, start: u64, entry: Entry, origin: Option<OutputId>) {
        let (offset, Entry { header, checksum, .. }) = (start + entry.offset, entry);
        let is_small = header.len <= MOST_SMALL_BYTES && header.slice_bits == 0 && self.budget.is_some();
        let Some(bytes) = store.in_memory().filter(|_| is_small) else {
            self.end_joined();
            return self.blocks.push(Block { store: store.clone(), offset, header, checksum, origin });
        };
        if header.form != self.joined_header.form {
            self.end_joined();
        }
        let BlockHeader { len, records, .. } = self.joined_header;
        self.joined_header = BlockHeader { len: len + header.len, records: records + header.records, ..header };
        self.joined_origin = origin;
        self.joined.extend_from_slice(&bytes[offset as usize..][..header.len as usize]);
    }

    /// Keeps what has been added apart from what comes next.
    pub(super) fn end_joined(&mut self) {
        let Some(budget) = self.budget.filter(|_| self.joined_header.records > 0) else { return };
        // This is one reducer's share of blocks that the budget had room for.
        let mut memory = budget.reservation(Purpose::Blocks);
        memory.set(self.joined.capacity());
        let (bytes, header) = (mem::take(&mut self.joined), mem::take(&mut self.joined_header));
        self.blocks.push(Block::in_memory(bytes, memory, header, self.joined_origin));
    }

    pub(super) fn finish(mut self) -> Vec<Block> {
        self.end_joined();
        self.blocks
    }
}
