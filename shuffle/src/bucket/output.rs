//! Finished map outputs, and finding a reducer's blocks in them.

use std::{ops::Range, sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::RwLock;

use super::index;
use crate::{
    error::{Error, OutputId, Result},
    storage::{Block, Store},
    workspace::Workspace,
};

/// Blocks in the order of their reducers, followed by their index.
#[derive(Debug)]
pub(super) struct Run {
    pub store: Arc<Store>,
    pub start: u64,
    pub index: Range<usize>,
}

/// What one attempt at a map task wrote. Its file is removed when it and its blocks have been dropped.
#[derive(Debug, Default)]
pub struct MapOutput {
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
        self.find_bucket(reducer, None, &mut blocks).map(|()| blocks)
    }

    pub(super) fn find_bucket(&self, reducer: usize, origin: Option<OutputId>, blocks: &mut Vec<Block>) -> Result<()> {
        let mut is_file_checked = false;
        for Run { store, start, index } in &self.runs {
            let lost = |damage: &dyn std::fmt::Display| Error::Lost { output: origin, reason: store.describe(damage) };
            if store.is_on_disk() && !std::mem::replace(&mut is_file_checked, true) {
                store.check().map_err(|cause| lost(&cause))?;
            }
            let bytes = store.bytes().map_err(|cause| lost(&cause))?;
            let found = index::search(&bytes[index.clone()], reducer, |entry| {
                blocks.push(Block { store: store.clone(), offset: start + entry.offset, header: entry.header, origin });
            });
            found.ok_or_else(|| lost(&"its index is damaged"))?;
        }
        Ok(())
    }
}

/// Where a reducer gets its blocks: from this process's outputs, or over a network.
pub trait BlockSource: Send + Sync {
    /// The blocks of `reducer`'s bucket in each of `outputs`, in the order of `outputs`.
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

    /// How many outputs it holds.
    pub fn count(&self) -> usize {
        self.0.read().len()
    }
}

impl BlockSource for OutputStore {
    fn fetch(&self, outputs: &[OutputId], reducer: usize, space: &Workspace) -> Result<Vec<Block>> {
        space.check_cancelled()?;
        let (held, mut blocks) = (self.0.read(), Vec::new());
        for &id in outputs {
            let missing = || Error::Lost { output: Some(id), reason: "its executor does not have it".to_owned() };
            held.get(&id).ok_or_else(missing)?.find_bucket(reducer, Some(id), &mut blocks)?;
        }
        Ok(blocks)
    }
}
