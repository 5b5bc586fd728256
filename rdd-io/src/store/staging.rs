//! The commit on a file system: build the output in a hidden folder beside it, then rename it into place.
//!
//! ```text
//! .out.firesteel-ID/lock        held by the driver, so that a later save can tell if it died
//!                  /attempts/   a file for each attempt of each task
//!                  /output/     the attempts that the scheduler accepted, and _SUCCESS
//!                  /replaced/   the old output, on file systems that cannot swap two names
//! .out.firesteel-ID.gone/       the same folder while it is being removed
//! ```

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{
    path::utf8,
    save::{FileName, SUCCESS, Save, SaveMode, Sink, Staged, Ticket, already_exists, is_unique_id},
};
use crate::error::{At, if_found, invalid};

const LOCK: &str = "lock";
const ATTEMPTS: &str = "attempts";
const OUTPUT: &str = "output";
const REPLACED: &str = "replaced";
const GONE: &str = ".gone";

pub(super) struct Staging {
    ticket: Ticket,
    lock: Option<File>,
}

impl Staging {
    pub(super) fn begin(folder: &str, mode: SaveMode) -> io::Result<Self> {
        // Through a link, it is the link's target that is replaced.
        let output = if_found(fs::canonicalize(folder)).at(folder)?.unwrap_or_else(|| folder.into());
        if output.file_name().is_none() || std::env::current_dir().is_ok_and(|current| current.starts_with(&output)) {
            return Err(invalid("an output needs a folder of its own, outside of which the program runs")).at(folder);
        }
        fs::create_dir_all(parent(&output)).at(folder)?;
        sweep(&output);
        if mode != SaveMode::Overwrite && output.symlink_metadata().is_ok() {
            return Err(already_exists(folder));
        }
        let mut staging = Self { ticket: Ticket::new(utf8(&output)?, mode), lock: None };
        let root = root(&staging.ticket);
        create_as_private_as(&root, &output).at(folder)?;
        let lock = File::create(root.join(LOCK)).at(folder)?;
        // Where locks are not supported nobody else can take this one either, and the folder is never swept.
        let _ = lock.lock();
        staging.lock = Some(lock);
        fs::create_dir(root.join(ATTEMPTS)).at(folder)?;
        Ok(staging)
    }

    fn assemble(&self, files: &[Staged]) -> io::Result<PathBuf> {
        let root = root(&self.ticket);
        let assembled = root.join(OUTPUT);
        let mut folders = BTreeSet::from([assembled.clone()]);
        create_as_private_as(&assembled, self.ticket.folder.as_ref())?;
        for file in files {
            let (attempt, target) = (root.join(ATTEMPTS).join(&file.handle), assembled.join(&file.name));
            if self.ticket.mode != SaveMode::Temporary {
                File::options().write(true).open(&attempt)?.sync_data()?;
            }
            fs::create_dir_all(parent(&target))?;
            if target.exists() {
                return Err(invalid(format!(
                    "{} differs from another name only in case, which this disk ignores",
                    file.name
                )));
            }
            fs::rename(attempt, &target)?;
            folders.extend(target.ancestors().skip(1).take_while(|&folder| folder != assembled).map(Path::to_owned));
        }
        File::create(assembled.join(SUCCESS))?;
        folders.iter().for_each(|folder| self.sync_folder(folder));
        Ok(assembled)
    }

    fn publish(&self, assembled: &Path) -> io::Result<()> {
        let output = Path::new(&self.ticket.folder);
        if output.symlink_metadata().is_err() {
            // This fails, rather than replacing it, if another save has just put its output there.
            fs::rename(assembled, output)?;
        } else if self.ticket.mode != SaveMode::Overwrite {
            return Err(already_exists("it"));
        } else if swap(assembled, output).is_err() {
            fs::rename(output, root(&self.ticket).join(REPLACED))?;
            fs::rename(assembled, output)?;
        }
        self.sync_folder(parent(output));
        Ok(())
    }

    /// Not every system can sync a folder.
    fn sync_folder(&self, folder: &Path) {
        if self.ticket.mode != SaveMode::Temporary {
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
    }
}

impl Save for Staging {
    fn ticket(&self) -> &Ticket {
        &self.ticket
    }

