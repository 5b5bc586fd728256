//! Private folders for shuffle and spill files.
//!
//! A process holds a lock on a file in each of its folders. The system frees the lock however the process ends, so
//! a folder whose lock can be taken belongs to a dead process, and the next one to start removes it.

use std::{
    fs::{self, DirBuilder, File},
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;

use crate::error::{Error, Result};

const PREFIX: &str = "firesteel-scratch-";
const LOCK: &str = "owner.lock";

/// This process's scratch folders, which are removed on drop. Files go to each in turn.
#[derive(Debug)]
pub struct Scratch {
    folders: Vec<Folder>,
    next_file: AtomicUsize,
}

#[derive(Debug)]
struct Folder {
    lock: Mutex<File>,
    dir: PathBuf,
}

impl Scratch {
    /// Makes a private folder in each of `roots`, and removes those that dead processes left there.
    ///
    /// With no roots it uses `TMPDIR` if that is set, and otherwise prefers `/var/tmp`, since `/tmp` is often memory.
    pub fn new(roots: &[PathBuf]) -> Result<Arc<Self>> {
        let folders = if roots.is_empty() {
            let prefers_var = cfg!(target_os = "linux") && std::env::var_os("TMPDIR").is_none();
            let on_disk = prefers_var.then(|| Folder::new(Path::new("/var/tmp")).ok()).flatten();
            vec![on_disk.map_or_else(|| Folder::new(&std::env::temp_dir()), Ok)?]
        } else {
            roots.iter().map(|root| Folder::new(root)).collect::<Result<_>>()?
        };
        Ok(Arc::new(Self { folders, next_file: 0.into() }))
    }

    /// The private folders.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(|folder| folder.dir.as_path())
    }

    /// Makes a file whose name starts with `label` and is never used again.
    pub(super) fn create(&self, label: &str) -> Result<(File, PathBuf)> {
        let number = self.next_file.fetch_add(1, Relaxed);
        let folder = &self.folders[number % self.folders.len()];
        let path = folder.dir.join(format!("{label}-{number}"));
        let file = File::create_new(&path).or_else(|_| folder.restore().and_then(|()| File::create_new(&path)));
        Ok((file.map_err(|cause| cannot_write(&path, cause))?, path))
    }
}

pub(super) fn cannot_write(file: &Path, cause: io::Error) -> Error {
    Error::Scratch { folder: file.parent().unwrap_or(file).to_owned(), cause }
}

impl Folder {
    fn new(root: &Path) -> Result<Self> {
        let create = || {
            fs::create_dir_all(root)?;
            sweep(root);
            let mut names = tempfile::Builder::new();
            let made = names.prefix(PREFIX).disable_cleanup(true).make_in(root, |path| private_dir().create(path))?;
            Ok(Self { lock: claim(made.path())?.into(), dir: made.path().to_owned() })
        };
        create().map_err(|cause| Error::Scratch { folder: root.to_owned(), cause })
    }

    /// Brings back a folder that a cleaner of temporary files has removed.
    fn restore(&self) -> io::Result<()> {
        let mut lock = self.lock.lock();
        if !self.dir.exists() {
            private_dir().create(&self.dir)?;
            *lock = claim(&self.dir)?;
        }
        Ok(())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // What cannot be removed now is swept at the next start.
        let _ = fs::remove_dir_all(&self.dir);
    }
}

fn private_dir() -> DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// The file is locked before it gets its name, so that a sweep never finds it free while its owner lives.
fn claim(dir: &Path) -> io::Result<File> {
    let draft = dir.join("claim");
    let file = File::create_new(&draft)?;
    file.lock()?;
    fs::rename(draft, dir.join(LOCK))?;
    Ok(file)
}

fn sweep(root: &Path) {
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        let lock = entry.path().join(LOCK);
        let is_scratch = entry.file_name().to_string_lossy().starts_with(PREFIX) && lock.is_file();
        if is_scratch && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
            // Another user's folder, or one that another sweep is removing, is not ours to worry about.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_sweeps_dead_folders_and_nothing_else() {
        let root = tempfile::tempdir().unwrap();
        let roots = [root.path().to_owned()];
        let alive = Scratch::new(&roots).unwrap();
        let [dead, unrelated] = ["firesteel-scratch-dead", "results"].map(|name| root.path().join(name));
        for dir in [&dead, &unrelated] {
            fs::create_dir(dir).unwrap();
            drop(claim(dir).unwrap());
        }
        drop(Scratch::new(&roots).unwrap());
        assert!(!dead.exists() && unrelated.exists() && alive.folders().all(Path::exists));
        drop(alive);
        assert_eq!(fs::read_dir(&root).unwrap().count(), 1);
    }

    #[test]
    #[cfg(unix)]
    fn files_go_to_each_private_folder_in_turn_even_after_a_cleaner_has_been() {
        use std::os::unix::fs::PermissionsExt;
        let roots = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let scratch = Scratch::new(&roots.each_ref().map(|root| root.path().to_owned())).unwrap();
        fs::remove_dir_all(scratch.folders().next().unwrap()).unwrap();
        for folder in scratch.folders() {
            assert_eq!(scratch.create("spill").unwrap().1.parent(), Some(folder));
            assert_eq!(fs::metadata(folder).unwrap().permissions().mode() & 0o777, 0o700);
        }
    }
}
