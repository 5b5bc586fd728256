//! What goes into a task and what comes out. On a cluster, all of it crosses the network.

use std::{collections::HashMap, sync::Arc, time::Duration};

use firesteel_shuffle::OutputId;
use serde::{Deserialize, Serialize};

use super::payload::Payload;
use crate::{
    cache::CacheChange,
    failure::TaskFailure,
    ids::{ExecutorId, RddId, ShuffleId, TaskId, ValueId},
};

/// The outputs of each finished shuffle that a stage may read, in the order of their map partitions.
pub type ShuffleInputs = HashMap<ShuffleId, Arc<[OutputId]>>;

/// One attempt at one partition of a stage.
#[derive(Clone, Debug)]
pub struct TaskInput {
    /// This attempt's id, which also names its map output.
    pub id: TaskId,
    /// The partition of the stage's last RDD.
    pub partition: usize,
    /// How many attempts at this partition came before.
    pub attempt: u32,
    /// Where the stage's shuffled input is.
    pub shuffles: Arc<ShuffleInputs>,
}

/// How an attempt ended.
#[derive(Debug, Serialize, Deserialize)]
pub struct TaskReport {
    /// What it produced, or why it failed.
    pub outcome: Result<TaskOutput, TaskFailure>,
    /// What it read, wrote and spilled.
    pub metrics: TaskMetrics,
    /// What it added to accumulators. If it failed, only what it added for the partitions that it cached.
    pub accumulators: Vec<AccumulatorUpdate>,
    /// What changed in its executor's cache, even if it failed.
    pub cache_changes: Vec<CacheChange>,
}

/// What a successful task produced.
#[derive(Debug, Serialize, Deserialize)]
pub enum TaskOutput {
    /// From a shuffle map task.
    Map(MapStatus),
    /// From a result task.
    Result(Payload),
}

/// Where a map task's output is, and what it holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MapStatus {
    /// The output's name: the executor that holds it and the attempt that wrote it.
    pub output: OutputId,
    /// Equal for two attempts that were given the same records, in whatever order and however they spilled.
    pub fingerprint: u64,
    /// Bytes for each reducer. Empty where there are too many reducers for their locality to matter.
    pub bytes_by_reducer: Vec<u64>,
}

impl MapStatus {
    /// The executor that holds the output.
    pub fn executor(&self) -> ExecutorId {
        ExecutorId(self.output.executor)
    }
}

/// Whose closures added to an accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum UpdateOrigin {
    /// An RDD's.
    Rdd(RddId),
    /// Those of a shuffle's map side.
    Shuffle(ShuffleId),
    /// The action's own.
    Action,
}

/// What the closures of one RDD added to one accumulator while they computed one partition.
#[derive(Debug, Serialize, Deserialize)]
pub struct AccumulatorUpdate {
    /// The accumulator.
    pub accumulator: ValueId,
    /// Whose closures made it.
    pub origin: UpdateOrigin,
    /// The partition.
    pub partition: usize,
    /// False if the partition's reader stopped early.
    pub is_complete: bool,
    /// The sum of what was added.
    pub value: Payload,
}

/// An amount of data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    /// How many records.
    pub records: u64,
    /// How many bytes.
    pub bytes: u64,
}

impl std::ops::AddAssign for Volume {
    fn add_assign(&mut self, other: Self) {
        self.records += other.records;
        self.bytes += other.bytes;
    }
}

/// What a task read, wrote and spilled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskMetrics {
    /// From the start of the task to its end, on its executor.
    pub run_time: Duration,
    /// Read from files.
    pub input: Volume,
    /// Read from the cache.
    pub cache_read: Volume,
    /// Saved to files.
    pub output: Volume,
    /// Fetched from map outputs.
    pub shuffle_read: Volume,
    /// Written to its map output.
    pub shuffle_write: Volume,
    /// The time spent arranging and storing that output.
    pub shuffle_write_time: Duration,
    /// Written to disk for lack of memory.
    pub spill: Volume,
}
