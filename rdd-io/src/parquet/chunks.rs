//! Serving the Parquet reader's many small requests from a few ranged reads.

use std::{
    io::{self, Read},
    ops::Range,
    sync::Arc,
};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use parquet::{
    errors::Result,
    file::reader::{ChunkReader, Length},
};

use crate::{error::invalid, input::MeteredFile};

/// What all of a row group's windows may hold together.
const READ_AHEAD: u64 = 32 << 20;

/// A file, with a window onto each of the column chunks that are being read.
#[derive(Clone)]
pub(super) struct Chunks {
    file: MeteredFile,
    windows: Arc<[Window]>,
    window_size: u64,
}

struct Window {
    chunk: Range<u64>,
    /// Where it starts, and what it holds.
    held: Mutex<(u64, Bytes)>,
}

impl Chunks {
    pub(super) fn new(file: MeteredFile, chunks: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut windows = Vec::from_iter(chunks.into_iter().map(|chunk| Window { chunk, held: Mutex::default() }));
        windows.sort_by_key(|window| window.chunk.start);
        let window_size = file.store.efficient_read().min(READ_AHEAD / windows.len().max(1) as u64);
        Self { file, windows: windows.into(), window_size }
    }

    fn fetch(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.end > self.file.status.len {
            return Err(invalid("the file is damaged: it refers to bytes beyond its end"));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read(range)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }

    /// At least `len` bytes from `start`.
    fn at(&self, start: u64, len: u64) -> io::Result<Bytes> {
        let end = start.saturating_add(len);
        let index = self.windows.partition_point(|window| window.chunk.end <= start);
        let Some(Window { chunk, held }) = self.windows.get(index).filter(|window| window.chunk.contains(&start))
        else {
            return self.fetch(start..end.max(self.file.status.len.min(start + 1024)));
        };
        let (held_start, bytes) = &mut *held.lock();
        if start < *held_start || end > *held_start + bytes.len() as u64 {
            (*held_start, *bytes) = (start, self.fetch(start..end.max(chunk.end.min(start + self.window_size)))?);
        }
        Ok(bytes.slice((start - *held_start) as usize..))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.file.status.len
    }
}

impl ChunkReader for Chunks {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor> {
        Ok(Cursor { chunks: self.clone(), next: start, bytes: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        Ok(self.at(start, len as u64)?.slice(..len))
    }
}

pub(super) struct Cursor {
    chunks: Chunks,
    next: u64,
    bytes: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes.is_empty() && self.next < self.chunks.len() {
            self.bytes = self.chunks.at(self.next, 1)?;
            self.next += self.bytes.len() as u64;
        }
        (&mut self.bytes).reader().read(buffer)
    }
}
