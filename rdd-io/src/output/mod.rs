//! The path that every save shares: tasks write files with a [`FileFormat`], and the driver commits them.

mod folders;
mod format;
mod job;
mod options;
mod rows;

pub use folders::InFolders;
pub(crate) use format::{FileFormat, WriteOptions, Writer};
pub(crate) use job::Savable;
pub use options::Output;
pub(crate) use rows::{RowFormat, Rows};
