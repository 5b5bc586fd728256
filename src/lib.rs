//! Spark's RDD engine for stable Rust.
//!
//! This crate only wires the others together. [`Rdd`] has the operations and [`Context`] the sources.

pub use firesteel_dag_scheduler as dag_scheduler;
pub use firesteel_rdd_core::*;
pub use firesteel_shuffle as shuffle;

/// What most programs need: `use firesteel::prelude::*;`.
pub mod prelude {
    pub use firesteel_rdd_core::{Context, HashPartitioner, Partitioner, Rdd, SelfDescribing, StorageLevel, share};
}
