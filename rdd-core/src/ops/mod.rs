//! Transformations and actions. A few are built on a kind of RDD, and the rest are derived from those.

mod actions;
mod by_key;
mod cogroup;
mod combine;
mod join;
mod narrow;
mod partitionwise;
mod sort;
mod sources;

pub use crate::kinds::Integer;
