//! A path is a string, either absolute or a URL, so that it means the same to the driver and to every executor.

use std::{
    io,
    path::{Component, Path, PathBuf},
};

use crate::error::invalid;

/// A URL's scheme, bucket and key.
pub(super) fn url(path: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = path.split_once("://")?;
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    scheme.chars().all(|letter| letter.is_ascii_alphanumeric()).then_some((scheme, bucket, key))
}

/// Splits a path into the folder that it starts from, which is never a pattern, and the rest.
pub(crate) fn anchor(path: &str) -> io::Result<(String, String)> {
    let path = path.strip_prefix("file://").unwrap_or(path);
    if path.is_empty() {
        return Err(invalid("the path is empty"));
    }
    match url(path) {
        Some((scheme, bucket, key)) => Ok((format!("{scheme}://{bucket}"), key.to_owned())),
        None => anchor_locally(path),
    }
}

/// The form of a path that does not depend on the working directory.
pub(crate) fn absolute(path: &str) -> io::Result<String> {
    let (start, rest) = anchor(path)?;
    Ok(if rest.is_empty() { start } else { join(&start, rest.trim_end_matches('/')) })
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(std::path::is_separator).next().unwrap_or(path)
}

pub(crate) fn parent(path: &str) -> Option<&str> {
    Some(path.rsplit_once('/')?.0)
}

fn anchor_locally(path: &str) -> io::Result<(String, String)> {
    let is_root = |component: &Component| matches!(component, Component::Prefix(_) | Component::RootDir);
    let root: PathBuf = Path::new(path).components().take_while(is_root).collect();
    let rest: PathBuf = Path::new(path).components().filter(|c| !is_root(c) && *c != Component::CurDir).collect();
    let start = if root.as_os_str().is_empty() { std::env::current_dir()? } else { root };
    Ok((utf8(&start)?.to_owned(), utf8(&rest)?.replace(std::path::MAIN_SEPARATOR, "/")))
}

pub(crate) fn utf8(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| invalid(format!("the name {path:?} is not UTF-8")))
}
