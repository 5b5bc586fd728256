//! Bytes that never change once written, in memory or in a scratch file.

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    ops::Deref,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use memmap2::{Mmap, MmapMut};
use parking_lot::RwLock;

use super::{
    mapping,
    scratch::{Scratch, cannot_write},
};
use crate::{
    error::Result,
    memory::{MemoryBudget, Purpose, Reservation},
};

const HUGE_PAGE: usize = 2 << 20;

/// A quarter of Linux's default limit on a process's mappings. Files past this are mapped anew for each read.
const MOST_KEPT_MAPPINGS: usize = 16_000;

static KEPT_MAPPINGS: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug)]
pub(crate) enum Store {
    Memory(Arc<Bytes>),
    File(Arc<Stored>),
}

#[derive(Debug)]
pub(crate) enum Bytes {
    Heap {
        bytes: Vec<u8>,
        _memory: Option<Reservation>,
    },
    /// Emptied only on drop.
    Pages(Option<(MmapMut, Reservation)>),
    Mapped(Mmap),
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Self::Pages(held) = self
            && let Some((pages, memory)) = held.take()
        {
            MemoryBudget::keep_spare(pages, memory);
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap { bytes, .. } => bytes,
            Self::Pages(held) => held.as_ref().map_or(&[], |(pages, _)| pages),
            Self::Mapped(file) => file,
        }
    }
}

impl Store {
    pub(crate) fn of(bytes: Vec<u8>, memory: Reservation) -> Arc<Self> {
        Arc::new(Self::Memory(Bytes::Heap { bytes, _memory: Some(memory) }.into()))
    }

    /// A store of `len` bytes that `fill` writes, if the budget has room to keep them off the disk.
    pub(crate) fn try_in_memory(
        budget: &Arc<MemoryBudget>,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Option<Arc<Self>> {
        if len < HUGE_PAGE {
            let memory = budget.try_reserve(Purpose::Blocks, len)?;
            let mut bytes = vec![0; len];
            fill(&mut bytes);
            return Some(Self::of(bytes, memory));
        }
        let (mut pages, memory) = budget.take_spare(len.next_multiple_of(HUGE_PAGE)).or_else(|| {
            let memory = budget.try_reserve(Purpose::Blocks, len.next_multiple_of(HUGE_PAGE))?;
            let pages = MmapMut::map_anon(memory.bytes()).ok()?;
            // Faulting in small pages would take several times as long as the copy.
            #[cfg(target_os = "linux")]
            let _ = pages.advise(memmap2::Advice::HugePage);
            Some((pages, memory))
        })?;
        fill(&mut pages[..len]);
        Some(Arc::new(Self::Memory(Bytes::Pages(Some((pages, memory))).into())))
    }

    pub(crate) fn is_on_disk(&self) -> bool {
        matches!(self, Self::File(_))
    }

    #[inline]
    pub(crate) fn in_memory(&self) -> Option<&[u8]> {
        if let Self::Memory(bytes) = self { Some(bytes) } else { None }
    }

    /// Makes sure that a file is still whole, since reading a mapping past the end of one kills the process.
    pub(crate) fn check(&self) -> io::Result<()> {
        match self {
            Self::Memory(_) => Ok(()),
            Self::File(file) => file.check(),
        }
    }

    pub(crate) fn bytes(&self) -> io::Result<Arc<Bytes>> {
        match self {
            Self::Memory(bytes) => Ok(bytes.clone()),
            Self::File(file) => file.mapped(),
        }
    }

    /// Says where the damage is, for an error message.
    pub(crate) fn describe(&self, damage: impl std::fmt::Display) -> String {
        match self {
            Self::Memory(_) => damage.to_string(),
            Self::File(file) => format!("{}: {damage}", file.path.display()),
        }
    }
}

/// A scratch file, which is removed on drop. It holds no descriptor.
#[derive(Debug)]
pub(crate) struct Stored {
    path: PathBuf,
    len: AtomicU64,
    mapping: RwLock<Option<Arc<Bytes>>>,
    _folder: Arc<Scratch>,
}

impl Stored {
    fn check(&self) -> io::Result<()> {
        let is_whole = fs::metadata(&self.path)?.len() >= self.len.load(Relaxed);
        if is_whole { Ok(()) } else { Err(io::Error::other("the file was cut short")) }
    }

    fn mapped(&self) -> io::Result<Arc<Bytes>> {
        let len = self.len.load(Relaxed);
        if len == 0 {
            return Ok(Bytes::Heap { bytes: Vec::new(), _memory: None }.into());
        }
        if let Some(bytes) = self.mapping.read().as_ref().filter(|bytes| bytes.len() as u64 == len) {
            return Ok(bytes.clone());
        }
        self.check()?;
        let bytes = Arc::new(Bytes::Mapped(mapping::read(&File::open(&self.path)?, len)?));
        let take_a_place = |count| (count < MOST_KEPT_MAPPINGS).then_some(count + 1);
        let mut kept = self.mapping.write();
        if kept.is_some() || KEPT_MAPPINGS.try_update(Relaxed, Relaxed, take_a_place).is_ok() {
            *kept = Some(bytes.clone());
        }
        Ok(bytes)
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        if self.mapping.get_mut().take().is_some() {
            KEPT_MAPPINGS.fetch_sub(1, Relaxed);
        }
        // What cannot be removed now goes with the folder.
        let _ = fs::remove_file(&self.path);
    }
}

/// The writing end of a store on disk.
pub(crate) struct StoreFile {
    file: File,
    stored: Arc<Stored>,
    store: Arc<Store>,
}

impl StoreFile {
    pub(crate) fn create(scratch: &Arc<Scratch>, label: &str) -> Result<Self> {
        let (file, path) = scratch.create(label)?;
        let stored = Arc::new(Stored { path, len: 0.into(), mapping: None.into(), _folder: scratch.clone() });
        Ok(Self { file, store: Arc::new(Store::File(stored.clone())), stored })
    }

    pub(crate) fn store(&self) -> &Arc<Store> {
        &self.store
    }

    /// Appends `bytes`, and returns their offset.
    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<u64> {
        self.grow(bytes.len(), |mut file, offset| file.seek(SeekFrom::Start(offset)).and(file.write_all(bytes)))
    }

    /// Appends `len` bytes that `fill` writes in any order through a mapping, and returns their offset.
    pub(crate) fn append_mapped(&mut self, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<u64> {
        self.grow(len, |file, offset| mapping::extend(file, offset, len).map(|mut bytes| fill(&mut bytes)))
    }

    fn grow(&mut self, len: usize, write: impl FnOnce(&File, u64) -> io::Result<()>) -> Result<u64> {
        let offset = self.stored.len.load(Relaxed);
        write(&self.file, offset).map_err(|cause| cannot_write(&self.stored.path, cause))?;
        self.stored.len.store(offset + len as u64, Relaxed);
        Ok(offset)
    }
}
