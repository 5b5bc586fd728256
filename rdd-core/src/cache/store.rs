//! Which partitions are cached, and which give way.
//!
//! The least recently used go first, but never for another partition of their own RDD. Otherwise a scan over more
//! than fits would evict each partition just before it is needed again.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use firesteel_shuffle::{Purpose, Reservation, Workspace};
use parking_lot::Mutex;

use super::{change::CacheChange, partition::CachedPartition};
use crate::ids::RddId;

#[derive(Default)]
pub(crate) struct CacheStore(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_rdd: BTreeMap<RddId, Partitions>,
    clock: u64,
}

/// What is cached of one RDD.
#[derive(Default)]
struct Partitions {
    entries: BTreeMap<usize, Entry>,
    /// Each entry that has a `last_used`, in that order.
    by_use: BTreeSet<(u64, usize)>,
}

struct Entry {
    cached: Arc<CachedPartition>,
    /// When it was last read, or `None` if evicting it would free no memory.
    last_used: Option<u64>,
}

impl Partitions {
    fn insert(&mut self, partition: usize, entry: Entry) -> Option<Entry> {
        let replaced = self.remove(partition);
        self.by_use.extend(entry.last_used.map(|time| (time, partition)));
        self.entries.insert(partition, entry);
        replaced
    }

    fn remove(&mut self, partition: usize) -> Option<Entry> {
        let entry = self.entries.remove(&partition)?;
        if let Some(time) = entry.last_used {
            self.by_use.remove(&(time, partition));
        }
        Some(entry)
    }

    /// Gives a partition a new `last_used`, if it has one at all.
    fn mark(&mut self, partition: usize, time: Option<u64>) -> Option<Arc<CachedPartition>> {
        let Entry { cached, last_used } = self.remove(partition)?;
        self.insert(partition, Entry { cached: cached.clone(), last_used: last_used.and(time) });
        Some(cached)
    }

    /// The least recently used, leaving out any that is being read, which would free nothing.
    fn oldest_idle(&self) -> Option<(u64, usize)> {
        self.by_use.iter().copied().find(|(_, partition)| Arc::strong_count(&self.entries[partition].cached) == 1)
    }
}

impl CacheStore {
    pub(crate) fn get(&self, rdd: RddId, partition: usize) -> Option<Arc<CachedPartition>> {
        let Entries { by_rdd, clock } = &mut *self.0.lock();
        *clock += 1;
        by_rdd.get_mut(&rdd)?.mark(partition, Some(*clock))
    }

    /// Stores a partition and returns it. If another task got there first with one as good, that one stays and is
    /// returned, so that all readers agree.
    pub(crate) fn put(
        &self,
        rdd: RddId,
        partition: usize,
        cached: CachedPartition,
        changes: &mut Vec<CacheChange>,
    ) -> Arc<CachedPartition> {
        let cached = Arc::new(cached);
        let mut entries = self.0.lock();
        let now = entries.clock;
        let partitions = entries.by_rdd.entry(rdd).or_default();
        let rival = partitions.entries.get(&partition).map(|entry| &entry.cached);
        let winner = rival.filter(|rival| rival.is_repeatable >= cached.is_repeatable).unwrap_or(&cached).clone();
        let size = winner.size();
        let last_used = (size.memory > 0).then_some(now);
        let replaced = partitions.insert(partition, Entry { cached: winner.clone(), last_used });
        // The user's destructors run outside the lock.
        drop((entries, replaced));
        changes.push(CacheChange { rdd, partition, size: Some(size) });
        winner
    }

    pub(crate) fn remove(&self, rdd: RddId, partition: usize, changes: &mut Vec<CacheChange>) {
        let removed = self.0.lock().by_rdd.get_mut(&rdd).and_then(|partitions| partitions.remove(partition));
        changes.extend(removed.map(|_| CacheChange { rdd, partition, size: None }));
    }

    pub(crate) fn release(&self, rdd: RddId) {
        let released = self.0.lock().by_rdd.remove(&rdd);
        drop(released);
    }

    /// Makes `memory` hold `bytes` for a partition of `rdd`, evicting those of other RDDs if it must.
    pub(super) fn make_room(
        &self,
        memory: &mut Reservation,
        bytes: usize,
        rdd: RddId,
        space: &Workspace,
        changes: &mut Vec<CacheChange>,
    ) -> bool {
        while !memory.try_hold(bytes) {
            if bytes > space.budget().ceiling(Purpose::Cache) || !self.evict_one(rdd, space, changes) {
                return false;
            }
        }
        true
    }

    fn evict_one(&self, spared: RddId, space: &Workspace, changes: &mut Vec<CacheChange>) -> bool {
        let mut entries = self.0.lock();
        let others = entries.by_rdd.iter_mut().filter(|(rdd, _)| **rdd != spared);
        let oldest = others.filter_map(|(&rdd, partitions)| Some((partitions.oldest_idle()?, rdd, partitions)));
        let Some(((_, partition), rdd, partitions)) = oldest.min_by_key(|(oldest, ..)| *oldest) else { return false };
        let victim = partitions.mark(partition, None).expect("a partition that has a time is cached");
        drop(entries);

        // It stays readable while it is written out. If that fails it is dropped, and computed again when needed.
        let on_disk = victim.level.uses_disk().then(|| victim.to_blocks(space, false).ok()).flatten();
        let Some(on_disk) = on_disk.map(CachedPartition::from) else {
            self.remove(rdd, partition, changes);
            return true;
        };
        space.count_spill(on_disk.records(), on_disk.size().disk - victim.size().disk);
        let mut entries = self.0.lock();
        let entry = entries.by_rdd.get_mut(&rdd).and_then(|partitions| partitions.entries.get_mut(&partition));
        if let Some(entry) = entry.filter(|entry| Arc::ptr_eq(&entry.cached, &victim)) {
            changes.push(CacheChange { rdd, partition, size: Some(on_disk.size()) });
            entry.cached = Arc::new(on_disk);
        }
        drop(entries);
        true
    }
}
