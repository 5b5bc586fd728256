//! Parents whose partitions are read side by side.

use std::marker::PhantomData;

use crate::{
    data::Portable,
    failure::Flow,
    flow::Emitter,
    lineage::Dependency,
    rdd::{Rdd, RddKind},
    ship::DriverOnly,
    task::TaskContext,
};

/// Partition `i` is what `merge` makes of partition `i` of each parent that it captures.
pub(crate) struct ZippedPartitionsRdd<U, F> {
    dependencies: DriverOnly<Vec<Dependency>>,
    merge: F,
    output: PhantomData<fn() -> U>,
}

impl<U: 'static, F: Fn(&TaskContext, &mut Emitter<U>) -> Flow + Portable> ZippedPartitionsRdd<U, F> {
    /// `others` are the one-to-one dependencies on the parents after `first`.
    pub(crate) fn of<T>(first: &Rdd<T>, others: Vec<Dependency>, merge: F) -> Rdd<U> {
        let dependencies: Vec<_> = [first.one_to_one()].into_iter().chain(others).collect();
        let counts: Vec<_> = dependencies.iter().map(|dependency| dependency.parent().num_partitions).collect();
        if counts.iter().any(|count| *count != counts[0]) {
            return first.context().invalid(format!("its inputs have unequal numbers of partitions: {counts:?}"));
        }
        first.context().new_rdd(Self { dependencies: DriverOnly::new(dependencies), merge, output: PhantomData })
    }
}

impl<U: 'static, F: Fn(&TaskContext, &mut Emitter<U>) -> Flow + Portable> RddKind for ZippedPartitionsRdd<U, F> {
    type Item = U;

    fn num_partitions(&self) -> usize {
        self.dependencies[0].parent().num_partitions
    }

    fn compute(&self, _: usize, task: &TaskContext, out: &mut Emitter<U>) -> Flow {
        (self.merge)(&task.in_repeatable_order(), out)
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.dependencies.to_vec()
    }
}

impl<U, F: Clone> Clone for ZippedPartitionsRdd<U, F> {
    fn clone(&self) -> Self {
        Self { dependencies: self.dependencies.clone(), merge: self.merge.clone(), output: PhantomData }
    }
}
