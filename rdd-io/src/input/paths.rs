//! From what the user typed to a list of files.

use std::{
    io,
    path::{Path, PathBuf},
};

use glob::Pattern;

use crate::{
    error::{At, invalid},
    hive,
    store::{self, Entry, FileStatus, Store, file_name, join},
};

/// More alternatives than this in one pattern are surely a mistake.
const MOST_ALTERNATIVES: usize = 100_000;
/// Deeper than this, folders must be linked in a loop.
const DEEPEST_FOLDER: usize = 64;
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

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
            let text = store::utf8(path)?;
            let items = split_outside_braces(text);
            let is_one_path = items.len() == 1 || store::of(&store::absolute(text)?)?.exists(&store::absolute(text)?);
            for item in if is_one_path { vec![text] } else { items } {
                files.extend(list_item(item, recursive)?);
            }
        }
        Ok(files)
    }
}

fn list_item(item: &str, recursive: bool) -> io::Result<Vec<FileStatus>> {
    let path = store::absolute(item)?;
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
    path.rsplit_once('/').map_or(path, |(folder, _)| folder)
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
        let (start, pattern) = store::anchor(item)?;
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

/// How many braces are open after each character.
fn nesting(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices().scan(0usize, |depth, (index, letter)| {
        *depth = (*depth + usize::from(letter == '{')).saturating_sub(usize::from(letter == '}'));
        Some((index, letter, *depth))
    })
}

fn split_outside_braces(text: &str) -> Vec<&str> {
    let commas = nesting(text).filter(|&(_, letter, depth)| letter == ',' && depth == 0).map(|(index, ..)| index);
    let mut start = 0;
    commas.chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

fn expand_braces(pattern: &str) -> io::Result<Vec<String>> {
    let (mut expanded, mut waiting) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = waiting.pop() {
        let Some(open) = pattern.find('{') else {
            expanded.push(pattern);
            continue;
        };
        let (before, group) = pattern.split_at(open);
        let (close, ..) =
            nesting(group).find(|&(.., depth)| depth == 0).ok_or_else(|| invalid("a `{` is not closed"))?;
        let after = &group[close + 1..];
        waiting.extend(split_outside_braces(&group[1..close]).iter().map(|choice| format!("{before}{choice}{after}")));
        if expanded.len() + waiting.len() > MOST_ALTERNATIVES {
            return Err(invalid(format!("its braces make more than {MOST_ALTERNATIVES} alternatives")));
        }
    }
    Ok(expanded)
}
