//! Where files are kept: a file system or an object store, behind one blocking interface.
//!
//! A path is a string, either absolute or a URL, so that it means the same to the driver and to every executor.

#[cfg(feature = "cloud")]
mod cloud;
mod local;
mod staging;

use std::{
    io::{self, Read, Write},
    ops::Range,
    sync::Arc,
};

pub(crate) use local::utf8;
use serde::{Deserialize, Serialize};

use crate::error::invalid;

/// The empty file that marks a finished output.
const SUCCESS: &str = "_SUCCESS";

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

/// What a save may do, and what it must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SaveMode {
    Create,
    Overwrite,
    /// As `Create`, for files that do not outlive the driver and so need not be synced.
    Temporary,
}

/// What a task needs to know to write into a save.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ticket {
    pub(crate) folder: String,
    id: String,
    mode: SaveMode,
}

impl Ticket {
    fn new(folder: &str, mode: SaveMode) -> Self {
        Self { folder: folder.to_owned(), id: unique_id(), mode }
    }
}

/// A file's place in an output, such as `day=1/part-00003` and `.csv.gz`.
pub(crate) struct FileName {
    pub(crate) stem: String,
    pub(crate) extension: String,
}

/// A file that a task is writing. No reader sees it unless the driver commits it.
pub(crate) trait Sink: Write + Send {
    fn finish(self: Box<Self>) -> io::Result<Staged>;
}

/// A finished file that waits for the commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Staged {
    /// Its path below the output's folder.
    pub(crate) name: String,
    pub(crate) len: u64,
    /// A staged file's name, or a multipart upload's id.
    handle: String,
    /// The parts of that upload.
    parts: Vec<String>,
}

/// A save under way. Dropping it removes whatever was not committed.
pub(crate) trait Save {
    fn ticket(&self) -> &Ticket;

    /// Makes these files, and no others, the output.
    fn commit(self: Box<Self>, files: Vec<Staged>) -> io::Result<()>;
}

/// The store that holds a path.
pub(crate) fn of(path: &str) -> io::Result<Arc<dyn Store>> {
    match url(path) {
        None => Ok(Arc::new(local::FileSystem)),
        #[cfg(feature = "cloud")]
        Some((scheme, bucket, _)) => cloud::bucket(scheme, bucket),
        #[cfg(not(feature = "cloud"))]
        Some((scheme, ..)) => Err(invalid(format!(
            "cannot open {scheme}:// paths. For s3://, gs:// and az://, turn on Firesteel's `cloud` feature"
        ))),
    }
}

/// A URL's scheme, bucket and key.
fn url(path: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = path.split_once("://")?;
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    scheme.chars().all(|letter| letter.is_ascii_alphanumeric()).then_some((scheme, bucket, key))
}

/// Splits a path into the folder that it starts from, which is never a pattern, and the rest.
pub(crate) fn anchor(path: &str) -> io::Result<(String, String)> {
    let path = path.strip_prefix("file://").unwrap_or(path);
    if path.is_empty() {
        return Err(invalid("the path is empty"));
    }
    match url(path) {
        Some((scheme, bucket, key)) => Ok((format!("{scheme}://{bucket}"), key.to_owned())),
        None => local::anchor(path),
    }
}

/// The form of a path that does not depend on the working directory.
pub(crate) fn absolute(path: &str) -> io::Result<String> {
    let (start, rest) = anchor(path)?;
    Ok(if rest.is_empty() { start } else { join(&start, rest.trim_end_matches('/')) })
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(std::path::is_separator).next().unwrap_or(path)
}

/// Sixteen random hex digits.
fn unique_id() -> String {
    format!("{:016x}", rand::random::<u64>())
}

fn is_unique_id(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn already_exists(folder: &str) -> io::Error {
    let message = format!("{folder} already exists. To replace it, save to `Output::new(path).overwrite()`");
    io::Error::new(io::ErrorKind::AlreadyExists, message)
}
