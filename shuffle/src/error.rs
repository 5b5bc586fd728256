//! What can go wrong, and with whose data.

use std::{io, path::PathBuf};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the output of one attempt at one map task. No two attempts share a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OutputId {
    /// The process that holds the output.
    pub executor: u32,
    /// The attempt that wrote it.
    pub task: u64,
}

/// Why records could not be written or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A record's type does not survive the compact format.
    #[error(
        "`{type_name}` does not read back as it was written ({reason}). If it uses serde's `skip_serializing_if`, \
         `flatten`, `tag` or `untagged`, or holds a `serde_json::Value`, wrap it in `SelfDescribing(..)`"
    )]
    Codec {
        /// The record's type.
        type_name: &'static str,
        /// What went wrong.
        reason: String,
    },
    /// Stored bytes are missing or damaged.
    #[error("{} is lost: {reason}", if output.is_some() { "a map output" } else { "spilled or cached data" })]
    Lost {
        /// The map output that held them, if one did.
        output: Option<OutputId>,
        /// What was found.
        reason: String,
    },
    /// A scratch folder cannot be written to.
    #[error("cannot write to the scratch folder {}: {cause}. FIRESTEEL_LOCAL_DIRS names others", folder.display())]
    Scratch {
        /// The folder.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// What one key has gathered cannot be held in memory.
    #[error(
        "the values of one key need more than {} of memory. Reduce them with `reduce_by_key`, read them with \
         `group_by_key_streaming`, or raise FIRESTEEL_MEMORY",
        ByteSize(*limit as u64)
    )]
    ValueTooLarge {
        /// The most that one key may take, in bytes.
        limit: usize,
    },
    /// The workspace's cancellation flag was raised.
    #[error("cancelled")]
    Cancelled,
}
