//! An RDD that needs the result of another job before it can be computed.

use crate::{
    error::Result,
    failure::Flow,
    flow::Emitter,
    handles::{Carried, Deferred},
    lineage::Dependency,
    partitioner::AnyPartitioning,
    rdd::RddKind,
    ship::DriverOnly,
    task::TaskContext,
};

/// `kind`, whose first job waits for `value`.
#[derive(Clone)]
pub(crate) struct PreparedRdd<K, V: Carried> {
    kind: K,
    value: Deferred<V>,
    source: DriverOnly<Option<Dependency>>,
}

impl<K, V: Carried> PreparedRdd<K, V> {
    /// `source` names the RDD that the value comes from, if `kind` does not read that one itself.
    pub(crate) fn new(kind: K, value: Deferred<V>, source: Option<Dependency>) -> Self {
        Self { kind, value, source: DriverOnly::new(source) }
    }
}

impl<K: RddKind, V: Carried> RddKind for PreparedRdd<K, V> {
    type Item = K::Item;

    fn num_partitions(&self) -> usize {
        self.kind.num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<K::Item>) -> Flow {
        self.kind.compute(partition, task, out)
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.kind.dependencies().into_iter().chain(Option::clone(&self.source)).collect()
    }

    fn partitioner(&self) -> Option<AnyPartitioning> {
        self.kind.partitioner()
    }

    fn prepare(&self) -> Result<()> {
        self.value.prepare()
    }
}
