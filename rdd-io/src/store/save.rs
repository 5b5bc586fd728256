//! What passes between the driver, the tasks and a store during a save.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

/// The empty file that marks a finished output.
pub(super) const SUCCESS: &str = "_SUCCESS";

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
    pub(super) id: String,
    pub(super) mode: SaveMode,
}

impl Ticket {
    pub(super) fn new(folder: &str, mode: SaveMode) -> Self {
        Self { folder: folder.to_owned(), id: format!("{:016x}", rand::random::<u64>()), mode }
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
    pub(super) handle: String,
    /// The parts of that upload.
    pub(super) parts: Vec<String>,
}

/// A save under way. Dropping it removes whatever was not committed.
pub(crate) trait Save {
    fn ticket(&self) -> &Ticket;

    /// Makes these files, and no others, the output.
    fn commit(self: Box<Self>, files: Vec<Staged>) -> io::Result<()>;
}

/// Whether this could be the id of a ticket.
pub(super) fn is_unique_id(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

pub(super) fn already_exists(folder: &str) -> io::Error {
    let message = format!("{folder} already exists. To replace it, save to `Output::new(path).overwrite()`");
    io::Error::new(io::ErrorKind::AlreadyExists, message)
}
