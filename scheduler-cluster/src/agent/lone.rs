//! An agent with no master, which a launcher starts to supervise one executor.
//!
//! It is the driver's executable, taken over as an executor is. So output, crashes and clearing up work on Slurm and
//! Kubernetes just as on a standalone cluster.

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
};

use firesteel_shuffle::{Scratch, default_budget};
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use super::supervisor::Machine;
use crate::{
    offers::Resources,
    ticket::{Order, TICKET_VARIABLE, Ticket},
};

/// The exit code after `SIGTERM`. With 0, Kubernetes would forget that it had evicted the Pod.
pub(crate) const STOPPED: i32 = 128 + libc::SIGTERM;

/// Returns the process's exit code.
pub(crate) fn main(order: &[u8]) -> i32 {
    let outcome = Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let outcome = runtime.block_on(supervise(order));
        runtime.shutdown_background();
        outcome
    });
    outcome.inspect_err(|error| _ = writeln!(io::stderr(), "{error}")).unwrap_or(1)
}

async fn supervise(order: &[u8]) -> io::Result<i32> {
    // The parser's own message might quote the secret.
    let ticket = serde_json::from_str(&env::var(TICKET_VARIABLE).unwrap_or_default());
    let (Ok(Ticket { application, local_dirs }), Ok(Order { executor, place })) =
        (ticket, serde_json::from_slice(order))
    else {
        return Err(io::Error::other("only a driver with the same version of Firesteel can start a supervisor"));
    };
    let memory = place.memory.bytes(default_budget());
    let local_dirs: Vec<PathBuf> = local_dirs.into_iter().map(Into::into).collect();

    let (mut terminate, (stopping, is_stopping)) = (signal(SignalKind::terminate())?, watch::channel(false));
    tokio::spawn(async move {
        terminate.recv().await;
        stopping.send_replace(true);
    });
    let machine = Machine::new(place.host, &local_dirs, is_stopping.clone());
    let outcome = machine.supervise(&application, executor, Resources { cpus: place.cpus, memory }).await;
    // This sweeps up after a driver that was killed on this machine, where there may be no next run to do so.
    drop(Scratch::new(&local_dirs));
    outcome.map_err(io::Error::other)?;
    Ok(if *is_stopping.borrow() { STOPPED } else { 0 })
}
