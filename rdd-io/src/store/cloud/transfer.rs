//! Ranged reads and multipart writes, each with one request in flight while the task works.

use std::{
    io::{self, Read, Write},
    ops::Range,
    sync::Arc,
};

use bytes::{Buf, Bytes};
use object_store::{GetOptions, multipart::PartId, path::Path};

use super::{
    bucket::key,
    client::{Client, InFlight},
};
use crate::{
    error::{at, changed},
    store::{FileStatus, Sink, Staged},
};

pub(super) const LARGEST_READ: u64 = 8 << 20;

/// Stores want at least 5 MiB in every part but the last, and at most 10,000 parts.
const PART_SIZE: usize = 8 << 20;
const PARTS_PER_DOUBLING: usize = 2000;

pub(super) struct Download {
    client: Arc<dyn Client>,
    file: FileStatus,
    key: Path,
    unrequested: Range<u64>,
    /// Grows, so that a reader that only peeks fetches little.
    request_size: u64,
    chunk: Bytes,
    next: Option<InFlight<Bytes>>,
    /// Every read after a failed one fails too, since it would go on past the bytes that were lost.
    failure: Option<io::Error>,
}

impl Download {
    pub(super) fn new(client: Arc<dyn Client>, file: &FileStatus, range: Range<u64>) -> io::Result<Self> {
        let key = key(&file.path)?;
        Ok(Self {
            client,
            file: file.clone(),
            key,
            unrequested: range,
            request_size: 0,
            chunk: Bytes::new(),
            next: None,
            failure: None,
        })
    }

    fn request(&mut self, wanted: usize) -> Option<InFlight<Bytes>> {
        if self.unrequested.is_empty() {
            return None;
        }
        self.request_size = (self.request_size * 4).max(wanted as u64).clamp(64 << 10, LARGEST_READ);
        let range = self.unrequested.start..self.unrequested.end.min(self.unrequested.start + self.request_size);
        self.unrequested.start = range.end;
        let version = Some(self.file.version.clone()).filter(|version| !version.is_empty());
        let options = GetOptions::new().with_range(Some(range)).with_if_match(version);
        let (client, key) = (self.client.clone(), self.key.clone());
        Some(InFlight::start(async move {
            match client.get_opts(&key, options.clone()).await {
                Ok(answer) => answer.bytes().await,
                // Stores judge the range before the version, so an object that has shrunk needs a second question.
                Err(error) if error.to_string().contains("416 Range") => {
                    client.get_opts(&key, options.with_range(None::<Range<u64>>).with_head(true)).await.and(Err(error))
                }
                Err(error) => Err(error),
            }
        }))
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.is_empty()
            && self.failure.is_none()
            && let Some(request) = self.next.take().or_else(|| self.request(buffer.len()))
        {
            match request.wait() {
                Ok(chunk) => self.chunk = chunk,
                Err(error) => self.failure = Some(error),
            }
            if self.failure.is_none() && self.request_size == LARGEST_READ {
                self.next = self.request(0);
            }
        }
        match &self.failure {
            None => (&mut self.chunk).reader().read(buffer),
            Some(error) if error.kind() == io::ErrorKind::StaleNetworkFileHandle => Err(changed(&self.file.path)),
            Some(error) => Err(at(&self.file.path, io::Error::new(error.kind(), error.to_string()))),
        }
    }
}

/// A multipart upload that its task leaves incomplete, and so invisible.
pub(super) struct Upload {
    client: Arc<dyn Client>,
    key: Path,
    staged: Staged,
    buffer: Vec<u8>,
    sending: Option<InFlight<PartId>>,
}

impl Upload {
    pub(super) fn new(client: Arc<dyn Client>, key: Path, name: String, id: String) -> Self {
        let staged = Staged { name, len: 0, handle: id, parts: Vec::new() };
        Self { client, key, staged, buffer: Vec::new(), sending: None }
    }

    fn send(&mut self) -> io::Result<()> {
        self.flush()?;
        let (client, key, id) = (self.client.clone(), self.key.clone(), self.staged.handle.clone());
        let (index, part) = (self.staged.parts.len(), std::mem::take(&mut self.buffer));
        self.sending = Some(InFlight::start(async move { client.put_part(&key, &id, index, part.into()).await }));
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part_size = PART_SIZE << (self.staged.parts.len() / PARTS_PER_DOUBLING);
        let count = bytes.len().min(part_size - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..count]);
        self.staged.len += count as u64;
        if self.buffer.len() == part_size {
            self.send()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(request) = self.sending.take() {
            self.staged.parts.push(request.wait()?.content_id);
        }
        Ok(())
    }
}

impl Sink for Upload {
    fn finish(mut self: Box<Self>) -> io::Result<Staged> {
        if !self.buffer.is_empty() {
            self.send()?;
        }
        self.flush()?;
        Ok(self.staged)
    }
}

#[cfg(test)]
mod tests {
    use object_store::{ObjectStoreExt, memory::InMemory};

    use super::{super::client::wait, *};

    #[test]
    fn a_download_does_not_go_on_past_a_range_that_failed() {
        let store = Arc::new(InMemory::new());
        let file = FileStatus { path: "s3://bucket/file".into(), len: 1 << 20, version: String::new() };
        let mut download = Download::new(store.clone(), &file, 0..file.len).unwrap();
        let failure = download.read(&mut [0]).unwrap_err();
        wait(async move { store.put(&"file".into(), vec![0; 1 << 20].into()).await }).unwrap();
        assert_eq!(download.read(&mut [0]).unwrap_err().to_string(), failure.to_string());
    }
}
