//! The records of several parents together.
//!
//! A loop that keeps adding to a union would make a chain, through all of which each early partition is reached.
//! Instead a union takes over the parents of its largest input, and keeps them in a shallow tree.

use crate::{
    context::Context,
    failure::Flow,
    flow::Emitter,
    lineage::Dependency,
    partitioner::AnyPartitioning,
    rdd::{Rdd, RddKind},
    ship::HandleList,
    task::TaskContext,
};

const MOST_PARENTS: usize = 8;

/// Inputs with no partitions are set aside. If the rest share a partitioner, so does the result.
#[track_caller]
pub(crate) fn union<T>(context: &Context, mut inputs: Vec<Rdd<T>>) -> Rdd<T> {
    inputs.retain(|input| input.num_partitions() > 0);
    let partitioner = inputs.first().and_then(Rdd::any_partitioner);
    if partitioner.is_some() && inputs.iter().all(|input| input.any_partitioner() == partitioner) {
        return context.new_rdd(PartitionerAwareUnionRdd(HandleList::new(inputs)));
    }
    while inputs.len() > MOST_PARENTS {
        inputs = inputs.chunks(MOST_PARENTS).map(|chunk| context.new_rdd(UnionRdd::of(chunk.to_vec()))).collect();
    }
    match <[_; 2]>::try_from(inputs) {
        Ok(pair) => concatenate(context, pair),
        Err(inputs) => context.new_rdd(UnionRdd::of(inputs)),
    }
}

/// An input goes a level down only into a union at least twice its size, so the depth stays logarithmic.
#[track_caller]
fn concatenate<T>(context: &Context, pair: [Rdd<T>; 2]) -> Rdd<T> {
    let larger = usize::from(pair[1].num_partitions() > pair[0].num_partitions());
    let (mut parents, lineage) = (pair.to_vec(), pair[larger].lineage());
    let is_only_a_step = lineage.storage_level().is_none() && lineage.name().is_none();
    if let Some(UnionRdd(taken_over)) = pair[larger].kind::<UnionRdd<T>>().filter(|_| is_only_a_step) {
        parents.splice(larger..=larger, taken_over.iter().cloned());
    }
    let size_at = |at: &usize| parents[*at].num_partitions() + parents[at + 1].num_partitions();
    if let Some(at) = (0..parents.len() - 1).min_by_key(size_at).filter(|_| parents.len() > MOST_PARENTS) {
        let second = parents.remove(at + 1);
        parents[at] = concatenate(context, [parents[at].clone(), second]);
    }
    context.new_rdd(UnionRdd::of(parents))
}

/// Each parent's partitions in turn.
struct UnionRdd<T: 'static>(HandleList<Rdd<T>>);

impl<T> UnionRdd<T> {
    fn of(parents: Vec<Rdd<T>>) -> Self {
        Self(HandleList::new(parents))
    }

    /// Each parent, with the index here of its first partition.
    fn starts(&self) -> impl Iterator<Item = (&Rdd<T>, usize)> {
        self.0.iter().scan(0, |next, parent| Some((parent, std::mem::replace(next, *next + parent.num_partitions()))))
    }
}

impl<T> RddKind for UnionRdd<T> {
    type Item = T;

    fn num_partitions(&self) -> usize {
        self.0.iter().map(Rdd::num_partitions).sum()
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<T>) -> Flow {
        let owner = self.starts().take_while(|(_, start)| *start <= partition).last();
        owner.map_or(Ok(()), |(parent, start)| parent.compute(partition - start, task, out))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.starts().map(|(parent, start)| parent.in_range(start)).collect()
    }
}

impl<T> Clone for UnionRdd<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Partition `i` holds partition `i` of each parent, all of which have one partitioner.
struct PartitionerAwareUnionRdd<T: 'static>(HandleList<Rdd<T>>);

impl<T> RddKind for PartitionerAwareUnionRdd<T> {
    type Item = T;

    fn num_partitions(&self) -> usize {
        self.0[0].num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<T>) -> Flow {
        self.0.iter().try_for_each(|parent| parent.compute(partition, task, out))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.0.iter().map(Rdd::one_to_one).collect()
    }

    fn partitioner(&self) -> Option<AnyPartitioning> {
        self.0[0].any_partitioner()
    }
}

impl<T> Clone for PartitionerAwareUnionRdd<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
