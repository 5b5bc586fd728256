//! Finished map outputs, and finding a reducer's blocks in them.

use std::{ops::Range, sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::RwLock;

use super::{
    directory::Directory,
    gather::{Found, Gathered},
    index,
};
use crate::{
    error::{Error, OutputId, Result},
    memory::Reservation,
    storage::{Block, Bytes, Store},
    workspace::Workspace,
};

/// Blocks in the order of their reducers.
#[derive(Debug)]
pub(super) struct Run {
    pub store: Arc<Store>,
    pub start: u64,
    pub finder: Finder,
}

#[derive(Debug)]
pub(super) enum Finder {
    Directory {
        directory: Directory,
        _memory: Reservation,
    },
    /// Where the run's index is in its store.
    Index(Range<usize>),
}

/// What one attempt at a map task wrote. Its file is removed when it and its blocks have been dropped.
#[derive(Debug, Default)]
pub struct MapOutput {
    pub(super) is_sliced: bool,
    pub(super) runs: Vec<Run>,
    /// How many records it holds, after any combining.
    pub records: u64,
    /// How many bytes they take.
    pub bytes: u64,
    /// The bytes of each bucket, unless there are more than a thousand.
    pub bytes_by_reducer: Vec<u64>,
    /// A sum over the records that the writer was given and their reducers. Order and spills do not change it.
    pub fingerprint: u64,
    /// The time spent arranging and storing runs.
    pub write_time: Duration,
}

impl MapOutput {
    /// One reducer's blocks.
    pub fn bucket(&self, reducer: usize) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        self.find_bucket(reducer, None, |found| blocks.push(found.into_block())).map(|()| blocks)
    }

    #[inline]
    fn prefetch(&self, reducer: usize) {
        if let Some(Run { store, finder: Finder::Directory { directory, .. }, .. }) = self.runs.first() {
            directory.prefetch(reducer, store.in_memory().unwrap_or_default());
        }
    }

    #[inline]
    fn find_bucket(&self, reducer: usize, origin: Option<OutputId>, mut visit: impl FnMut(Found)) -> Result<()> {
        let mut mapped = None::<Arc<Bytes>>;
        for Run { store, start, finder } in &self.runs {
            let add = |entry| visit(Found { store, run_start: *start, entry, origin });
            let index = match finder {
                Finder::Index(index) => index,
                Finder::Directory { directory, .. } => {
                    directory.entries(reducer..reducer + 1).for_each(add);
                    continue;
                }
            };
            let lost = |damage: &dyn std::fmt::Display| Error::Lost { output: origin, reason: store.describe(damage) };
            let bytes = match (store.in_memory(), &mut mapped) {
                (Some(bytes), _) => bytes,
                // All the runs that are on disk are in one file.
                (None, Some(file)) => file,
                (None, unopened) => {
                    let file = store.check().and_then(|()| store.bytes()).map_err(|cause| lost(&cause))?;
                    &unopened.insert(file)[..]
                }
            };
            let found = index::search(&bytes[index.clone()], reducer, add);
            found.ok_or_else(|| lost(&"its index is damaged"))?;
        }
        Ok(())
    }
}

/// Where a reducer gets its blocks: from this process's outputs, or over a network.
pub trait BlockSource: Send + Sync {
    /// The blocks of `reducer`'s bucket in each of `outputs`. Unless they are sliced, they come in the order of
    /// `outputs`, and each has the right [`origin`](Block::origin), so that parts of a bucket can be put back in order.
    fn fetch(&self, outputs: &[OutputId], reducer: usize, space: &Workspace) -> Result<Vec<Block>>;
}

/// The map outputs that this process holds.
#[derive(Debug, Default)]
pub struct OutputStore(RwLock<HashMap<OutputId, MapOutput>>);

impl OutputStore {
    /// Makes an output available to reducers.
    pub fn publish(&self, id: OutputId, output: MapOutput) {
        self.0.write().insert(id, output);
    }

    /// Forgets an output. Reducers that have fetched from it can finish reading.
    pub fn remove(&self, id: OutputId) {
        let removed = self.0.write().remove(&id);
        // Deleting a large file takes a while, so it happens outside the lock.
        drop(removed);
    }

    /// Like [`BlockSource::fetch`], for a reader that fetches nowhere else and so needs no origins.
    pub fn fetch_whole(&self, outputs: &[OutputId], reducer: usize, space: &Workspace) -> Result<Vec<Block>> {
        self.gather(outputs, reducer, space, true)
    }

    fn gather(&self, outputs: &[OutputId], reducer: usize, space: &Workspace, is_whole: bool) -> Result<Vec<Block>> {
        space.check_cancelled()?;
        let mut blocks = Gathered::new(space.budget());
        // The lock is let go now and then, since a map task that waits to publish holds up all other readers.
        for outputs in outputs.chunks(64) {
            let held = self.0.read();
            let found: Vec<_> = outputs.iter().map(|id| held.get(id)).collect();
            found.iter().flatten().for_each(|output| output.prefetch(reducer));
            for (&id, output) in outputs.iter().zip(found) {
                let missing = || Error::Lost { output: Some(id), reason: "its executor does not have it".to_owned() };
                let output = output.ok_or_else(missing)?;
                let may_join = is_whole || output.is_sliced;
                output.find_bucket(reducer, Some(id), |found| blocks.add(found, may_join))?;
            }
        }
        Ok(blocks.finish())
    }
}

impl BlockSource for OutputStore {
    fn fetch(&self, outputs: &[OutputId], reducer: usize, space: &Workspace) -> Result<Vec<Block>> {
        self.gather(outputs, reducer, space, false)
    }
}
