//! What the targets that read a file share.

use std::{fs, path::Path};

use tempfile::NamedTempFile;

/// Calls `read` with the path of a file that holds `bytes`.
pub fn with_file<R>(bytes: &[u8], read: impl FnOnce(&Path) -> R) -> R {
    let file = NamedTempFile::with_prefix("firesteel-fuzz-").expect("a temporary file can be made");
    fs::write(&file, bytes).expect("a temporary file can be written");
    read(file.path())
}
