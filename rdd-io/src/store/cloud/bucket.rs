//! Blocking requests to one bucket.

use std::{io, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectMeta, ObjectStoreExt, path::Path};

use super::client::{Client, wait};
use crate::{
    error::{At, if_found, invalid},
    store::{
        Entry, FileStatus,
        path::{join, url},
    },
};

#[derive(Clone)]
pub(super) struct Bucket {
    pub(super) client: Arc<dyn Client>,
    /// Such as `s3://name`.
    pub(super) root: String,
}

pub(super) fn key(path: &str) -> io::Result<Path> {
    Path::parse(url(path).map_or("", |(_, _, key)| key)).map_err(invalid).at(path)
}

impl Bucket {
    pub(super) fn path(&self, key: &Path) -> String {
        join(&self.root, key.as_ref())
    }

    pub(super) fn file(&self, object: ObjectMeta) -> Entry {
        let version = object.e_tag.unwrap_or_default();
        Entry::File(FileStatus { path: self.path(&object.location), len: object.size, version })
    }

    /// Runs a request about one path.
    pub(super) fn request<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        path: &str,
        request: impl FnOnce(Arc<dyn Client>, Path) -> F,
    ) -> io::Result<T> {
        wait(request(self.client.clone(), key(path)?)).at(path)
    }

    pub(super) fn get(&self, path: &str) -> io::Result<Option<bytes::Bytes>> {
        if_found(self.request(path, async |client, key| client.get(&key).await?.bytes().await))
    }

    pub(super) fn put(&self, path: &str, contents: Vec<u8>) -> io::Result<()> {
        self.request(path, async |client, key| client.put(&key, contents.into()).await.map(drop))
    }

    pub(super) fn head(&self, path: &str) -> io::Result<Option<ObjectMeta>> {
        if_found(self.request(path, async |client, key| client.head(&key).await))
    }

    pub(super) fn has_folder(&self, path: &str) -> io::Result<bool> {
        Ok(self.request(path, async |client, key| client.list(Some(&key)).try_next().await)?.is_some())
    }

    /// Every object below a folder, at any depth.
    pub(super) fn descendants(&self, folder: &str) -> io::Result<Vec<String>> {
        let objects: Vec<_> = self.request(folder, async |client, key| client.list(Some(&key)).try_collect().await)?;
        Ok(objects.iter().map(|object| self.path(&object.location)).collect())
    }

    pub(super) fn delete(&self, paths: impl IntoIterator<Item = String>) -> io::Result<()> {
        let keys: Vec<Path> = paths.into_iter().map(|path| key(&path)).collect::<io::Result<_>>()?;
        let deletions = self.client.delete_stream(stream::iter(keys).map(Ok).boxed());
        let is_news = |result: &_| std::future::ready(!matches!(result, Err(object_store::Error::NotFound { .. })));
        wait(deletions.filter(is_news).map_ok(drop).try_collect()).at(&self.root)
    }
}
