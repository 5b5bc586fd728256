//! S3, Google Cloud Storage and Azure Blob Storage, through `object_store`.
//!
//! Each process builds its clients from its own environment, so no credential travels with a task.

mod bucket;
mod client;
mod commit;
mod transfer;

use std::{
    collections::HashMap,
    io::{self, Read},
    ops::Range,
    sync::{Arc, LazyLock},
};

use bucket::{Bucket, key};
use object_store::path::Path;
use parking_lot::Mutex;

use super::{
    Entry, FileStatus, Store,
    path::file_name,
    save::{FileName, Save, SaveMode, Sink, Ticket},
};

pub(super) fn bucket(scheme: &str, name: &str) -> io::Result<Arc<dyn Store>> {
    static BUCKETS: LazyLock<Mutex<HashMap<String, Bucket>>> = LazyLock::new(Mutex::default);
    let root = format!("{scheme}://{name}");
    let mut buckets = BUCKETS.lock();
    if !buckets.contains_key(&root) {
        buckets.insert(root.clone(), Bucket { client: client::connect(scheme, name)?, root: root.clone() });
    }
    Ok(Arc::new(buckets[&root].clone()))
}

impl Store for Bucket {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        let object = if key(path)?.is_root() { None } else { self.head(path)? };
        // Some tools stand an empty object in for a folder.
        if object.as_ref().is_none_or(|object| object.size == 0) && self.has_folder(path)? {
            return Ok(Some(Entry::Folder(path.to_owned())));
        }
        Ok(object.map(|object| self.file(object)))
    }

    fn list(&self, folder: &str, is_wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<Entry>> {
        let own_key = key(folder)?;
        let listing = self.request(folder, async |client, key| client.list_with_delimiter(Some(&key)).await)?;
        let is_wanted = |key: &Path| *key != own_key && is_wanted(file_name(key.as_ref()));
        let folders = listing.common_prefixes.iter().filter(|key| is_wanted(key));
        let files = listing.objects.into_iter().filter(|object| is_wanted(&object.location));
        Ok(folders.map(|key| Entry::Folder(self.path(key))).chain(files.map(|object| self.file(object))).collect())
    }

    fn committed(&self, list: &dyn Fn() -> io::Result<Vec<FileStatus>>) -> io::Result<Vec<FileStatus>> {
        commit::committed(self, list)
    }

    fn is_unfinished(&self, folder: &str) -> io::Result<bool> {
        commit::is_unfinished(self, folder)
    }

    fn read(&self, file: &FileStatus, range: Range<u64>) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(transfer::Download::new(self.client.clone(), file, range)?))
    }

    #[cfg(feature = "parquet")]
    fn efficient_read(&self) -> u64 {
        transfer::LARGEST_READ
    }

    fn begin(&self, folder: &str, mode: SaveMode) -> io::Result<Box<dyn Save>> {
        Ok(Box::new(commit::PendingSave::begin(self.clone(), folder, mode)?))
    }

    fn create(&self, ticket: &Ticket, name: &FileName, attempt: &str) -> io::Result<Box<dyn Sink>> {
        Ok(Box::new(commit::start_upload(self, ticket, name, attempt)?))
    }

    fn remove(&self, folder: &str) -> io::Result<()> {
        self.delete(self.descendants(folder)?)
    }
}
