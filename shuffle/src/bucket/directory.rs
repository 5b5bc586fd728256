//! Where every block of a run begins, whether it is empty or not.
//!
//! A run that stays in memory keeps this, unless most of its blocks are empty. Any other is given an index.

use std::ops::Range;

use super::index::Entry;
use crate::{
    prefetch::{CACHE_LINE, prefetch},
    storage::{BlockHeader, Form},
};

/// Each record takes a four-byte label, so a buffer of 128 MiB has fewer than this many bits' worth.
const RECORD_BITS: u32 = 26;

/// A number of records and of their bytes, in one word so that one addition moves both.
#[derive(Clone, Copy, Debug, Default)]
struct Mark(u64);

impl Mark {
    #[inline]
    fn bytes(self) -> u64 {
        self.0 >> RECORD_BITS
    }

    #[inline]
    fn records(self) -> u64 {
        self.0 & ((1 << RECORD_BITS) - 1)
    }
}

/// Blocks are numbered by reducer, then slice, then form.
#[derive(Debug)]
pub(super) struct Directory {
    /// What comes before each block, and lastly the whole.
    marks: Box<[Mark]>,
    pub slice_bits: u32,
}

impl Directory {
    /// Lays out records, each given as its block and its length.
    pub(super) fn new(
        reducers: usize,
        slice_bits: u32,
        records: impl ExactSizeIterator<Item = (usize, usize)>,
    ) -> Self {
        assert!(records.len() < 1 << RECORD_BITS, "a run has too many records");
        let mut marks = vec![Mark::default(); (reducers << slice_bits << 1) + 1].into_boxed_slice();
        records.for_each(|(block, len)| marks[block].0 += (len as u64) << RECORD_BITS | 1);
        let mut earlier = 0;
        marks.iter_mut().for_each(|mark| earlier += std::mem::replace(&mut mark.0, earlier));
        Self { marks, slice_bits }
    }

    pub(super) fn size(&self) -> usize {
        size_of_val(&*self.marks)
    }

    /// How many bytes come before each block.
    pub(super) fn offsets(&self) -> Vec<usize> {
        self.marks.iter().map(|mark| mark.bytes() as usize).collect()
    }

    /// How many records come before each block.
    pub(super) fn ranks(&self) -> Vec<usize> {
        self.marks.iter().map(|mark| mark.records() as usize).collect()
    }

    /// How many blocks are not empty.
    pub(super) fn filled(&self) -> usize {
        self.marks.windows(2).filter(|pair| pair[0].0 != pair[1].0).count()
    }

    /// Where a reducer's blocks lie together.
    #[inline]
    pub(super) fn bucket(&self, reducer: usize) -> Range<usize> {
        let offset = |reducer: usize| self.marks[self.first_block(reducer)].bytes() as usize;
        offset(reducer)..offset(reducer + 1)
    }

    /// Starts loading a small bucket from `run`, and what the next few reducers will want, since they run in order.
    #[inline]
    pub(super) fn prefetch(&self, reducer: usize, run: &[u8]) {
        let first = self.first_block(reducer);
        self.marks.get(first + 2 * CACHE_LINE / size_of::<Mark>()).inspect(|later| prefetch(*later));
        run[self.marks[first].bytes() as usize..].iter().step_by(CACHE_LINE).take(3).for_each(prefetch);
    }

    /// The blocks of these reducers that are not empty.
    #[inline]
    pub(super) fn entries(&self, reducers: Range<usize>) -> impl Iterator<Item = Entry> {
        (self.first_block(reducers.start)..self.first_block(reducers.end)).filter_map(|block| {
            let (start, contents) = (self.marks[block], Mark(self.marks[block + 1].0 - self.marks[block].0));
            let header = BlockHeader {
                len: contents.bytes(),
                records: contents.records(),
                slice: (block >> 1 & ((1 << self.slice_bits) - 1)) as u16,
                slice_bits: self.slice_bits as u8,
                form: if block & 1 == 0 { Form::Values } else { Form::Combiners },
            };
            let reducer = block >> 1 >> self.slice_bits;
            (header.records > 0).then_some(Entry { reducer, offset: start.bytes(), header, checksum: 0 })
        })
    }

    /// A reducer that does not exist has none.
    #[inline]
    fn first_block(&self, reducer: usize) -> usize {
        (reducer << self.slice_bits << 1).min(self.marks.len() - 1)
    }
}
