//! Files as records, for the user's own parser.

use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::{Format, Halt, Input, Records};
use crate::{
    Compression,
    error::At,
    store::{self, FileStatus},
};

/// A file that [`files`](crate::Sources::files) found. It can be opened in any task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile(FileStatus);

impl InputFile {
    /// Its absolute path or URL.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// Its size in bytes, before any decompression.
    pub fn size(&self) -> u64 {
        self.0.len
    }

    /// Its contents, decompressed if its extension says so. Reading fails if it has changed since it was found.
    pub fn open(&self) -> io::Result<impl BufRead + Send + use<>> {
        let stored = store::of(self.path())?.read(&self.0, 0..self.size())?;
        let source = Compression::of(self.path()).decoder(stored).at(self.path())?;
        Ok(BufReader::with_capacity(64 << 10, NamedErrors { source, path: self.path().to_owned() }))
    }
}

struct NamedErrors<R> {
    source: R,
    path: String,
}

impl<R: Read> Read for NamedErrors<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).at(&self.path)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Files;

impl Format<InputFile> for Files {
    fn read(&self, input: &Input, records: &mut Records<InputFile>) -> Result<(), Halt> {
        records.push(InputFile(input.split.file.clone()))
    }
}
