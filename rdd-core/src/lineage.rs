//! The graph of RDDs as a scheduler sees it, with record types erased.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicU64},
};

use parking_lot::Mutex;

use crate::{
    cache::StorageLevel,
    call_site::CallSite,
    error::Result,
    ids::{RddId, ShuffleId},
    lease::Lease,
    task::TaskCode,
    teardown::Shallow,
};

/// The hosts that a partition is best computed on.
pub(crate) type Locations = Box<dyn Fn(usize) -> Vec<String> + Send + Sync>;

/// What must happen on the driver before an RDD's first job.
pub(crate) type Prepare = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// One RDD in the graph.
pub struct Lineage {
    /// Its id.
    pub id: RddId,
    /// Its kind, such as `ShuffledRdd`.
    pub kind: &'static str,
    /// Where the user made it.
    pub site: CallSite,
    /// How many partitions it has.
    pub num_partitions: usize,
    pub(crate) context: usize,
    pub(crate) dependencies: Shallow<Vec<Dependency>>,
    pub(crate) locations: Shallow<Locations>,
    /// Taken once it has succeeded, for this RDD and all above it.
    pub(crate) prepare: Shallow<Mutex<Option<Prepare>>>,
    pub(crate) name: Mutex<Option<String>>,
    pub(crate) persisted: Mutex<Option<(StorageLevel, Lease)>>,
}

impl Lineage {
    /// It and all that it comes from, each once, parents first.
    pub(crate) fn ancestry(&self) -> impl Iterator<Item = &Lineage> {
        let (mut found, mut stack) = (BTreeMap::new(), vec![self]);
        while let Some(rdd) = stack.pop() {
            if found.insert(rdd.id, rdd).is_none() {
                stack.extend(rdd.dependencies().iter().map(|dependency| &**dependency.parent()));
            }
        }
        found.into_values()
    }

    /// What it is computed from.
    pub fn dependencies(&self) -> &[Dependency] {
        &self.dependencies
    }

    /// The hosts that hold a partition's input. This runs the user's code, which may panic.
    pub fn preferred_locations(&self, partition: usize) -> Vec<String> {
        (self.locations)(partition)
    }

    /// The name that the user gave it.
    pub fn name(&self) -> Option<String> {
        self.name.lock().clone()
    }

    /// Where its partitions are kept, if it is persisted.
    pub fn storage_level(&self) -> Option<StorageLevel> {
        self.persisted.lock().as_ref().map(|(level, _)| *level)
    }

    /// Prepares each RDD that has not been, parents first.
    pub(crate) fn prepare_all(self: &Arc<Self>) -> Result<()> {
        let mut stack = vec![(self, false)];
        while let Some((rdd, are_parents_ready)) = stack.pop() {
            let Some(prepare) = rdd.prepare.lock().clone() else { continue };
            if are_parents_ready {
                prepare()?;
                *rdd.prepare.lock() = None;
            } else {
                stack.push((rdd, true));
                stack.extend(rdd.dependencies().iter().map(|dependency| (dependency.parent(), false)));
            }
        }
        Ok(())
    }
}

/// How an RDD depends on a parent.
#[derive(Clone)]
pub enum Dependency {
    /// Each partition reads a few of the parent's, in the same task.
    Narrow(NarrowDependency),
    /// Each partition reads a bucket from every partition of the parent.
    Shuffle(Arc<ShuffleDependency>),
}

impl Dependency {
    /// The parent.
    pub fn parent(&self) -> &Arc<Lineage> {
        match self {
            Self::Narrow(narrow) => &narrow.parent,
            Self::Shuffle(shuffle) => &shuffle.parent,
        }
    }
}

/// A parent whose partitions are computed in the child's task.
#[derive(Clone)]
pub struct NarrowDependency {
    /// The parent.
    pub parent: Arc<Lineage>,
    pub(crate) mapping: Mapping,
}

#[derive(Clone)]
pub(crate) enum Mapping {
    OneToOne,
    /// All of the parent's partitions, from this one of the child's on.
    Range {
        start: usize,
    },
    Custom(Arc<dyn Fn(usize) -> Vec<usize> + Send + Sync>),
    /// The driver reads the parent before the child's first job, and no task does.
    Unread,
}

impl NarrowDependency {
    /// Whether the child's tasks compute the parent. They do not compute the small side of a broadcast join.
    pub fn is_read_by_tasks(&self) -> bool {
        !matches!(self.mapping, Mapping::Unread)
    }

    /// The parent's partitions that this one of the child's reads. This may run the user's code, which may panic.
    pub fn parent_partitions(&self, partition: usize) -> Vec<usize> {
        match &self.mapping {
            Mapping::OneToOne => vec![partition],
            Mapping::Range { start } => {
                partition.checked_sub(*start).filter(|&index| index < self.parent.num_partitions).into_iter().collect()
            }
            Mapping::Custom(mapping) => mapping(partition),
            Mapping::Unread => Vec::new(),
        }
    }
}

/// A parent whose records are regrouped by key. Its map outputs are released when this drops.
pub struct ShuffleDependency {
    /// The shuffle's id.
    pub id: ShuffleId,
    /// The RDD whose partitions the map tasks compute.
    pub parent: Arc<Lineage>,
    /// How many buckets each map task writes.
    pub num_reducers: usize,
    /// The map side, which holds the partitioner and any aggregator.
    pub(crate) map_code: Shallow<TaskCode>,
    pub(crate) last_change: AtomicU64,
    pub(crate) _outputs: Lease,
}

impl ShuffleDependency {
    pub(crate) fn map_code(&self) -> TaskCode {
        self.map_code.clone()
    }
}
