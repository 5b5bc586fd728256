//! Transformations and actions. A few are built on a kind of RDD, and the rest are derived from those.
//!
//! The primitives are in `partitionwise`, `combine`, `sort`, `join` and `cogroup`.

mod actions;
mod arguments;
mod broadcast_join;
mod by_key;
mod cogroup;
mod combine;
mod counting;
mod extremes;
mod extremes_by_key;
mod fallible;
mod gather;
mod histogram;
mod join;
mod key_range;
mod local_iter;
mod narrow;
mod order;
mod partitions;
mod partitionwise;
mod pipe;
mod reduce;
mod sample;
mod sets;
mod sort;
mod sources;
mod stats;
mod streaming_groups;
mod take_sample;
mod zip;

pub use histogram::Histogram;
pub use stats::Stats;
pub use streaming_groups::Values;
