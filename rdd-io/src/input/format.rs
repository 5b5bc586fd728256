//! What a format is given to read a split, and where it puts the records.

use std::{
    io::{self, Read},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use firesteel_rdd_core::{Emitter, Stop};

use super::{Decoding, Split};
use crate::{
    Compression,
    error::{At, to_failure},
    store::{self, FileStatus, Store},
};

/// A way to read records of type `T` from files.
pub(crate) trait Format<T> {
    /// Whether `read` can be given part of this file.
    fn can_split(_file: &FileStatus, _decoding: &Decoding) -> bool {
        false
    }

    fn read(&self, input: &Input, records: &mut Records<T>) -> Result<(), Halt>;
}

/// Why reading stops early.
pub(crate) enum Halt {
    Downstream(Stop),
    Failed(io::Error),
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Downstream(stop) => stop,
            Halt::Failed(error) => to_failure(error).into(),
        }
    }
}

/// Passes records on, and counts them.
pub(crate) struct Records<'a, 'b, T> {
    pub(super) out: &'a mut Emitter<'b, T>,
    pub(super) count: u64,
    /// `None` unless bad records are to be skipped.
    pub(super) skipped: Option<u64>,
}

impl<T> Records<'_, '_, T> {
    #[inline]
    pub(crate) fn push(&mut self, record: T) -> Result<(), Halt> {
        self.count += 1;
        self.out.emit(record).map_err(Halt::Downstream)
    }

    /// Skips a bad record if that was asked for. The error is made only if not, because finding its line is slow.
    pub(crate) fn reject(&mut self, error: impl FnOnce() -> io::Error) -> Result<(), Halt> {
        *self.skipped.as_mut().ok_or_else(error)? += 1;
        Ok(())
    }
}

/// A split that is being read.
pub(crate) struct Input<'a> {
    pub(crate) split: &'a Split,
    pub(crate) decoding: &'a Decoding,
    pub(crate) file: MeteredFile,
}

impl<'a> Input<'a> {
    pub(super) fn new(split: &'a Split, decoding: &'a Decoding, bytes_read: Arc<AtomicU64>) -> io::Result<Self> {
        let file = MeteredFile { store: store::of(&split.file.path)?, status: split.file.clone(), bytes_read };
        Ok(Self { split, decoding, file })
    }

    pub(crate) fn path(&self) -> &str {
        &self.split.file.path
    }

    /// Reads a range that holds the split's records.
    pub(crate) fn read(&self, range: Range<u64>) -> io::Result<Box<dyn Read + Send>> {
        self.file.read(range)
    }

    /// Reads a range to find one's way, without counting it as input.
    pub(crate) fn peek(&self, range: Range<u64>) -> io::Result<Box<dyn Read + Send>> {
        self.file.store.read(&self.split.file, range)
    }

    pub(crate) fn decompressed(&self, source: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        Compression::of(self.path()).decoder(source).at(self.path())
    }
}

/// A file whose reads count as a task's input.
#[derive(Clone)]
pub(crate) struct MeteredFile {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) status: FileStatus,
    bytes_read: Arc<AtomicU64>,
}

impl MeteredFile {
    pub(crate) fn read(&self, range: Range<u64>) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Metered(self.store.read(&self.status, range)?, self.bytes_read.clone())))
    }
}

struct Metered(Box<dyn Read + Send>, Arc<AtomicU64>);

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Relaxed))
    }
}
