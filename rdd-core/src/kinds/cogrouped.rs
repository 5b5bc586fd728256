//! Several parents brought together by key. Those that are not already in place are shuffled.

use std::marker::PhantomData;

use firesteel_shuffle::JoinSide;

use super::{shuffle::Shuffle, unordered::emit_unordered};
use crate::{
    data::{Data, Key, Portable},
    error::Result,
    failure::{Flow, Stop},
    flow::Emitter,
    lineage::Dependency,
    partitioner::{AnyPartitioning, Partitioning},
    rdd::{Rdd, RddKind},
    ship::{DriverOnly, Handle, Packer, Ship, Unpacker},
    task::TaskContext,
};

/// One parent of a [`CoGroupedRdd`].
#[derive(Clone)]
pub(crate) struct Side<K: Key, V: Data>(Handle<Input<(K, V)>>);

enum Input<T: 'static> {
    InPlace(Rdd<T>),
    Shuffled(Shuffle),
}

impl<K: Key, V: Data> Side<K, V> {
    pub(crate) fn new(parent: &Rdd<(K, V)>, partitioning: &Partitioning<K>) -> Self {
        Self(Handle::new(if parent.is_placed_by(partitioning) {
            Input::InPlace(parent.clone())
        } else {
            Input::Shuffled(Shuffle::by_key(parent, partitioning, true))
        }))
    }

    pub(crate) fn dependency(&self) -> Dependency {
        match &*self.0 {
            Input::InPlace(parent) => parent.one_to_one(),
            Input::Shuffled(shuffle) => shuffle.dependency(),
        }
    }

    /// Its pairs for the task's partition.
    pub(crate) fn open<'a>(&'a self, task: &'a TaskContext) -> Result<JoinSide<'a, (K, V), Stop>, Stop> {
        Ok(match &*self.0 {
            // A reader that stops early must not wait for a batch to fill, or meet an error that lies further on.
            Input::InPlace(parent) if task.is_lazy => JoinSide::Stream(Box::new(|visit| {
                parent.read(task.partition(), &task.in_bulk(), |pair| visit(&mut vec![pair]))
            })),
            Input::InPlace(parent) => {
                JoinSide::Stream(Box::new(|visit| parent.read_few(&task.in_bulk(), &mut |few| few.give_to(visit))))
            }
            Input::Shuffled(shuffle) => JoinSide::Bucket(shuffle.fetch(task)?),
        })
    }
}

impl<T> Ship for Input<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&matches!(self, Self::InPlace(_)))?;
        match self {
            Self::InPlace(parent) => packer.handle(parent),
            Self::Shuffled(shuffle) => packer.handle(shuffle),
        }
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        Ok(if unpacker.value()? { Self::InPlace(unpacker.handles()?) } else { Self::Shuffled(unpacker.handles()?) })
    }
}

/// Each partition is what `merge` makes of the [`Side`]s that it captures: a join, or groups.
#[derive(Clone)]
pub(crate) struct CoGroupedRdd<K: 'static, X, F> {
    dependencies: DriverOnly<Vec<Dependency>>,
    partitioning: Partitioning<K>,
    merge: F,
    output: PhantomData<X>,
}

impl<K: Key, X: Data, F: Fn(&TaskContext, &mut Emitter<(K, X)>) -> Flow + Portable> CoGroupedRdd<K, X, F> {
    pub(crate) fn new(dependencies: Vec<Dependency>, partitioning: Partitioning<K>, merge: F) -> Self {
        Self { dependencies: DriverOnly::new(dependencies), partitioning, merge, output: PhantomData }
    }
}

impl<K: Key, X: Data, F: Fn(&TaskContext, &mut Emitter<(K, X)>) -> Flow + Portable> RddKind for CoGroupedRdd<K, X, F> {
    type Item = (K, X);

    fn num_partitions(&self) -> usize {
        self.partitioning.num_partitions()
    }

    fn compute(&self, _: usize, task: &TaskContext, out: &mut Emitter<(K, X)>) -> Flow {
        emit_unordered(task, out, |out| (self.merge)(task, out))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.dependencies.to_vec()
    }

    fn partitioner(&self) -> Option<AnyPartitioning> {
        Some(self.partitioning.erase())
    }

    fn prepare(&self) -> Result<()> {
        self.partitioning.prepare()
    }
}
