//! Records that the driver already has.

use std::{borrow::Cow, ops::Range};

use crate::{data::Data, failure::Flow, flow::Emitter, handles::PartitionData, rdd::RddKind, task::TaskContext};

/// Each partition holds its own slice of the data.
#[derive(Clone)]
pub(crate) struct ParallelCollectionRdd<T: Data>(PartitionData<Vec<T>>);

/// The positions in one of `slices` even parts of `len`.
pub(super) fn slice_of(len: u128, slice: usize, slices: usize) -> Range<u128> {
    let boundary = |slice: usize| slice as u128 * len / slices as u128;
    boundary(slice)..boundary(slice + 1)
}

impl<T: Data> ParallelCollectionRdd<T> {
    pub(crate) fn new(mut records: Vec<T>, slices: usize) -> Self {
        let len = records.len() as u128;
        let cut = |slice| records.split_off(slice_of(len, slice, slices).start as usize);
        let mut parts: Vec<_> = (1..slices).rev().map(cut).collect();
        records.shrink_to_fit();
        parts.push(records);
        parts.reverse();
        Self(PartitionData::new(parts))
    }
}

impl<T: Data> RddKind for ParallelCollectionRdd<T> {
    type Item = T;

    fn num_partitions(&self) -> usize {
        self.0.num_partitions()
    }

    fn compute(&self, partition: usize, _: &TaskContext, out: &mut Emitter<T>) -> Flow {
        match self.0.get(partition)? {
            Cow::Borrowed(slice) => out.emit_borrowed(slice),
            Cow::Owned(slice) => out.emit_run(slice.into_iter()),
        }
    }
}
