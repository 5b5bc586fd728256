//! The options that every save shares.

use std::path::{Path, PathBuf};

use crate::{Compression, store::SaveMode};

/// Where and how to save. A path or URL converts to it.
///
/// ```
/// # use firesteel_rdd_io::{Compression, Output};
/// let output = Output::new("out/counts").overwrite().compression(Compression::Zstd);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Output {
    pub(super) folder: PathBuf,
    pub(super) mode: SaveMode,
    pub(super) compression: Option<Compression>,
}

impl Output {
    /// A folder that must not exist yet.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self { folder: folder.as_ref().to_owned(), mode: SaveMode::Create, compression: None }
    }

    /// Replaces all that is in the folder, once the new output is complete.
    pub fn overwrite(self) -> Self {
        Self { mode: SaveMode::Overwrite, ..self }
    }

    /// The codec. By default Parquet uses Snappy, and the other formats are not compressed.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }

    pub(crate) fn temporary(self) -> Self {
        Self { mode: SaveMode::Temporary, ..self }
    }
}

impl<P: AsRef<Path>> From<P> for Output {
    fn from(folder: P) -> Self {
        Self::new(folder)
    }
}
