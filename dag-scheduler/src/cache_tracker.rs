//! Which partitions are cached, and where.

use std::sync::{Arc, Weak};

use firesteel_rdd_core::{CacheChange, CachedSize, ExecutorId, Lineage, RddId};

use crate::collections::{Map, Set};

/// What tasks have reported of their executors' caches. Reports lag, so this is a guide and not a promise.
#[derive(Default)]
pub(crate) struct CacheTracker {
    rdds: Map<RddId, Persisted>,
    by_executor: Map<ExecutorId, Set<(RddId, usize)>>,
}

struct Persisted {
    lineage: Weak<Lineage>,
    /// Only the partitions that have a copy.
    copies: Map<usize, Vec<(ExecutorId, CachedSize)>>,
}

impl CacheTracker {
    /// Starts following a persisted RDD, until it is removed.
    pub(crate) fn add_rdd(&mut self, rdd: &Arc<Lineage>) {
        self.rdds.entry(rdd.id).or_insert_with(|| Persisted { lineage: Arc::downgrade(rdd), copies: Map::default() });
    }

    pub(crate) fn remove_rdd(&mut self, rdd: RddId) {
        self.clear(rdd);
        self.rdds.remove(&rdd);
    }

    pub(crate) fn knows(&self, rdd: RddId) -> bool {
        self.rdds.contains_key(&rdd)
    }

    /// Forgets every copy of every partition.
    pub(crate) fn clear(&mut self, rdd: RddId) {
        let copies = self.rdds.get_mut(&rdd).map(|persisted| std::mem::take(&mut persisted.copies));
        for (partition, copies) in copies.into_iter().flatten() {
            copies.into_iter().for_each(|(executor, _)| self.unlist(executor, rdd, partition));
        }
    }

    pub(crate) fn apply(&mut self, executor: ExecutorId, CacheChange { rdd, partition, size }: CacheChange) {
        let Some(persisted) = self.rdds.get_mut(&rdd) else { return };
        let copies = persisted.copies.entry(partition).or_default();
        copies.retain(|&(holder, _)| holder != executor);
        if let Some(size) = size {
            copies.push((executor, size));
            self.by_executor.entry(executor).or_default().insert((rdd, partition));
        } else {
            if copies.is_empty() {
                persisted.copies.remove(&partition);
            }
            self.unlist(executor, rdd, partition);
        }
    }

    pub(crate) fn remove_executor(&mut self, executor: ExecutorId) {
        for (rdd, partition) in self.by_executor.remove(&executor).into_iter().flatten() {
            self.apply(executor, CacheChange { rdd, partition, size: None });
        }
    }

    pub(crate) fn locations(&self, rdd: RddId, partition: usize) -> impl Iterator<Item = ExecutorId> {
        let copies = self.rdds.get(&rdd).and_then(|persisted| persisted.copies.get(&partition));
        copies.into_iter().flatten().map(|&(executor, _)| executor)
    }

    /// The size of one copy of each cached partition.
    pub(crate) fn sizes(&self, rdd: RddId) -> Vec<CachedSize> {
        self.rdds.get(&rdd).into_iter().flat_map(|persisted| persisted.copies.values()).map(|all| all[0].1).collect()
    }

    pub(crate) fn count(&self, rdd: RddId) -> usize {
        self.rdds.get(&rdd).map_or(0, |persisted| persisted.copies.len())
    }

    pub(crate) fn is_fully_cached(&self, rdd: &Lineage) -> bool {
        self.rdds.get(&rdd.id).is_some_and(|persisted| persisted.copies.len() == rdd.num_partitions)
    }

    pub(crate) fn has_any_on(&self, executor: ExecutorId) -> bool {
        self.by_executor.contains_key(&executor)
    }

    pub(crate) fn lineages(&self) -> impl Iterator<Item = Arc<Lineage>> {
        self.rdds.values().filter_map(|persisted| persisted.lineage.upgrade())
    }

    pub(crate) fn len(&self) -> usize {
        self.rdds.len() + self.by_executor.len()
    }

    fn unlist(&mut self, executor: ExecutorId, rdd: RddId, partition: usize) {
        if let Some(held) = self.by_executor.get_mut(&executor) {
            held.remove(&(rdd, partition));
            if held.is_empty() {
                self.by_executor.remove(&executor);
            }
        }
    }
}
