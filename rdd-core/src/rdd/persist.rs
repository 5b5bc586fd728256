//! Keeping an RDD's partitions once they are computed.

use std::sync::Arc;

use super::{
    Rdd,
    node::{Node, ReadThrough},
};
use crate::{
    cache::{CacheWriter, CachedPartition, StorageLevel},
    call_site::CallSite,
    data::{Data, Portable},
    failure::{Flow, Stop, TaskFailure},
    flow::{ByValue, Emitter, Sink},
    lease::Released,
    ship::{Erased, Upcast},
    task::{TaskContext, Volume},
};

impl<T: Data> Rdd<T> {
    /// Keeps each partition once it is computed: in memory, and on disk where it does not fit.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let squares = sc.range_with(0..100u64, 4).map(|n| n * n).cache();
    /// assert_eq!(squares.count()?, 100);
    /// assert!(squares.to_debug_string().contains("CachedPartitions: 4"));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    pub fn cache(&self) -> Self {
        self.persist(StorageLevel::MemoryAndDisk)
    }

    /// Keeps each partition at `level` once it is computed. Any that are already kept stay as they are.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// # let sc = firesteel::builder().strict().build()?;
    /// let numbers = sc.range(0..100u64).persist(StorageLevel::Disk);
    /// assert_eq!(numbers.count()?, 100);
    /// assert!(numbers.to_debug_string().contains("MemorySize: 0 B; DiskSize: 800 B"));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    pub fn persist(&self, level: StorageLevel) -> Self {
        *self.0.persisted.lock() = Some((level, Erased::new(read_through::<T>, CallSite::current("persist"))));
        let mut persisted = self.lineage().persisted.lock();
        let lease =
            persisted.take().map_or_else(|| self.context().lease(Released::Cache(self.id())), |(_, lease)| lease);
        *persisted = Some((level, lease));
        self.clone()
    }
}

impl<T> Rdd<T> {
    /// Frees its cached partitions now, and keeps no more.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let numbers = sc.range(0..100).cache();
    /// numbers.count()?;
    /// numbers.unpersist();
    /// assert!(!numbers.to_debug_string().contains("CachedPartitions"));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    pub fn unpersist(&self) {
        *self.0.persisted.lock() = None;
        let lease = self.lineage().persisted.lock().take();
        // The scheduler hears of it outside the lock, which it takes itself.
        drop(lease);
    }
}

impl<T, F> Upcast<ReadThrough<T>> for F
where
    F: Fn(&Node<T>, StorageLevel, &TaskContext, &mut dyn Sink<T>) -> Flow + Portable,
{
    fn upcast(self: Arc<Self>) -> Arc<ReadThrough<T>> {
        self
    }
}

fn read_through<T: Data>(node: &Node<T>, level: StorageLevel, task: &TaskContext, sink: &mut dyn Sink<T>) -> Flow {
    let (env, partition) = (&task.state.env, task.partition());
    let fetch = || Some(Arc::new(env.remote.as_ref()?.fetch_cached(node.id, partition, task.workspace())?.into()));
    let found = env.cache.get(node.id, partition).or_else(fetch);
    // An order that a recomputation might not repeat is no use to a reader that depends on it.
    let mut found = found.filter(|cached| cached.is_repeatable || !task.needs_repeatable_order);
    Emitter::run(sink, task, &mut |out| {
        let cached = match found.take() {
            Some(cached) => {
                let (records, size) = (cached.records(), cached.size());
                task.state.metrics.borrow_mut().cache_read += Volume { records, bytes: size.memory + size.disk };
                task.state.has_met_loose_order.update(|has_met| has_met || !cached.is_repeatable);
                cached
            }
            None => match fill(node, level, task, out)? {
                Some(cached) => cached,
                None => return Ok(()),
            },
        };
        emit_cached(&cached, out).inspect_err(|stop| {
            // It may be this partition's file that is damaged, so the next attempt must not find it.
            if matches!(stop.failure(), Some(TaskFailure::Transient(_))) {
                env.cache.remove(node.id, partition, &mut task.state.cache_changes.borrow_mut());
            }
        })
    })
}

/// Computes a whole partition into the cache. If it finds no room, its records go to `out` instead.
fn fill<T: Data>(
    node: &Node<T>,
    level: StorageLevel,
    task: &TaskContext,
    out: &mut Emitter<T>,
) -> Result<Option<Arc<CachedPartition>>, Stop> {
    let state = &*task.state;
    let mut writer = CacheWriter::new(&state.env.cache, task.workspace(), node.id, level);
    let had_met_loose_order = state.has_met_loose_order.replace(false);
    let (earlier_updates, mut is_streaming) = (state.updates.borrow().len(), false);
    let mut keep_or_pass_on = ByValue(|record| {
        if is_streaming {
            return out.emit(record);
        }
        writer.push(record)?;
        is_streaming = writer.is_full;
        if is_streaming { emit_cached(&writer.finish(false)?, out) } else { Ok(()) }
    });
    let mut eager = task.clone();
    eager.is_lazy = false;
    let flow = node.compute_afresh(&eager, &mut keep_or_pass_on);
    let is_repeatable = !state.has_met_loose_order.get();
    state.has_met_loose_order.set(had_met_loose_order || !is_repeatable);

    let cached = flow.and_then(|()| Ok(writer.finish(is_repeatable)?));
    let changes = &mut *state.cache_changes.borrow_mut();
    changes.append(&mut writer.changes);
    let cached = cached?;
    let is_kept = !writer.is_full && node.persisted.lock().is_some();
    Ok(match (is_streaming, is_kept) {
        (true, _) => None,
        (false, true) => {
            state.cached_updates.borrow_mut().extend(state.updates.borrow_mut().drain(earlier_updates..));
            Some(state.env.cache.put(node.id, task.partition(), cached, changes))
        }
        (false, false) => Some(Arc::new(cached)),
    })
}

fn emit_cached<T: Data>(cached: &CachedPartition, out: &mut Emitter<T>) -> Flow {
    cached.chunks().iter().try_for_each(|chunk| out.emit_borrowed(chunk))?;
    cached.check_files()?;
    cached.blocks.iter().try_for_each(|block| block.for_each(|record| out.emit(record)))
}
