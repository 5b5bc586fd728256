//! A process that runs one driver's tasks.
//!
//! Its main thread reads the driver's orders and queues tasks for the workers, each of which reports straight to the
//! driver. The block server and the heartbeat have threads of their own, so that neither a busy task, a slow disk nor a
//! slow destructor makes the executor look dead.

mod block_server;
mod crash;
mod lifeline;
mod peers;
mod pool;
mod takeover;
mod workers;

use std::{
    io::{self, Write},
    net::SocketAddr,
    sync::Arc,
};

use firesteel_dag_scheduler::ExecutorInfo;
use firesteel_rdd_core::{Result, Settings, TaskEnv};
use lifeline::Lifeline;
use peers::Peers;
use tokio::runtime::{Builder, Runtime};
use workers::Workers;

use crate::{
    application::Digest,
    net::{Listener, Transport},
    protocol::{Bootstrap, DriverHello, FromExecutor, Registration, ToExecutor, Welcome},
};

/// One thread encrypts a gigabyte or two a second, so more than this would only wait for the network.
const MOST_BLOCK_THREADS: usize = 8;

/// Returns the process's exit code.
fn main() -> i32 {
    crash::install();
    let outcome = Lifeline::take().map_err(Into::into).and_then(|(lifeline, bootstrap)| {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(serve(bootstrap, &lifeline)).inspect_err(|_| lifeline.remove_folders())
    });
    let _ = io::stdout().flush();
    outcome.inspect_err(|error| _ = writeln!(io::stderr(), "{error}")).map_or(1, |()| 0)
}

/// An error means that no task has run.
async fn serve(bootstrap: Bootstrap, lifeline: &Lifeline) -> Result<()> {
    let Bootstrap { id, driver, secret, heartbeat_timeout, host, resources, folders } = bootstrap;
    let lost = |error| io::Error::other(format!("the executor lost its driver at {driver}: {error}"));
    let (slots, transport) = (resources.cpus as usize, Transport::new(&secret, heartbeat_timeout));
    let executable = Digest::of_this_process()?;

    let mut settings = Settings::default();
    settings.memory = Some(resources.memory);
    settings.local_dirs = folders.into_iter().map(Into::into).collect();
    let peers = Arc::new(Peers::new(id, driver, transport.clone()));
    let env = TaskEnv::new(&settings, id, slots, Some(peers.clone()))?;
    peers.attach(&env);

    let mut connection = transport.connect(driver).await.map_err(lost)?;
    let blocks = threads("firesteel-blocks", slots.min(MOST_BLOCK_THREADS))?;
    let interface = SocketAddr::new(connection.local_address().ip(), 0);
    let listener = blocks.spawn(Listener::bind(interface, transport)).await.map_err(io::Error::from)??;
    let registration =
        Registration { info: ExecutorInfo { id, host, slots }, executable, block_server: listener.address() };
    let served = Arc::downgrade(&env);
    blocks.spawn(listener.serve(move |connection| block_server::serve(served.clone(), connection)));

    connection.send(&DriverHello::Executor(registration)).await.map_err(lost)?;
    let Welcome { log_levels } = connection.receive().await.map_err(lost)?;
    let (reports, mut orders) = connection.split();
    let for_logs = reports.clone();
    log_levels.forward(move |record| for_logs.send_paced(&FromExecutor::Logged(record)));

    let mut workers = Workers::start(env, slots, reports)?;
    loop {
        let order = orders.receive().await.unwrap_or_else(|error| {
            let _ = writeln!(io::stderr(), "{}", lost(error));
            lifeline.clear_up_and_die()
        });
        match order {
            ToExecutor::Stage { id, body, shuffles } => workers.add_stage(id, body, shuffles),
            ToExecutor::Task { stage, id, partition, attempt } => workers.add_task(stage, id, partition, attempt),
            ToExecutor::Kill(task) => workers.kill(task),
            ToExecutor::StageEnded(stage) => workers.remove_stage(stage),
            ToExecutor::Release(released) => workers.release(released),
            ToExecutor::RemoveOutput(output) => workers.env().outputs().remove(output),
            ToExecutor::PeerLost(peer) => peers.forget(peer),
            ToExecutor::Stop => break,
        }
    }
    workers.stop();
    Ok(())
}

/// A runtime that lasts as long as the process.
fn threads(name: &str, count: usize) -> io::Result<&'static Runtime> {
    let runtime = Builder::new_multi_thread().worker_threads(count).thread_name(name).enable_all().build()?;
    Ok(Box::leak(Box::new(runtime)))
}
