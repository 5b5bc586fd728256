//! A function of each partition of one parent.

use std::marker::PhantomData;

use crate::{
    data::Portable,
    failure::Flow,
    flow::Emitter,
    lineage::Dependency,
    partitioner::AnyPartitioning,
    rdd::{Rdd, RddKind},
    ship::DriverOnly,
    task::TaskContext,
};

pub(crate) struct MapPartitionsRdd<T: 'static, U, F> {
    parent: Rdd<T>,
    partitioner: DriverOnly<Option<AnyPartitioning>>,
    compute: F,
    output: PhantomData<fn() -> U>,
}

impl<T, U, F> MapPartitionsRdd<T, U, F> {
    pub(crate) fn new(parent: &Rdd<T>, partitioner: Option<AnyPartitioning>, compute: F) -> Self
    where
        F: Fn(&Rdd<T>, &TaskContext, &mut Emitter<U>) -> Flow,
    {
        Self { parent: parent.clone(), partitioner: DriverOnly::new(partitioner), compute, output: PhantomData }
    }
}

impl<T, U: 'static, F> RddKind for MapPartitionsRdd<T, U, F>
where
    F: Fn(&Rdd<T>, &TaskContext, &mut Emitter<U>) -> Flow + Portable,
{
    type Item = U;

    fn num_partitions(&self) -> usize {
        self.parent.num_partitions()
    }

    fn compute(&self, _: usize, task: &TaskContext, out: &mut Emitter<U>) -> Flow {
        (self.compute)(&self.parent, task, out)
    }

    fn dependencies(&self) -> Vec<Dependency> {
        vec![self.parent.one_to_one()]
    }

    fn partitioner(&self) -> Option<AnyPartitioning> {
        Option::clone(&self.partitioner)
    }
}

impl<T, U, F: Clone> Clone for MapPartitionsRdd<T, U, F> {
    fn clone(&self) -> Self {
        let Self { parent, partitioner, compute, output } = self;
        Self { parent: parent.clone(), partitioner: partitioner.clone(), compute: compute.clone(), output: *output }
    }
}
