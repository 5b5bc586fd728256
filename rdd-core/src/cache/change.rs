//! What the scheduler is told about an executor's cache.

use serde::{Deserialize, Serialize};

use crate::ids::RddId;

/// A partition that entered, left or moved within an executor's cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CacheChange {
    /// The persisted RDD.
    pub rdd: RddId,
    /// The partition.
    pub partition: usize,
    /// What it takes up now, or `None` if it is gone.
    pub size: Option<CachedSize>,
}

/// What cached partitions take up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CachedSize {
    /// Bytes of memory.
    pub memory: u64,
    /// Bytes on disk.
    pub disk: u64,
}
