//! Encoded records and their count: the unit that is stored and fetched.
//!
//! A block in a file has a checksum. One in memory is as safe as any other value, and TLS guards it on the network.

use std::{
    marker::PhantomData,
    ops::{Deref, Range},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::store::{Bytes, Store};
use crate::{
    codec::{Decoder, Record},
    error::{Error, OutputId, Result},
    memory::Reservation,
    prefetch::prefetch_bytes,
};

/// Whether a block holds keys with values, or with what a map-side combiner made of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Form {
    #[default]
    Values,
    Combiners,
}

/// All that is known of a block but its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockHeader {
    /// How many bytes it has.
    pub len: u64,
    /// How many records they encode.
    pub records: u64,
    /// Its records' positions all begin with these `slice_bits` bits.
    pub(crate) slice: u16,
    pub(crate) slice_bits: u8,
    pub(crate) form: Form,
}

/// A reference to some encoded records, which keeps them alive.
#[derive(Clone, Debug)]
pub struct Block {
    pub(crate) store: Arc<Store>,
    pub(crate) offset: u64,
    pub(crate) header: BlockHeader,
    /// Zero unless it is in a file.
    pub(crate) checksum: u32,
    pub(crate) origin: Option<OutputId>,
}

/// A block's bytes, which are known to be intact.
pub struct BlockBytes {
    store: Arc<Bytes>,
    range: Range<usize>,
}

impl Deref for BlockBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.store[self.range.clone()]
    }
}

impl Block {
    pub(crate) fn in_memory(
        bytes: Vec<u8>,
        memory: Reservation,
        header: BlockHeader,
        origin: Option<OutputId>,
    ) -> Self {
        Self { store: Store::of(bytes, memory), offset: 0, header, checksum: 0, origin }
    }

    /// Its size and count.
    pub fn header(&self) -> BlockHeader {
        self.header
    }

    /// The map output that it is part of.
    pub fn origin(&self) -> Option<OutputId> {
        self.origin
    }

    /// Whether it is in a file.
    pub fn is_on_disk(&self) -> bool {
        self.store.is_on_disk()
    }

    /// Makes sure that its file is still whole. Call this before reading a block that has been kept for a while.
    pub fn check_file(&self) -> Result<()> {
        self.store.check().map_err(|cause| self.lost(cause))
    }

    /// Its bytes, verified.
    pub fn bytes(&self) -> Result<BlockBytes> {
        let store = self.store.bytes().map_err(|cause| self.lost(cause))?;
        let range = self.range();
        if self.is_on_disk() && store.get(range.clone()).map(crc32fast::hash) != Some(self.checksum) {
            return Err(self.lost("a block does not match its checksum"));
        }
        Ok(BlockBytes { store, range })
    }

    fn range(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.header.len) as usize
    }

    pub(crate) fn prefetch(&self) {
        self.store.in_memory().inspect(|bytes| prefetch_bytes(&bytes[self.range()]));
    }

    /// Decodes its records in order.
    #[inline]
    pub fn for_each<T: Record, E: From<Error>>(&self, mut visit: impl FnMut(T) -> Result<(), E>) -> Result<(), E> {
        let verified;
        let mut decoder = Decoder(match self.store.in_memory() {
            Some(bytes) => &bytes[self.range()],
            None => {
                verified = self.bytes()?;
                &verified
            }
        });
        for _ in 0..self.header.records {
            visit(decoder.next()?)?;
        }
        Ok(decoder.finish::<T>()?)
    }

    fn lost(&self, damage: impl std::fmt::Display) -> Error {
        Error::Lost { output: self.origin, reason: self.store.describe(damage) }
    }
}

/// Decodes a list of blocks on demand, for a merge.
pub(crate) struct Cursor<T> {
    blocks: std::vec::IntoIter<Block>,
    unread: Option<BlockBytes>,
    unread_records: u64,
    records: PhantomData<fn() -> T>,
}

impl<T: Record> Cursor<T> {
    pub(crate) fn new(blocks: Vec<Block>) -> Self {
        Self { blocks: blocks.into_iter(), unread: None, unread_records: 0, records: PhantomData }
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<T>> {
        loop {
            if let Some(unread) = self.unread.as_mut().filter(|_| self.unread_records > 0) {
                let mut decoder = Decoder(unread);
                let record = decoder.next()?;
                unread.range.start = unread.range.end - decoder.0.len();
                self.unread_records -= 1;
                return Ok(Some(record));
            }
            if let Some(unread) = self.unread.take() {
                Decoder(&unread).finish::<T>()?;
            }
            let Some(block) = self.blocks.next() else { return Ok(None) };
            block.check_file()?;
            (self.unread, self.unread_records) = (Some(block.bytes()?), block.header.records);
        }
    }
}
