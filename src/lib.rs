//! Spark's RDD engine for stable Rust.
//!
//! This crate only wires the others together. [`Rdd`] has the operations and [`Context`] the sources.

mod builder;
mod observers;

pub use builder::{Builder, builder, context};
pub use firesteel_dag_scheduler::{self as dag_scheduler, Event, Listener};
pub use firesteel_observers::{EventLogReader, EventLogWriter};
pub use firesteel_pregel as pregel;
pub use firesteel_rdd_core::*;
pub use firesteel_rdd_io as io;
#[cfg(feature = "cluster")]
pub use firesteel_scheduler_cluster as cluster;
pub use firesteel_shuffle as shuffle;
#[cfg(feature = "ui")]
pub use firesteel_web_ui::WebUi;

/// Records that own memory are allocated by the million, and the system's allocator is much slower at that.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What most programs need: `use firesteel::prelude::*;`.
pub mod prelude {
    pub use firesteel_rdd_core::{
        Context, HashPartitioner, Partitioner, Rdd, SelfDescribing, StorageLevel, capture, share,
    };
    pub use firesteel_rdd_io::{Checkpoints, Compression, Csv, IntoFolders, Output, ReadOptions, Saves, Sources};
    #[cfg(feature = "parquet")]
    pub use firesteel_rdd_io::{ColumnType, Parquet};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
