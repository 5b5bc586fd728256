//! How a shuffle is divided, and where a record goes in it.

use std::hash::Hash;

use crate::hash::{hash_partition, position, stable_hash};

/// Beyond this many blocks, the places being written to no longer fit in the CPU's cache.
const MOST_BLOCKS: usize = 1 << 13;

/// The shape of a shuffle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Layout {
    /// How many map tasks there are. Each assumes that the others write about as much as it does.
    pub maps: usize,
    /// How many buckets each writes, up to [`Layout::MOST_REDUCERS`].
    pub reducers: usize,
    /// Whether reducers will read by [`Slice`](crate::Slice).
    pub is_sliced: bool,
}

impl Layout {
    /// The widest shuffle.
    pub const MOST_REDUCERS: usize = 1 << 24;

    /// The most slices that a bucket can have, as a power of two.
    pub fn most_slice_bits(&self) -> u32 {
        if self.is_sliced { (MOST_BLOCKS / self.reducers.max(1)).max(1).ilog2() } else { 0 }
    }
}

/// Where a record goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// Its bucket.
    pub reducer: usize,
    /// Its place within the bucket. Slices are ranges of positions, and are read in ascending order.
    pub position: u16,
}

impl Route {
    /// The route into `reducer`'s bucket that aggregations and joins expect, for a key with this [`stable_hash`].
    #[inline]
    pub fn in_bucket(reducer: usize, hash: u64) -> Self {
        Self { reducer, position: position(hash, 0) }
    }

    /// The route of a key under hash partitioning.
    #[inline]
    pub fn by_hash(key: &impl Hash, reducers: usize) -> Self {
        let hash = stable_hash(key);
        Self::in_bucket(hash_partition(hash, reducers), hash)
    }
}
