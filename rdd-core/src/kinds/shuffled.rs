//! The reduce side of one shuffle.

use std::marker::PhantomData;

use firesteel_shuffle::Block;

use super::shuffle::Shuffle;
use crate::{
    data::{Data, Portable},
    error::Result,
    failure::Flow,
    flow::Emitter,
    lineage::Dependency,
    partitioner::{AnyPartitioning, Partitioning},
    rdd::{Rdd, RddKind},
    task::TaskContext,
};

/// Each partition is what `reduce` makes of its bucket: it may aggregate it, sort it, or pass it on.
#[derive(Clone)]
pub(crate) struct ShuffledRdd<K: 'static, X, F> {
    shuffle: Shuffle,
    partitioning: Partitioning<K>,
    reduce: F,
    output: PhantomData<X>,
}

impl<K: Data, X: Data, F> ShuffledRdd<K, X, F>
where
    F: Fn(Vec<Block>, &TaskContext, &mut Emitter<(K, X)>) -> Flow + Portable,
{
    pub(crate) fn of<T>(parent: &Rdd<T>, shuffle: Shuffle, partitioning: Partitioning<K>, reduce: F) -> Rdd<(K, X)> {
        parent.context().new_rdd(Self { shuffle, partitioning, reduce, output: PhantomData })
    }
}

impl<K: Data, X: Data, F> RddKind for ShuffledRdd<K, X, F>
where
    F: Fn(Vec<Block>, &TaskContext, &mut Emitter<(K, X)>) -> Flow + Portable,
{
    type Item = (K, X);

    fn num_partitions(&self) -> usize {
        self.partitioning.num_partitions()
    }

    fn compute(&self, _: usize, task: &TaskContext, out: &mut Emitter<(K, X)>) -> Flow {
        (self.reduce)(self.shuffle.fetch(task)?, task, out)
    }

    fn dependencies(&self) -> Vec<Dependency> {
        vec![self.shuffle.dependency()]
    }

    fn partitioner(&self) -> Option<AnyPartitioning> {
        Some(self.partitioning.erase())
    }

    fn prepare(&self) -> Result<()> {
        self.partitioning.prepare()
    }
}
