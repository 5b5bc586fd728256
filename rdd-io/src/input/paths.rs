//! What the user names as a source's input.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{braces::split_outside_braces, listing::list_item};
use crate::store::{
    self, FileStatus,
    path::{absolute, utf8},
};

/// The files to read: a file, folder, URL or glob, several of them separated by commas, or a list.
///
/// A glob may use `*`, `?`, `[a-c]` and `{a,b}`. A path that exists just as it is written is never taken as a glob or
/// split at its commas. Names that start with `_` or `.` are skipped.
#[derive(Clone, Debug)]
pub struct Paths(Vec<PathBuf>);

macro_rules! from_one_path {
    ($($path:ty),*) => {$(
        impl From<$path> for Paths {
            fn from(path: $path) -> Self {
                Self(vec![path.into()])
            }
        }
    )*};
}

from_one_path!(&str, String, &String, &Path, PathBuf, &PathBuf);

impl<P: AsRef<Path>> From<&[P]> for Paths {
    fn from(paths: &[P]) -> Self {
        Self(paths.iter().map(|path| path.as_ref().to_owned()).collect())
    }
}

impl<P: AsRef<Path>> From<Vec<P>> for Paths {
    fn from(paths: Vec<P>) -> Self {
        paths.as_slice().into()
    }
}

impl<P: AsRef<Path>, const N: usize> From<[P; N]> for Paths {
    fn from(paths: [P; N]) -> Self {
        paths.as_slice().into()
    }
}

impl Paths {
    /// The files of each item in turn, sorted by path within it.
    pub(crate) fn list(&self, recursive: bool) -> io::Result<Vec<FileStatus>> {
        let mut files = Vec::new();
        for path in &self.0 {
            let text = utf8(path)?;
            let (items, whole) = (split_outside_braces(text), absolute(text)?);
            let is_one_path = items.len() == 1 || store::of(&whole)?.exists(&whole);
            for item in if is_one_path { vec![text] } else { items } {
                files.extend(list_item(item, recursive)?);
            }
        }
        Ok(files)
    }
}
