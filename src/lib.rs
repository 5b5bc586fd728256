//! Spark's RDD engine for stable Rust.
//!
//! ```
//! use firesteel::prelude::*;
//!
//! let sc = firesteel::context()?; // FIRESTEEL_MASTER picks the backend
//! let sums = sc.range(0..10).map(|n| (n % 2, n)).reduce_by_key(|a, b| a + b);
//! assert_eq!(sums.sort_by_key().collect()?, [(0, 20), (1, 25)]);
//! # Ok::<_, firesteel::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Start | [`context()`], or [`builder()`] to choose [`Settings`] in code |
//! | Make an RDD | [`Context`], and [`io::Sources`] for files |
//! | Transform it and get results | [`Rdd`], and [`io::Saves`] for files |
//! | Use a variable in a closure | [`capture!`], [`Broadcast`], [`Accumulator`], [`Resource`] |
//! | Work on a graph | [`pregel`] |
//!
//! This crate only wires the others together. The manual is in its `docs` folder.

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

/// The pages whose code is compiled and run as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/closures.md")]
    struct Closures;
    #[doc = include_str!("../docs/files.md")]
    struct Files;
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../docs/settings.md")]
    struct Settings;
    #[doc = include_str!("../docs/ui.md")]
    struct Ui;
}
