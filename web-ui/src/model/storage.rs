//! What is in the executors' caches.

use std::collections::{BTreeMap, VecDeque};

use firesteel_dag_scheduler::RddInfo;
use firesteel_rdd_core::{CacheChange, CachedSize, ExecutorId, RddId};
use serde::Serialize;

/// A program frees its cache as it ends, so without these a history would show none.
const MOST_RELEASED: usize = 50;

#[derive(Serialize)]
pub(crate) struct CachedRdd {
    /// Its count of cached partitions is kept up to date.
    #[serde(flatten)]
    pub info: RddInfo,
    pub size: CachedSize,
    /// If so, the numbers are those from just before.
    pub is_released: bool,
    #[serde(skip)]
    copies: BTreeMap<(usize, ExecutorId), CachedSize>,
}

#[derive(Default)]
pub(crate) struct Storage {
    held: BTreeMap<RddId, CachedRdd>,
    released: VecDeque<CachedRdd>,
}

impl Storage {
    /// Those that are held, then those that were, newest first.
    pub(crate) fn rdds(&self) -> impl Iterator<Item = &CachedRdd> {
        self.held.values().rev().chain(&self.released)
    }

    pub(crate) fn size(&self) -> CachedSize {
        sum(self.held.values().map(|rdd| rdd.size))
    }

    pub(crate) fn size_on(&self, executor: ExecutorId) -> CachedSize {
        let copies = self.held.values().flat_map(|rdd| &rdd.copies);
        sum(copies.filter(|((_, holder), _)| *holder == executor).map(|(_, size)| *size))
    }

    /// Notes the persisted RDDs of a stage that starts.
    pub(super) fn expect(&mut self, rdds: &[RddInfo]) {
        for info in rdds.iter().filter(|rdd| rdd.storage_level.is_some()) {
            self.held.entry(info.id).or_insert_with(|| CachedRdd {
                info: RddInfo { cached_partitions: 0, ..info.clone() },
                size: CachedSize::default(),
                is_released: false,
                copies: BTreeMap::new(),
            });
        }
    }

    pub(super) fn change(&mut self, executor: ExecutorId, change: CacheChange) {
        if let Some(rdd) = self.held.get_mut(&change.rdd) {
            rdd.set(change.partition, executor, change.size);
        }
    }

    pub(super) fn release(&mut self, id: RddId) {
        if let Some(rdd) = self.held.remove(&id) {
            self.released.push_front(CachedRdd { is_released: true, copies: BTreeMap::new(), ..rdd });
            self.released.truncate(MOST_RELEASED);
        }
    }

    pub(super) fn lose(&mut self, executor: ExecutorId) {
        for rdd in self.held.values_mut() {
            let lost: Vec<_> = rdd.copies.keys().filter(|(_, holder)| *holder == executor).copied().collect();
            lost.into_iter().for_each(|(partition, _)| rdd.set(partition, executor, None));
        }
    }
}

impl CachedRdd {
    fn set(&mut self, partition: usize, executor: ExecutorId, size: Option<CachedSize>) {
        let was_cached = self.holds(partition);
        let old = match size {
            Some(size) => self.copies.insert((partition, executor), size),
            None => self.copies.remove(&(partition, executor)),
        };
        let (old, new) = (old.unwrap_or_default(), size.unwrap_or_default());
        self.size.memory = self.size.memory - old.memory + new.memory;
        self.size.disk = self.size.disk - old.disk + new.disk;
        self.info.cached_partitions -= usize::from(was_cached);
        self.info.cached_partitions += usize::from(self.holds(partition));
    }

    fn holds(&self, partition: usize) -> bool {
        self.copies.range((partition, ExecutorId(0))..=(partition, ExecutorId(u32::MAX))).next().is_some()
    }
}

fn sum(sizes: impl Iterator<Item = CachedSize>) -> CachedSize {
    sizes.fold(CachedSize::default(), |sum, size| CachedSize {
        memory: sum.memory + size.memory,
        disk: sum.disk + size.disk,
    })
}
