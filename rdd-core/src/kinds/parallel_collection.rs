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
    pub(crate) fn new(records: Vec<T>, slices: usize) -> Self {
        let (len, mut records) = (records.len() as u128, records.into_iter());
        let take_slice = |slice| records.by_ref().take(slice_of(len, slice, slices).count()).collect();
        Self(PartitionData::new((0..slices).map(take_slice).collect()))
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
            Cow::Owned(slice) => out.emit_all(slice),
        }
    }
}
