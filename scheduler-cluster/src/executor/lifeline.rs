//! Leaving nothing behind when whoever started the executor dies.
//!
//! Normally the agent clears up after an executor. It holds the other end of the executor's standard input, so if that
//! closes there is no agent any more, and the executor does the clearing up itself.

use std::{
    fs::{self, File},
    io,
    os::fd::AsFd,
    thread,
    time::Duration,
};

use rustix::process::{Signal, getpgrp, getpid, kill_current_process_group, kill_process};

use crate::protocol::Bootstrap;

/// Tasks may still be making files while their folder is being removed.
const REMOVAL_ATTEMPTS: usize = 5;
const SNAP_GRACE: Duration = Duration::from_millis(200);

pub(super) struct Lifeline {
    snapped: crossbeam::channel::Receiver<()>,
}

impl Lifeline {
    /// Takes standard input away from tasks, reads the bootstrap from it, and watches it from then on.
    pub(super) fn take() -> io::Result<(Self, Bootstrap)> {
        let mut pipe = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        let bootstrap = Bootstrap::read(&mut pipe)
            .map_err(|error| io::Error::other(format!("only an agent can start an executor ({error})")))?;
        let (folders, (snap, snapped)) = (bootstrap.folders.clone(), crossbeam::channel::bounded(1));
        thread::Builder::new().name("firesteel-lifeline".to_owned()).spawn(move || {
            let _ = io::copy(&mut pipe, &mut io::sink());
            let _ = snap.send(());
            for folder in folders {
                (0..REMOVAL_ATTEMPTS).any(|_| fs::remove_dir_all(&folder).is_ok());
            }
            // A group that it leads holds only what its tasks have started.
            if getpgrp() == getpid() {
                kill_current_process_group(Signal::KILL)
            } else {
                kill_process(getpid(), Signal::KILL)
            }
        })?;
        Ok((Self { snapped }, bootstrap))
    }

    /// A driver and its agent may be one process, so the news of one's death can run just ahead of the other's. If so,
    /// this never returns.
    pub(super) fn allow_for_snap(&self) {
        if self.snapped.recv_timeout(SNAP_GRACE).is_ok() {
            loop {
                thread::park();
            }
        }
    }
}
