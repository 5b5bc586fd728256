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

/// A block that has been looked up, and does not yet hold on to its store.
pub(super) struct Found<'a> {
    pub store: &'a Arc<Store>,
    pub run_start: u64,
    pub entry: Entry,
    pub origin: Option<OutputId>,
}

impl Found<'_> {
    pub(super) fn into_block(self) -> Block {
        let Entry { offset, header, checksum, .. } = self.entry;
        Block { store: self.store.clone(), offset: self.run_start + offset, header, checksum, origin: self.origin }
    }
}

/// Blocks in the order that they were added.
pub(super) struct Gathered<'a> {
    budget: &'a Arc<MemoryBudget>,
    blocks: Vec<Block>,
    joined: Vec<u8>,
    joined_header: BlockHeader,
    joined_origin: Option<OutputId>,
}

impl<'a> Gathered<'a> {
    pub(super) fn new(budget: &'a Arc<MemoryBudget>) -> Self {
        Self { budget, blocks: Vec::new(), joined: Vec::new(), joined_header: <_>::default(), joined_origin: None }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, found: Found, may_join: bool) {
        let (offset, header) = (found.run_start + found.entry.offset, found.entry.header);
        let is_small = header.len <= MOST_SMALL_BYTES && header.slice_bits == 0;
        let Some(bytes) = found.store.in_memory().filter(|_| is_small && may_join) else {
            self.end_joined();
            return self.blocks.push(found.into_block());
        };
        if header.form != self.joined_header.form {
            self.end_joined();
        }
        let BlockHeader { len, records, .. } = self.joined_header;
        self.joined_header = BlockHeader { len: len + header.len, records: records + header.records, ..header };
        self.joined_origin = found.origin;
        self.joined.extend_from_slice(&bytes[offset as usize..][..header.len as usize]);
    }

    fn end_joined(&mut self) {
        if self.joined_header.records == 0 {
            return;
        }
        // This is one reducer's share of blocks that the budget had room for.
        let mut memory = self.budget.reservation(Purpose::Blocks);
        memory.set(self.joined.capacity());
        let (bytes, header) = (mem::take(&mut self.joined), mem::take(&mut self.joined_header));
        self.blocks.push(Block::in_memory(bytes, memory, header, self.joined_origin));
    }

    pub(super) fn finish(mut self) -> Vec<Block> {
        self.end_joined();
        self.blocks
    }
}