    fn commit(self: Box<Self>, files: Vec<Staged>) -> io::Result<()> {
        self.assemble(&files).and_then(|assembled| self.publish(&assembled)).at(&self.ticket.folder)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // An open file would keep its folder from being removed on NFS.
        self.lock = None;
        if let Err(error) = discard(&root(&self.ticket), self.ticket.folder.as_ref()) {
            tracing::warn!("cannot remove the staged files of {}: {error}", self.ticket.folder);
        }
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Makes a folder with the permissions of the one that it will replace, so that an overwrite shows nobody more.
fn create_as_private_as(folder: &Path, replaced: &Path) -> io::Result<()> {
    fs::create_dir(folder)?;
    match fs::metadata(replaced) {
        Ok(old) if old.is_dir() && old.permissions() != fs::metadata(folder)?.permissions() => {
            fs::set_permissions(folder, old.permissions())
        }
        _ => Ok(()),
    }
}

fn prefix(output: &Path) -> String {
    let name = output.file_name().unwrap_or_default().to_string_lossy();
    format!(".{name}.firesteel-")
}

fn root(ticket: &Ticket) -> PathBuf {
    let output = Path::new(&ticket.folder);
    output.with_file_name(prefix(output) + &ticket.id)
}

/// Clears up after drivers that died while saving to this output.
fn sweep(output: &Path) {
    let prefix = prefix(output);
    for sibling in fs::read_dir(parent(output)).into_iter().flatten().flatten() {
        let (root, name) = (sibling.path(), sibling.file_name());
        let Some(id) = name.to_str().and_then(|name| name.strip_prefix(&prefix)) else { continue };
        if id.strip_suffix(GONE).is_some_and(is_unique_id) {
            let _ = fs::remove_dir_all(root);
        } else if is_unique_id(id)
            && root.join(ATTEMPTS).exists()
            && File::options().write(true).open(root.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            let _ = discard(&root, output);
        }
    }
}

/// Removes a staging folder, first putting the old output back if nothing has taken its place.
fn discard(root: &Path, output: &Path) -> io::Result<()> {
    if output.symlink_metadata().is_err() {
        if_found(fs::rename(root.join(REPLACED), output))?;
    }
    // Under this name, attempts that are still running can add no files, and a sweep knows it even without its lock.
    let mut gone = root.as_os_str().to_owned();
    gone.push(GONE);
    let doomed = if fs::rename(root, &gone).is_ok() { Path::new(&gone) } else { root };
    if_found(fs::remove_dir_all(doomed)).map(drop)
}

#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn swap(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
fn swap(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// One attempt's file.
pub(super) struct StagedFile {
    file: File,
    staged: Staged,
    /// How much of it the disk has been asked to store.
    flushed: u64,
    is_durable: bool,
}

impl StagedFile {
    const FLUSH_EVERY: u64 = 4 << 20;

    pub(super) fn create(ticket: &Ticket, name: &FileName, attempt: &str) -> io::Result<Self> {
        let file = if_found(File::create_new(root(ticket).join(ATTEMPTS).join(attempt)))?.ok_or_else(|| {
            invalid("this executor cannot see the folder. Save to a shared file system or to an object store")
        })?;
        let name = format!("{}{}", name.stem, name.extension);
        let staged = Staged { name, len: 0, handle: attempt.to_owned(), parts: Vec::new() };
        Ok(Self { file, staged, flushed: 0, is_durable: ticket.mode != SaveMode::Temporary })
    }

    /// Has the disk work while the task goes on, so that the commit's sync finds little left to wait for.
    fn start_writeback(&mut self) {
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(&self.file, self.flushed, None, rustix::fs::Advice::DontNeed);
        self.flushed = self.staged.len;
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.staged.len += count as u64;
        if self.is_durable && self.staged.len - self.flushed >= Self::FLUSH_EVERY {
            self.start_writeback();
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for StagedFile {
    fn finish(self: Box<Self>) -> io::Result<Staged> {
        Ok(self.staged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_output_that_a_dead_driver_had_moved_aside_is_put_back() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().join(".out.firesteel-0123456789abcdef");
        for folder in [ATTEMPTS, OUTPUT, REPLACED] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        fs::write(root.join(LOCK), "").unwrap();
        fs::write(root.join(REPLACED).join("part-00000"), "old").unwrap();

        let output = dir.path().join("out");
        let refusal = Staging::begin(output.to_str().unwrap(), SaveMode::Create).err().unwrap();
        assert_eq!(refusal.kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read_to_string(output.join("part-00000")).unwrap(), "old");
        assert!(!root.exists());
    }

    #[test]
    fn a_folder_that_a_dead_driver_had_half_removed_is_swept() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir_all(dir.path().join(".out.firesteel-0123456789abcdef.gone").join(REPLACED)).unwrap();
        sweep(&dir.path().join("out"));
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
    }

    #[test]
    fn of_two_finished_attempts_only_the_reported_one_is_committed() {
        let dir = tempfile::tempdir().unwrap();
        let output = dir.path().join("out");
        let save = Box::new(Staging::begin(output.to_str().unwrap(), SaveMode::Create).unwrap());
        let name = FileName { stem: "part-00000".into(), extension: String::new() };
        let [_, reported, _] = ["first", "second", "third"].map(|attempt| {
            let mut file = Box::new(StagedFile::create(save.ticket(), &name, attempt).unwrap());
            file.write_all(attempt.as_bytes()).unwrap();
            file.finish().unwrap()
        });
        let ticket = save.ticket().clone();
        save.commit(vec![reported]).unwrap();

        assert!(StagedFile::create(&ticket, &name, "late").is_err());
        assert_eq!(fs::read_to_string(output.join("part-00000")).unwrap(), "second");
        assert_eq!(fs::read_dir(&output).unwrap().count(), 2);
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }
}
