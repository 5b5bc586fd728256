//! Files in and out: text, CSV, JSON lines, Parquet and object files, on a file system or an object store.
//!
//! [`Sources`] adds the readers to a context, and [`Saves`], [`IntoFolders`] and [`Checkpoints`] add the writers to an
//! RDD. From the top down:
//!
//! | Module | Holds |
//! |---|---|
//! | `sources`, `saves`, `checkpoint` | Those methods |
//! | `text`, `csv`, `json`, `parquet`, `object` | The formats, each of which reads a split and writes a file |
//! | `record` | What the formats learn from the user's serde types |
//! | `input` | Listing, splitting and packing, and the RDD that reads the splits |
//! | `output` | The job that writes files and commits them |
//! | `store` | A file system or an object store, each with a commit of its own |
//! | `compression`, `hive`, `error` | Stream codecs, `name=value` folders, and errors that name their file |
//!
//! The `parquet` feature adds Parquet, and `cloud` adds `s3://`, `gs://` and `az://`.

mod checkpoint;
mod compression;
mod csv;
mod error;
mod hive;
mod input;
mod json;
mod object;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod record;
mod saves;
mod sources;
mod store;
mod text;

pub use checkpoint::Checkpoints;
pub use compression::Compression;
pub use csv::Csv;
pub use input::{InputFile, Paths, ReadOptions};
pub use output::{InFolders, Output};
pub use saves::{IntoFolders, Saves};
pub use sources::Sources;

#[cfg(feature = "parquet")]
pub use self::parquet::{ColumnType, Parquet};
