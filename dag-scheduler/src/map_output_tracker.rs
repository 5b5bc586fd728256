//! Which map outputs exist, and where.

use std::sync::{Arc, Weak};

use firesteel_rdd_core::{ExecutorId, Lineage, MapStatus, OutputId, ShuffleDependency, ShuffleId};

use crate::{collections::Map, ids::StageId};

/// With more map tasks than this, adding up a reducer's input by host costs more than it could save.
const MOST_MAPS_FOR_LOCALITY: usize = 500;

/// A map partition of a shuffle.
pub(crate) type MapId = (ShuffleId, usize);

/// The one owner of which map partitions are complete. It knows a shuffle from its first job until its release.
#[derive(Default)]
pub(crate) struct MapOutputTracker {
    shuffles: Map<ShuffleId, Shuffle>,
    by_executor: Map<ExecutorId, Map<u64, MapId>>,
}

struct Shuffle {
    stage: StageId,
    parent: Weak<Lineage>,
    maps: Vec<MapSlot>,
    missing: usize,
    /// Shared by every stage that reads the shuffle, until an output changes.
    snapshot: Option<Arc<[OutputId]>>,
    /// Whether anything that is still trusted may have been computed from it.
    has_readers: bool,
    attempts: Attempts,
}

#[derive(Clone, Default)]
struct MapSlot {
    output: Option<OutputId>,
    /// Outlives the output, to be compared with its replacement.
    fingerprint: Option<u64>,
    bytes_by_reducer: Vec<u64>,
}

/// How often a stage and each of its partitions have been tried.
#[derive(Default)]
pub(crate) struct Attempts {
    pub(crate) stage: u32,
    pub(crate) tasks: Vec<u32>,
}

/// How a new map output compares with the one before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Registered {
    /// The partition had never been finished.
    First,
    /// It holds the same records, or nothing has read the old ones.
    Replaced,
    /// It holds other records than those that have been read.
    Changed,
}

impl MapOutputTracker {
    pub(crate) fn add_shuffle(&mut self, dependency: &ShuffleDependency, stage: StageId) {
        let missing = dependency.parent.num_partitions;
        let shuffle = Shuffle {
            stage,
            parent: Arc::downgrade(&dependency.parent),
            maps: vec![MapSlot::default(); missing],
            missing,
            snapshot: None,
            has_readers: false,
            attempts: Attempts::default(),
        };
        self.shuffles.insert(dependency.id, shuffle);
    }

    pub(crate) fn remove_shuffle(&mut self, id: ShuffleId) {
        for slot in self.shuffles.remove(&id).into_iter().flat_map(|shuffle| shuffle.maps) {
            slot.output.into_iter().for_each(|output| self.unlist(output));
        }
    }

    pub(crate) fn knows(&self, id: ShuffleId) -> bool {
        self.shuffles.contains_key(&id)
    }

    pub(crate) fn stage(&self, id: ShuffleId) -> StageId {
        self.shuffles[&id].stage
    }

    /// Where a map stage leaves its counts while no job needs it.
    pub(crate) fn attempts(&mut self, id: ShuffleId) -> &mut Attempts {
        &mut self.shuffle(id).attempts
    }

    pub(crate) fn is_complete(&self, id: ShuffleId) -> bool {
        self.shuffles[&id].missing == 0
    }

    pub(crate) fn has_output(&self, (id, partition): MapId) -> bool {
        self.shuffles[&id].maps[partition].output.is_some()
    }

    /// Records the output of a partition that has none.
    pub(crate) fn register(&mut self, map: MapId, status: MapStatus) -> Registered {
        self.by_executor.entry(status.executor()).or_default().insert(status.output.task, map);
        let shuffle = self.shuffle(map.0);
        shuffle.missing -= 1;
        let keeps_sizes = shuffle.maps.len() <= MOST_MAPS_FOR_LOCALITY;
        let slot = &mut shuffle.maps[map.1];
        slot.output = Some(status.output);
        slot.bytes_by_reducer = if keeps_sizes { status.bytes_by_reducer } else { Vec::new() };
        match slot.fingerprint.replace(status.fingerprint) {
            None => Registered::First,
            Some(old) if old != status.fingerprint && shuffle.has_readers => Registered::Changed,
            Some(_) => Registered::Replaced,
        }
    }

    /// The outputs of a complete shuffle, for a stage that is about to read them.
    pub(crate) fn snapshot(&mut self, id: ShuffleId) -> Option<Arc<[OutputId]>> {
        let shuffle = self.shuffle(id);
        if shuffle.missing > 0 {
            return None;
        }
        shuffle.has_readers = true;
        Some(shuffle.snapshot.get_or_insert_with(|| shuffle.maps.iter().flat_map(|slot| slot.output).collect()).clone())
    }

    /// Notes that everything computed from the shuffle has been thrown away.
    pub(crate) fn forget_readers(&mut self, id: ShuffleId) {
        self.shuffle(id).has_readers = false;
    }

    /// The partition whose output this is, unless it has been lost or replaced.
    pub(crate) fn find(&self, output: OutputId) -> Option<MapId> {
        self.by_executor.get(&ExecutorId(output.executor))?.get(&output.task).copied()
    }

    /// Forgets an output, and says whose it was.
    pub(crate) fn unregister(&mut self, output: OutputId) -> Option<MapId> {
        let map = self.find(output)?;
        self.unlist(output);
        let shuffle = self.shuffle(map.0);
        shuffle.maps[map.1].output = None;
        shuffle.missing += 1;
        shuffle.snapshot = None;
        Some(map)
    }

    pub(crate) fn outputs(&self, id: ShuffleId) -> impl Iterator<Item = OutputId> {
        self.shuffles[&id].maps.iter().filter_map(|slot| slot.output)
    }

    pub(crate) fn outputs_on(&self, executor: ExecutorId) -> impl Iterator<Item = OutputId> {
        let tasks = self.by_executor.get(&executor).into_iter().flat_map(Map::keys);
        tasks.map(move |&task| OutputId { executor: executor.0, task })
    }

    /// Where a reducer's input is, block by block, if the sizes are kept.
    pub(crate) fn blocks(&self, id: ShuffleId, reducer: usize) -> impl Iterator<Item = (ExecutorId, u64)> {
        let maps = self.shuffles[&id].maps.iter();
        maps.map_while(move |slot| Some((ExecutorId(slot.output?.executor), *slot.bytes_by_reducer.get(reducer)?)))
    }

    /// Each shuffle with the RDD that its map tasks compute.
    pub(crate) fn lineages(&self) -> impl Iterator<Item = (ShuffleId, Arc<Lineage>)> {
        self.shuffles.iter().filter_map(|(&id, shuffle)| Some((id, shuffle.parent.upgrade()?)))
    }

    pub(crate) fn len(&self) -> usize {
        self.shuffles.len() + self.by_executor.len()
    }

    fn shuffle(&mut self, id: ShuffleId) -> &mut Shuffle {
        self.shuffles.get_mut(&id).expect("a shuffle is known for as long as a job can reach it")
    }

    fn unlist(&mut self, output: OutputId) {
        let executor = ExecutorId(output.executor);
        if let Some(outputs) = self.by_executor.get_mut(&executor) {
            outputs.remove(&output.task);
            if outputs.is_empty() {
                self.by_executor.remove(&executor);
            }
        }
    }
}
