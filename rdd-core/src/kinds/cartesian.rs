//! Every pair of records from two parents.

use firesteel_shuffle::{Tape, codec::trimmed};

use crate::{
    data::Data,
    failure::Flow,
    flow::Emitter,
    lineage::Dependency,
    rdd::{Rdd, RddKind},
    task::TaskContext,
};

/// Partition `i` pairs partition `i / n` of the left with `i % n` of the right, which has `n`.
#[derive(Clone)]
pub(crate) struct CartesianRdd<T: 'static, U: 'static> {
    pub(crate) left: Rdd<T>,
    pub(crate) right: Rdd<U>,
}

impl<T: Clone, U: Data> RddKind for CartesianRdd<T, U> {
    type Item = (T, U);

    fn num_partitions(&self) -> usize {
        self.left.num_partitions() * self.right.num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<(T, U)>) -> Flow {
        let n = self.right.num_partitions();
        // The right is computed once, and not once for each record on the left.
        let right = Tape::record(task.workspace(), |keep| {
            self.right.read(partition % n, task, |record| keep(trimmed(record)))
        })?;
        self.left.read_refs(partition / n, task, |x| {
            right.replay(|ys| out.emit_run(ys.iter().map(|y| (x.clone(), y.clone()))))
        })
    }

    fn dependencies(&self) -> Vec<Dependency> {
        let n = self.right.num_partitions();
        vec![self.left.read_by(move |i| vec![i / n]), self.right.read_by(move |i| vec![i % n])]
    }

    fn preferred_locations(&self, partition: usize) -> Vec<String> {
        let n = self.right.num_partitions();
        let mut hosts = self.left.lineage().preferred_locations(partition / n);
        hosts.extend(self.right.lineage().preferred_locations(partition % n));
        hosts.sort_unstable();
        hosts.dedup();
        hosts
    }
}
