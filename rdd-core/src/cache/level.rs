//! Where a persisted RDD keeps its partitions.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Where a persisted RDD keeps its partitions. A partition that finds no room is computed again when it is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StorageLevel {
    /// As Rust values, which are read without decoding.
    Memory,
    /// Encoded, which takes less memory where records own heap data.
    MemorySerialized,
    /// As Rust values, and on disk where they do not fit.
    MemoryAndDisk,
    /// Encoded, and on disk where they do not fit.
    MemoryAndDiskSerialized,
    /// On disk alone.
    Disk,
}

impl StorageLevel {
    pub(crate) fn keeps_values(self) -> bool {
        matches!(self, Self::Memory | Self::MemoryAndDisk)
    }

    pub(crate) fn uses_memory(self) -> bool {
        self != Self::Disk
    }

    pub(crate) fn uses_disk(self) -> bool {
        !matches!(self, Self::Memory | Self::MemorySerialized)
    }
}

/// Spark's description of the level.
impl fmt::Display for StorageLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let disk = if self.uses_disk() { "Disk " } else { "" };
        let memory = if self.uses_memory() { "Memory " } else { "" };
        let form = if self.keeps_values() { "Deserialized" } else { "Serialized" };
        write!(f, "{disk}{memory}{form} 1x Replicated")
    }
}
