//! A local or mounted file system.

use std::{
    fs::{self, File, Metadata},
    io::{self, BufReader, Read, Seek, SeekFrom},
    ops::Range,
};

use super::{
    Entry, FileStatus, Store,
    path::{join, utf8},
    save::{FileName, Save, SaveMode, Sink, Ticket},
    staging,
};
use crate::error::{At, changed, if_found, invalid};

/// Each read is followed by a check of the file, so small ones are served from a buffer.
const LEAST_READ: u64 = 64 << 10;

pub(super) struct FileSystem;

impl Store for FileSystem {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        if_found(fs::metadata(path)).at(path)?.map(|metadata| entry(path.to_owned(), &metadata)).transpose()
    }

    fn list(&self, folder: &str, is_wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for child in fs::read_dir(folder).at(folder)? {
            let name = child.at(folder)?.file_name();
            if is_wanted(&name.to_string_lossy()) {
                let path = join(folder, utf8(name.as_ref()).at(folder)?);
                let metadata = fs::metadata(&path).at(&path)?;
                entries.push(entry(path, &metadata)?);
            }
        }
        Ok(entries)
    }

    fn read(&self, status: &FileStatus, range: Range<u64>) -> io::Result<Box<dyn Read + Send>> {
        let mut file = File::open(&status.path).at(&status.path)?;
        file.seek(SeekFrom::Start(range.start)).at(&status.path)?;
        let len = range.end - range.start;
        let unchanged = Unchanged { file: file.take(len), status: status.clone() };
        Ok(Box::new(BufReader::with_capacity(len.min(LEAST_READ) as usize, unchanged)))
    }

    #[cfg(feature = "parquet")]
    fn efficient_read(&self) -> u64 {
        16 << 10
    }

    fn begin(&self, folder: &str, mode: SaveMode) -> io::Result<Box<dyn Save>> {
        Ok(Box::new(staging::Staging::begin(folder, mode)?))
    }

    fn create(&self, ticket: &Ticket, name: &FileName, attempt: &str) -> io::Result<Box<dyn Sink>> {
        Ok(Box::new(staging::StagedFile::create(ticket, name, attempt)?))
    }

    fn remove(&self, folder: &str) -> io::Result<()> {
        if_found(fs::remove_dir_all(folder)).at(folder).map(drop)
    }
}

fn entry(path: String, metadata: &Metadata) -> io::Result<Entry> {
    if metadata.is_dir() {
        Ok(Entry::Folder(path))
    } else if metadata.is_file() {
        Ok(Entry::File(FileStatus { path, len: metadata.len(), version: version(metadata) }))
    } else {
        Err(invalid("it is a pipe or a device, which tasks cannot read again. Copy it to a file first")).at(path)
    }
}

fn version(metadata: &Metadata) -> String {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    modified.unwrap_or_default().as_nanos().to_string()
}

/// Checks the file after every read, so that no byte of another version is ever handed on.
struct Unchanged {
    file: io::Take<File>,
    status: FileStatus,
}

impl Read for Unchanged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let FileStatus { path, len, version: planned } = &self.status;
        let count = self.file.read(buffer).at(path)?;
        let now = self.file.get_ref().metadata().at(path)?;
        let is_cut_short = count == 0 && !buffer.is_empty() && self.file.limit() > 0;
        if is_cut_short || now.len() != *len || version(&now) != *planned { Err(changed(path)) } else { Ok(count) }
    }
}
