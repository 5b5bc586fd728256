//! Leaving nothing behind when whoever started the executor dies.
//!
//! Normally the agent clears up after an executor. It holds the other end of the executor's standard input, so if that
//! closes there is no agent any more, and the executor does the clearing up itself. It does so too when it loses its
//! driver, because the agent may have been part of that process.

use std::{
    ffi::OsString,
    fs::{self, File},
    io,
    os::fd::AsFd,
    process, thread,
};

use rustix::process::{Signal, getpgrp, getpid, kill_current_process_group, kill_process};

use crate::protocol::Bootstrap;

/// Tasks may still be making files while their folder is being removed.
const REMOVAL_ATTEMPTS: usize = 5;

#[derive(Clone)]
pub(super) struct Lifeline {
    folders: Vec<OsString>,
}

impl Lifeline {
    /// Takes standard input away from tasks, reads the bootstrap from it, and watches it from then on.
    pub(super) fn take() -> io::Result<(Self, Bootstrap)> {
        let mut pipe = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        let bootstrap = Bootstrap::read(&mut pipe)
            .map_err(|error| io::Error::other(format!("only an agent can start an executor ({error})")))?;
        let lifeline = Self { folders: bootstrap.folders.clone() };
        let watcher = lifeline.clone();
        thread::Builder::new().name("firesteel-lifeline".to_owned()).spawn(move || {
            let _ = io::copy(&mut pipe, &mut io::sink());
            watcher.clear_up_and_die()
        })?;
        Ok((lifeline, bootstrap))
    }

    pub(super) fn remove_folders(&self) {
        for folder in &self.folders {
            (0..REMOVAL_ATTEMPTS).any(|_| fs::remove_dir_all(folder).is_ok());
        }
    }

    pub(super) fn clear_up_and_die(&self) -> ! {
        self.remove_folders();
        // A group that it leads holds only what its tasks have started.
        let _ = if getpgrp() == getpid() {
            kill_current_process_group(Signal::KILL)
        } else {
            kill_process(getpid(), Signal::KILL)
        };
        process::abort()
    }
}
