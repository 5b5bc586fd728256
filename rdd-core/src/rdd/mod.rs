//! The RDD: an immutable, lazy, partitioned collection that remembers how it was made.

mod compute;
mod debug_string;
mod diagram;
mod job;
mod kind;
mod node;
mod persist;
mod plan;

use std::sync::Arc;

pub use kind::RddKind;
use node::Node;

use crate::{
    call_site::CallSite,
    context::Context,
    ids::RddId,
    lineage::{Dependency, Lineage, Mapping, NarrowDependency},
    partitioner::{AnyPartitioning, Partitioning},
    ship::Handle,
};

/// A resilient distributed dataset: records of type `T` in partitions, each computed when an action needs it.
///
/// Transformations return a new `Rdd` and do no work. Actions return a `Result`. A clone is another handle to the same
/// RDD, and its shuffle files and cached partitions are freed when the last handle to it or its children drops.
#[must_use = "an RDD does nothing until an action is called on it"]
pub struct Rdd<T: 'static>(Handle<Node<T>>);

impl Context {
    /// An RDD of the user's own kind. See [`RddKind`].
    #[track_caller]
    pub fn new_rdd<K: RddKind>(&self, kind: K) -> Rdd<K::Item> {
        Rdd(Handle::new(Node::new(self, kind, CallSite::current("new_rdd"))))
    }
}

impl<T> Rdd<T> {
    /// Its id.
    pub fn id(&self) -> RddId {
        self.0.id
    }

    /// How many partitions it has.
    pub fn num_partitions(&self) -> usize {
        self.0.num_partitions
    }

    /// The context that made it.
    ///
    /// # Panics
    /// On an executor, as does everything else that plans: RDDs are made on the driver.
    pub fn context(&self) -> &Context {
        &self.0.plan().context
    }

    /// Its place in the graph of RDDs.
    pub fn lineage(&self) -> &Arc<Lineage> {
        &self.0.plan().lineage
    }

    /// Names it, for [`to_debug_string`](Self::to_debug_string) and the web UI.
    pub fn named(self, name: impl Into<String>) -> Self {
        *self.lineage().name.lock() = Some(name.into());
        self
    }

    /// How its keys are placed, for a kind of RDD that keeps its parent's partitioner.
    pub fn any_partitioner(&self) -> Option<AnyPartitioning> {
        self.0.plan().partitioner.clone()
    }

    /// A dependency in which each of the child's partitions reads this RDD's of the same index.
    pub fn one_to_one(&self) -> Dependency {
        self.narrow(Mapping::OneToOne)
    }

    /// A dependency in which the child's partitions from `start` on read this RDD's, in order.
    pub fn in_range(&self, start: usize) -> Dependency {
        self.narrow(Mapping::Range { start })
    }

    /// A dependency in which each of the child's partitions reads those of this RDD that `partitions` lists for it.
    pub fn read_by(&self, partitions: impl Fn(usize) -> Vec<usize> + Send + Sync + 'static) -> Dependency {
        self.narrow(Mapping::Custom(Arc::new(partitions)))
    }

    /// A dependency on this RDD as a whole, which the driver collects for the child.
    pub(crate) fn read_by_driver(&self) -> Dependency {
        self.narrow(Mapping::Unread)
    }

    fn narrow(&self, mapping: Mapping) -> Dependency {
        Dependency::Narrow(NarrowDependency { parent: self.lineage().clone(), mapping })
    }

    /// What it is made of, if that is a `K`.
    pub(crate) fn kind<K: RddKind>(&self) -> Option<&K> {
        (&**self.0.kind as &dyn std::any::Any).downcast_ref()
    }
}

impl<K: 'static, V> Rdd<(K, V)> {
    /// How its keys are placed, if that is known. Pass it to an operation's `_with` form to place others alike.
    pub fn partitioner(&self) -> Option<Partitioning<K>> {
        self.0.plan().partitioner.as_ref()?.of_keys()
    }

    pub(crate) fn is_placed_by(&self, partitioning: &Partitioning<K>) -> bool {
        self.partitioner().as_ref() == Some(partitioning)
    }
}

impl<T> Clone for Rdd<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> std::fmt::Debug for Rdd<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Rdd[{}] at {}", self.0.id, self.0.kind.site)
    }
}
