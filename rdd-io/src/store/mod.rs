//! Where files are kept: a file system or an object store, behind one blocking interface.

#[cfg(feature = "cloud")]
mod cloud;
mod interface;
mod local;
pub(crate) mod path;
mod save;
mod staging;

use std::{io, sync::Arc};

pub(crate) use interface::{Entry, FileStatus, Store};
pub(crate) use save::{FileName, SaveMode, Sink, Staged, Ticket};

/// The store that holds a path.
pub(crate) fn of(path: &str) -> io::Result<Arc<dyn Store>> {
    match path::url(path) {
        None => Ok(Arc::new(local::FileSystem)),
        #[cfg(feature = "cloud")]
        Some((scheme, bucket, _)) => cloud::bucket(scheme, bucket),
        #[cfg(not(feature = "cloud"))]
        Some((scheme, ..)) => Err(crate::error::invalid(format!(
            "cannot open {scheme}:// paths. For s3://, gs:// and az://, turn on Firesteel's `cloud` feature"
        ))),
    }
}
