//! The kinds of RDD that operations are made of.

mod cartesian;
mod cogrouped;
mod invalid;
mod map_partitions;
mod parallel_collection;
mod range;
mod shuffle;
mod shuffled;
mod union;

pub(crate) use cartesian::CartesianRdd;
pub(crate) use cogrouped::{CoGroupedRdd, Side};
pub(crate) use map_partitions::MapPartitionsRdd;
pub(crate) use parallel_collection::ParallelCollectionRdd;
pub use range::Integer;
pub(crate) use range::RangeRdd;
pub(crate) use shuffle::{Shuffle, emit_unordered};
pub(crate) use shuffled::ShuffledRdd;
pub(crate) use union::union;
