//! S3, Google Cloud Storage and Azure Blob Storage, through `object_store`.
//!
//! Each process builds its clients from its own environment, so no credential travels with a task.

mod client;
mod commit;
mod transfer;

use std::{
    collections::HashMap,
    io::{self, Read},
    ops::Range,
    sync::{Arc, LazyLock},
};

use client::{Client, wait};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectMeta, ObjectStoreExt, path::Path};
use parking_lot::Mutex;

use super::{Entry, FileName, FileStatus, Save, SaveMode, Sink, Store, Ticket, file_name, join, url};
use crate::error::{At, if_found, invalid};

pub(super) fn bucket(scheme: &str, name: &str) -> io::Result<Arc<dyn Store>> {
    static BUCKETS: LazyLock<Mutex<HashMap<String, Bucket>>> = LazyLock::new(Mutex::default);
    let root = format!("{scheme}://{name}");
    let mut buckets = BUCKETS.lock();
    if !buckets.contains_key(&root) {
        buckets.insert(root.clone(), Bucket { client: client::connect(scheme, name)?, root: root.clone() });
    }
    Ok(Arc::new(buckets[&root].clone()))
}

#[derive(Clone)]
struct Bucket {
    client: Arc<dyn Client>,
    /// Such as `s3://name`.
    root: String,
}

fn key(path: &str) -> io::Result<Path> {
    Path::parse(url(path).map_or("", |(_, _, key)| key)).map_err(invalid).at(path)
}

impl Bucket {
    fn path(&self, key: &Path) -> String {
        join(&self.root, key.as_ref())
    }

    fn file(&self, object: ObjectMeta) -> Entry {
        let version = object.e_tag.unwrap_or_default();
        Entry::File(FileStatus { path: self.path(&object.location), len: object.size, version })
    }

    /// Runs a request about one path.
    fn request<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        path: &str,
        request: impl FnOnce(Arc<dyn Client>, Path) -> F,
    ) -> io::Result<T> {
        wait(request(self.client.clone(), key(path)?)).at(path)
    }

    fn get(&self, path: &str) -> io::Result<Option<bytes::Bytes>> {
        if_found(self.request(path, async |client, key| client.get(&key).await?.bytes().await))
    }

    fn put(&self, path: &str, contents: Vec<u8>) -> io::Result<()> {
        self.request(path, async |client, key| client.put(&key, contents.into()).await.map(drop))
    }

    fn has_object(&self, path: &str) -> io::Result<bool> {
        Ok(if_found(self.request(path, async |client, key| client.head(&key).await))?.is_some())
    }

    fn has_folder(&self, path: &str) -> io::Result<bool> {
        Ok(self.request(path, async |client, key| client.list(Some(&key)).try_next().await)?.is_some())
    }

    /// Every object below a folder, at any depth.
    fn descendants(&self, folder: &str) -> io::Result<Vec<String>> {
        let objects: Vec<_> = self.request(folder, async |client, key| client.list(Some(&key)).try_collect().await)?;
        Ok(objects.iter().map(|object| self.path(&object.location)).collect())
    }

    fn delete(&self, paths: impl IntoIterator<Item = String>) -> io::Result<()> {
        let keys: Vec<Path> = paths.into_iter().map(|path| key(&path)).collect::<io::Result<_>>()?;
        let deletions = self.client.delete_stream(stream::iter(keys).map(Ok).boxed());
        let is_news = |result: &_| std::future::ready(!matches!(result, Err(object_store::Error::NotFound { .. })));
        wait(deletions.filter(is_news).map_ok(drop).try_collect()).at(&self.root)
    }
}

impl Store for Bucket {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        let object = match key(path)?.is_root() {
            true => None,
            false => if_found(self.request(path, async |client, key| client.head(&key).await))?,
        };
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
