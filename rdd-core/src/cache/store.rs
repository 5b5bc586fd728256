//! Which partitions are cached, and which give way.
//!
//! The least recently used go first, but never for another partition of their own RDD. Otherwise a scan over more
//! than fits would evict each partition just before it is needed again.

use std::{collections::BTreeMap, sync::Arc};

use firesteel_shuffle::{Purpose, Reservation, Workspace};
use parking_lot::Mutex;

use super::{change::CacheChange, partition::CachedPartition};
use crate::ids::RddId;

#[derive(Default)]
pub(crate) struct CacheStore(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_rdd: BTreeMap<RddId, BTreeMap<usize, Entry>>,
    clock: u64,
}

struct Entry {
    cached: Arc<CachedPartition>,
    /// When it was last read, or `None` if evicting it would free no memory.
    last_used: Option<u64>,
}

impl CacheStore {
    pub(crate) fn get(&self, rdd: RddId, partition: usize) -> Option<Arc<CachedPartition>> {
        let Entries { by_rdd, clock } = &mut *self.0.lock();
        let entry = by_rdd.get_mut(&rdd)?.get_mut(&partition)?;
        *clock += 1;
        entry.last_used = entry.last_used.and(Some(*clock));
        Some(entry.cached.clone())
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
        let (size, cached) = (cached.size(), Arc::new(cached));
        let mut entries = self.0.lock();
        let last_used = (size.memory > 0).then_some(entries.clock);
        let partitions = entries.by_rdd.entry(rdd).or_default();
        let rival = partitions.get(&partition).map(|entry| &entry.cached);
        let winner = rival.filter(|rival| rival.is_repeatable >= cached.is_repeatable).unwrap_or(&cached).clone();
        let replaced = partitions.insert(partition, Entry { cached: winner.clone(), last_used });
        // The user's destructors run outside the lock.
        drop((entries, replaced));
        changes.push(CacheChange { rdd, partition, size: Some(winner.size()) });
        winner
    }

    pub(crate) fn remove(&self, rdd: RddId, partition: usize, changes: &mut Vec<CacheChange>) {
        let removed = self.0.lock().by_rdd.get_mut(&rdd).and_then(|partitions| partitions.remove(&partition));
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
        let candidates = others.flat_map(|(rdd, partitions)| partitions.iter_mut().map(|entry| (*rdd, entry)));
        // One that is being read would free nothing.
        let idle =
            candidates.filter(|(_, (_, entry))| entry.last_used.is_some() && Arc::strong_count(&entry.cached) == 1);
        let Some((rdd, (&partition, entry))) = idle.min_by_key(|(_, (_, entry))| entry.last_used) else { return false };
        entry.last_used = None;
        let victim = entry.cached.clone();
        drop(entries);

        // It stays readable while it is written out. If that fails it is dropped, and computed again when needed.
        let on_disk = victim.level.uses_disk().then(|| victim.to_blocks(space, false).ok()).flatten();
        let Some(on_disk) = on_disk.map(CachedPartition::from) else {
            self.remove(rdd, partition, changes);
            return true;
        };
        space.count_spill(on_disk.records(), on_disk.size().disk - victim.size().disk);
        let mut entries = self.0.lock();
        let entry = entries.by_rdd.get_mut(&rdd).and_then(|partitions| partitions.get_mut(&partition));
        if let Some(entry) = entry.filter(|entry| Arc::ptr_eq(&entry.cached, &victim)) {
            changes.push(CacheChange { rdd, partition, size: Some(on_disk.size()) });
            entry.cached = Arc::new(on_disk);
        }
        drop(entries);
        true
    }
}
