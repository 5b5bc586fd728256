//! The path that every source shares: list the files, plan the splits, and read each with a [`Format`].

mod braces;
mod file;
mod format;
mod listing;
mod options;
mod paths;
mod plan;
mod rdd;
mod splits;

pub(crate) use file::Files;
pub use file::InputFile;
#[cfg(feature = "parquet")]
pub(crate) use format::MeteredFile;
pub(crate) use format::{Format, Halt, Input, Records};
pub(crate) use options::Decoding;
pub use options::ReadOptions;
pub use paths::Paths;
pub(crate) use plan::Plan;
pub(crate) use rdd::FileRdd;
pub(crate) use splits::Split;
