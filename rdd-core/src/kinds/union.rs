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
    ship::{DriverOnly, HandleList},
    task::TaskContext,
};

const MOST_PARENTS: usize = 8;

/// Inputs with no partitions are set aside. If the rest share a partitioner, so does the result.
pub(crate) fn union<T>(context: &Context, mut inputs: Vec<Rdd<T>>) -> Rdd<T> {
    inputs.retain(|input| input.num_partitions() > 0);
    let partitioner = inputs.first().and_then(Rdd::any_partitioner);
    if partitioner.is_some() && inputs.iter().all(|input| input.any_partitioner() == partitioner) {
        return grow_tree::<PartitionerAwareUnionRdd<T>>(context, inputs);
    }
    grow_tree::<UnionRdd<T>>(context, inputs)
}

/// Either kind of union.
trait Union: RddKind {
    fn of(parents: Parents<Self::Item>) -> Self;

    fn parents(&self) -> &Parents<Self::Item>;
}

struct Parents<T: 'static> {
    rdds: HandleList<Rdd<T>>,
    /// How many inputs lie below it in the tree.
    leaves: DriverOnly<usize>,
}

impl<T> Clone for Parents<T> {
    fn clone(&self) -> Self {
        Self { rdds: self.rdds.clone(), leaves: self.leaves.clone() }
    }
}

fn leaves<U: Union>(rdd: &Rdd<U::Item>) -> usize {
    rdd.kind::<U>().map_or(1, |union| *union.parents().leaves)
}

fn node<U: Union>(context: &Context, rdds: Vec<Rdd<U::Item>>) -> Rdd<U::Item> {
    let leaves = DriverOnly::new(rdds.iter().map(leaves::<U>).fold(0, usize::saturating_add));
    context.new_rdd(U::of(Parents { rdds: HandleList::new(rdds), leaves }))
}

fn grow_tree<U: Union>(context: &Context, mut inputs: Vec<Rdd<U::Item>>) -> Rdd<U::Item> {
    while inputs.len() > MOST_PARENTS {
        inputs = inputs.chunks(MOST_PARENTS).map(|chunk| node::<U>(context, chunk.to_vec())).collect();
    }
    <[_; 2]>::try_from(inputs).map_or_else(|inputs| node::<U>(context, inputs), |pair| concatenate::<U>(context, pair))
}

/// An input goes a level down only into a union at least twice its size, so the depth stays logarithmic.
fn concatenate<U: Union>(context: &Context, pair: [Rdd<U::Item>; 2]) -> Rdd<U::Item> {
    let larger = usize::from(leaves::<U>(&pair[1]) > leaves::<U>(&pair[0]));
    let (mut parents, lineage) = (pair.to_vec(), pair[larger].lineage());
    let is_only_a_step = lineage.storage_level().is_none() && lineage.name().is_none();
    if let Some(taken_over) = pair[larger].kind::<U>().filter(|_| is_only_a_step) {
        parents.splice(larger..=larger, taken_over.parents().rdds.iter().cloned());
    }
    if parents.len() > MOST_PARENTS {
        let size_at = |at: &usize| leaves::<U>(&parents[*at]).saturating_add(leaves::<U>(&parents[at + 1]));
        let at = (0..MOST_PARENTS).min_by_key(size_at).unwrap_or(0);
        let second = parents.remove(at + 1);
        parents[at] = concatenate::<U>(context, [parents[at].clone(), second]);
    }
    node::<U>(context, parents)
}

macro_rules! unions {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        struct $name<T: 'static>(Parents<T>);

        impl<T> Union for $name<T> {
            fn of(parents: Parents<T>) -> Self {
                Self(parents)
            }

            fn parents(&self) -> &Parents<T> {
                &self.0
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }
    )*};
}

unions! {
    /// Each parent's partitions in turn.
    UnionRdd,
    /// Partition `i` holds partition `i` of each parent, all of which have one partitioner.
    PartitionerAwareUnionRdd
}

impl<T> UnionRdd<T> {
    /// Each parent, with the index here of its first partition.
    fn starts(&self) -> impl Iterator<Item = (&Rdd<T>, usize)> {
        self.0
            .rdds
            .iter()
            .scan(0, |next, parent| Some((parent, std::mem::replace(next, *next + parent.num_partitions()))))
    }
}

impl<T> RddKind for UnionRdd<T> {
    type Item = T;

    fn num_partitions(&self) -> usize {
        self.0.rdds.iter().map(Rdd::num_partitions).sum()
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<T>) -> Flow {
        let owner = self.starts().take_while(|(_, start)| *start <= partition).last();
        owner.map_or(Ok(()), |(parent, start)| parent.compute(partition - start, task, out))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.starts().map(|(parent, start)| parent.in_range(start)).collect()
    }
}

impl<T> RddKind for PartitionerAwareUnionRdd<T> {
    type Item = T;

    fn num_partitions(&self) -> usize {
        self.0.rdds[0].num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<T>) -> Flow {
        self.0.rdds.iter().try_for_each(|parent| parent.compute(partition, task, out))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.0.rdds.iter().map(Rdd::one_to_one).collect()
    }

    fn partitioner(&self) -> Option<AnyPartitioning> {
        self.0.rdds[0].any_partitioner()
    }
}
