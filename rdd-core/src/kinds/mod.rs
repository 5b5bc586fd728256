//! The kinds of RDD that operations are made of.

mod cartesian;
mod coalesced;
mod cogrouped;
mod invalid;
mod map_partitions;
mod parallel_collection;
mod prepared;
mod range;
mod shuffle;
mod shuffled;
mod union;
mod unordered;
mod zipped;

pub(crate) use cartesian::CartesianRdd;
pub(crate) use coalesced::CoalescedRdd;
pub(crate) use cogrouped::{CoGroupedRdd, Side};
pub(crate) use map_partitions::MapPartitionsRdd;
pub(crate) use parallel_collection::ParallelCollectionRdd;
pub(crate) use prepared::PreparedRdd;
pub use range::Integer;
pub(crate) use range::RangeRdd;
pub(crate) use shuffle::Shuffle;
pub(crate) use shuffled::ShuffledRdd;
pub(crate) use union::union;
pub(crate) use unordered::emit_unordered;
pub(crate) use zipped::ZippedPartitionsRdd;
