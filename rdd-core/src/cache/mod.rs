//! An executor's cache of computed partitions.

mod change;
mod level;
mod partition;
mod store;
mod writer;

pub use change::{CacheChange, CachedSize};
pub use level::StorageLevel;
pub use partition::CachedBlocks;
pub(crate) use partition::CachedPartition;
pub(crate) use store::CacheStore;
pub(crate) use writer::CacheWriter;
