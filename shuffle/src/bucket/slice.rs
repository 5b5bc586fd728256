//! Reading a bucket in pieces that fit in the CPU's cache.
//!
//! Each run chose its own power of two of slices, so they nest. The reader picks the power that suits the bucket's
//! size. A finer block falls within one of its slices. A coarser block is read once for each slice that it spans,
//! keeping only the records that belong, which is cheap because a run is coarse only where its blocks are small.

use std::{hash::Hash, sync::Arc};

use crate::{
    batch::Batch,
    codec::Record,
    error::{Error, Result},
    hash::{position, stable_hash},
    memory::Purpose,
    storage::{Block, BlockHeader},
    workspace::Workspace,
};

/// How many encoded bytes a slice should have.
pub(super) fn slice_bytes(space: &Workspace) -> usize {
    (space.budget().ceiling(Purpose::Work) / 8).clamp(1, 512 << 10)
}

/// The records of a bucket whose positions fall in one range.
pub struct Slice {
    blocks: Vec<Block>,
    index: u16,
    bits: u32,
    space: Workspace,
}

/// Cuts buckets into slices at the same positions, in ascending order. Positions that all of them lack are left out.
pub fn slices<const N: usize>(
    space: &Workspace,
    buckets: [Vec<Block>; N],
) -> impl DoubleEndedIterator<Item = [Slice; N]> + use<N> {
    let bits = choose_bits(space, buckets.iter().flatten());
    let empty = |index: usize| Slice { blocks: Vec::new(), index: index as u16, bits, space: space.clone() };
    let mut slices: Vec<[Slice; N]> = (0..1 << bits).map(|index| std::array::from_fn(|_| empty(index))).collect();
    for (side, blocks) in buckets.into_iter().enumerate() {
        for block in blocks {
            let (slice, block_bits) = (usize::from(block.header.slice), u32::from(block.header.slice_bits));
            let first = slice << bits >> block_bits;
            for spanned in &mut slices[first + 1..first + (1 << bits.saturating_sub(block_bits))] {
                spanned[side].blocks.push(block.clone());
            }
            slices[first][side].blocks.push(block);
        }
    }
    slices.into_iter().filter(|sides| sides.iter().any(|slice| !slice.blocks.is_empty()))
}

/// As many bits as the size calls for, unless reading coarse blocks again would add more than an eighth to the work.
fn choose_bits<'a>(space: &Workspace, blocks: impl Iterator<Item = &'a Block>) -> u32 {
    /// However small a block is, listing it again takes memory and reading it again takes time.
    const LEAST_COST: u64 = 1 << 10;
    let (mut cost_by_bits, mut total) = ([0u64; u16::BITS as usize], 0);
    for Block { header, .. } in blocks {
        cost_by_bits[usize::from(header.slice_bits)] += header.len.max(LEAST_COST);
        total += header.len;
    }
    let cost = |bits: u32| -> u64 {
        cost_by_bits.iter().zip(0..).map(|(cost, block_bits)| cost << bits.saturating_sub(block_bits)).sum()
    };
    let wanted = total.div_ceil(slice_bytes(space) as u64).next_power_of_two().ilog2().min(u16::BITS - 1);
    (0..=wanted).rev().find(|&bits| cost(bits) <= cost(0) + total / 8).unwrap_or(0)
}

impl Slice {
    /// The whole of a bucket as one slice.
    pub fn whole(space: &Workspace, blocks: Vec<Block>) -> Self {
        Self { blocks, index: 0, bits: 0, space: space.clone() }
    }

    /// About how many bytes its records take when encoded.
    pub fn bytes(&self) -> u64 {
        self.sum(|header| header.len)
    }

    /// About how many records it has.
    pub(crate) fn records(&self) -> u64 {
        self.sum(|header| header.records)
    }

    fn sum(&self, amount: fn(&BlockHeader) -> u64) -> u64 {
        let share = |Block { header, .. }: &Block| amount(header) >> self.bits.saturating_sub(header.slice_bits.into());
        self.blocks.iter().map(share).sum()
    }

    /// Decodes its records. `position_of` must give the position that each was written with.
    #[inline]
    pub fn for_each<T: Record, E: From<Error>>(
        &self,
        position_of: impl Fn(&T) -> u16,
        mut visit: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.blocks().try_for_each(|block| self.read(block?, &position_of, &mut visit))
    }

    /// Like [`for_each`](Self::for_each), a few kilobytes at a time, for a visitor that takes them all.
    pub(crate) fn for_each_batch<T: Record, E: From<Error>>(
        &self,
        position_of: impl Fn(&T) -> u16,
        visit: &mut dyn FnMut(&mut Vec<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut batch = Batch::default();
        self.for_each(position_of, |record| batch.push(record, visit))?;
        batch.hand_to(visit)
    }

    /// Decodes pairs that were routed by the hash of their key.
    #[inline]
    pub fn for_each_pair<K: Record + Hash, V: Record, E: From<Error>>(
        &self,
        visit: impl FnMut((K, V)) -> Result<(), E>,
    ) -> Result<(), E> {
        self.for_each(hashed_position, visit)
    }

    /// Its blocks. Each file is checked as it is reached, since it may have been cut short since the fetch.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Result<&Block>> {
        let mut checked = None;
        self.blocks.iter().enumerate().map(move |(place, block)| {
            self.blocks.get(place + 1).inspect(|next| next.prefetch());
            let is_checked = checked.replace(&block.store).is_some_and(|store| Arc::ptr_eq(store, &block.store));
            if is_checked { Ok(block) } else { block.check_file().map(|()| block) }
        })
    }

    /// Decodes those records of one of its blocks that belong to it.
    #[inline]
    pub(crate) fn read<T: Record, E: From<Error>>(
        &self,
        block: &Block,
        position_of: impl Fn(&T) -> u16,
        mut visit: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.space.check_cancelled()?;
        let is_within = u32::from(block.header.slice_bits) >= self.bits;
        block.for_each(|record| {
            let belongs = is_within || position_of(&record) >> (u16::BITS - self.bits) == self.index;
            if belongs { visit(record) } else { Ok(()) }
        })
    }
}

pub(crate) fn hashed_position<K: Hash, X>(pair: &(K, X)) -> u16 {
    position(stable_hash(&pair.0), 0)
}
