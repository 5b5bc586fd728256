//! What every store can do.

use std::{
    io::{self, Read},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use super::save::{FileName, Save, SaveMode, Sink, Ticket};

/// One version of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileStatus {
    pub(crate) path: String,
    pub(crate) len: u64,
    /// Differs once the file has been changed or replaced.
    pub(crate) version: String,
}

/// Something in a folder.
#[derive(Debug)]
pub(crate) enum Entry {
    File(FileStatus),
    Folder(String),
}

pub(crate) trait Store: Send + Sync {
    /// What is at a path, if anything.
    fn entry(&self, path: &str) -> io::Result<Option<Entry>>;

    /// Whether text that may be a glob or a list is really the name of something.
    fn exists(&self, path: &str) -> bool {
        matches!(self.entry(path), Ok(Some(_)))
    }

    /// The entries of a folder whose names are wanted, in any order.
    fn list(&self, folder: &str, is_wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<Entry>>;

    /// The files that `list` finds, less any that belong to an unfinished or a replaced output.
    fn committed(&self, list: &dyn Fn() -> io::Result<Vec<FileStatus>>) -> io::Result<Vec<FileStatus>> {
        list()
    }

    /// Whether the first save that writes into this folder has begun but not committed.
    fn is_unfinished(&self, _folder: &str) -> io::Result<bool> {
        Ok(false)
    }

    /// A range of a file. Reading fails, rather than ending early, if the file is no longer that version.
    fn read(&self, file: &FileStatus, range: Range<u64>) -> io::Result<Box<dyn Read + Send>>;

    /// The least that is worth asking for in one read.
    #[cfg(feature = "parquet")]
    fn efficient_read(&self) -> u64;

    /// Starts a save, on the driver.
    fn begin(&self, folder: &str, mode: SaveMode) -> io::Result<Box<dyn Save>>;

    /// Starts a file of a save, in a task. `attempt` is unique among the save's files and their retries.
    fn create(&self, ticket: &Ticket, name: &FileName, attempt: &str) -> io::Result<Box<dyn Sink>>;

    /// Removes a folder and all that is in it.
    fn remove(&self, folder: &str) -> io::Result<()>;
}
