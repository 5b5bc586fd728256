//! A parent's partitions, merged into fewer.

use std::ops::Range;

use super::parallel_collection::slice_of;
use crate::{
    failure::Flow,
    flow::Emitter,
    lineage::Dependency,
    rdd::{Rdd, RddKind},
    ship::{Shared, share},
    task::TaskContext,
};

/// Each partition is a run of the parent's, so records keep their order.
pub(crate) struct CoalescedRdd<T: 'static> {
    parent: Rdd<T>,
    partitions: Shared<usize>,
}

impl<T> CoalescedRdd<T> {
    pub(crate) fn new(parent: &Rdd<T>, most_partitions: usize) -> Self {
        Self { parent: parent.clone(), partitions: share(most_partitions.min(parent.num_partitions())) }
    }
}

fn run_of(inputs: usize, partition: usize, partitions: usize) -> Range<usize> {
    let run = slice_of(inputs as u128, partition, partitions);
    run.start as usize..run.end as usize
}

impl<T> RddKind for CoalescedRdd<T> {
    type Item = T;

    fn num_partitions(&self) -> usize {
        *self.partitions
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<T>) -> Flow {
        run_of(self.parent.num_partitions(), partition, *self.partitions)
            .try_for_each(|input| self.parent.compute(input, task, out))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        let (inputs, partitions) = (self.parent.num_partitions(), *self.partitions);
        vec![self.parent.read_by(move |partition| run_of(inputs, partition, partitions).collect())]
    }
}

impl<T> Clone for CoalescedRdd<T> {
    fn clone(&self) -> Self {
        Self { parent: self.parent.clone(), partitions: self.partitions.clone() }
    }
}
