//! From a path or a glob to its files.

use std::io;

use glob::Pattern;

use super::braces::expand_braces;
use crate::{
    error::{At, invalid},
    hive,
    store::{
        self, Entry, FileStatus, Store,
        path::{absolute, anchor, file_name, join, parent},
    },
};

/// Deeper than this, folders must be linked in a loop.
const DEEPEST_FOLDER: usize = 64;
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

pub(super) fn list_item(item: &str, recursive: bool) -> io::Result<Vec<FileStatus>> {
    let path = absolute(item)?;
    let lister = Lister { store: &*store::of(&path)?, recursive };
    let is_glob = item.contains(GLOB_CHARACTERS) && !lister.store.exists(&path);
    if is_glob {
        return lister.finished_files(item, &|| lister.glob(item));
    }
    match lister.store.entry(&path)? {
        None => Err(not_found(item, "there is no such file or folder")),
        Some(Entry::File(_)) if is_hidden(file_name(&path)) => {
            Err(not_found(item, "no file was found, because names that start with `_` or `.` are skipped"))
        }
        Some(Entry::File(file)) => Ok(vec![file]),
        Some(Entry::Folder(folder)) => lister.finished_files(item, &|| Ok(vec![Entry::Folder(folder.clone())])),
    }
}

fn not_found(item: &str, reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, format!("{item}: {reason}"))
}

fn folder_of(path: &str) -> &str {
    parent(path).unwrap_or(path)
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !hive::is_partition(name)
}

struct Lister<'a> {
    store: &'a dyn Store,
    recursive: bool,
}

impl Lister<'_> {
    /// The files in and among some entries. There may be none, but not because a save is still under way.
    fn finished_files(&self, item: &str, entries: &dyn Fn() -> io::Result<Vec<Entry>>) -> io::Result<Vec<FileStatus>> {
        let list = || self.store.committed(&|| self.files(entries()?));
        let files = list()?;
        if !files.is_empty() {
            return Ok(files);
        }
        for entry in entries()? {
            match &entry {
                Entry::Folder(folder) => self.check_finished(item, folder)?,
                Entry::File(file) => self.check_finished(item, folder_of(&file.path))?,
            }
        }
        // A save may have finished since the first listing.
        list()
    }

    fn check_finished(&self, item: &str, folder: &str) -> io::Result<()> {
        if self.store.is_unfinished(folder)? {
            return Err(not_found(item, "the save that began to write it has not finished"));
        }
        Ok(())
    }

    fn glob(&self, item: &str) -> io::Result<Vec<Entry>> {
        let (start, pattern) = anchor(item)?;
        let mut matches = Vec::new();
        for pattern in expand_braces(&pattern).at(item)? {
            matches.extend(self.matches(&start, &pattern).at(item)?);
        }
        if matches.is_empty() {
            let literal = pattern.split(GLOB_CHARACTERS).next().unwrap_or_default();
            self.check_finished(item, folder_of(&join(&start, literal)))?;
            return Err(not_found(item, "there is no such file or folder"));
        }
        Ok(matches)
    }

    fn matches(&self, start: &str, pattern: &str) -> io::Result<Vec<Entry>> {
        let mut entries = vec![Entry::Folder(start.to_owned())];
        for step in pattern.split('/').filter(|step| !step.is_empty()) {
            if step.contains("**") {
                return Err(invalid("`**` is not supported. Name the folder, and use `ReadOptions::recursive`"));
            }
            let glob = step.contains(['*', '?', '[']).then(|| Pattern::new(&step.replace("[^", "[!")));
            let glob = glob.transpose().map_err(invalid)?;
            for entry in std::mem::take(&mut entries) {
                let Entry::Folder(folder) = entry else { continue };
                match &glob {
                    Some(glob) => {
                        entries.extend(self.store.list(&folder, &|name| !is_hidden(name) && glob.matches(name))?)
                    }
                    None => entries.extend(self.store.entry(&join(&folder, step))?),
                }
            }
        }
        entries.retain(|entry| !matches!(entry, Entry::File(file) if is_hidden(file_name(&file.path))));
        Ok(entries)
    }

    /// The files among these entries, and those in the folders among them.
    fn files(&self, entries: Vec<Entry>) -> io::Result<Vec<FileStatus>> {
        let mut files = Vec::new();
        // Depth first, so that a loop of links is found before it multiplies.
        let mut waiting = Vec::from_iter(entries.into_iter().map(|entry| (entry, 0)));
        while let Some((entry, depth)) = waiting.pop() {
            match entry {
                Entry::File(file) => files.push(file),
                Entry::Folder(folder) if depth > DEEPEST_FOLDER => {
                    return Err(invalid("its folders are linked in a loop")).at(folder);
                }
                Entry::Folder(folder) if depth == 0 || self.recursive || hive::is_partition(file_name(&folder)) => {
                    let children = self.store.list(&folder, &|name| !is_hidden(name))?;
                    waiting.extend(children.into_iter().map(|child| (child, depth + 1)));
                }
                Entry::Folder(folder) => {
                    let advice = "it is a folder inside a folder. Use `ReadOptions::recursive`, or a glob";
                    return Err(invalid(advice)).at(folder);
                }
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(files)
    }
}
