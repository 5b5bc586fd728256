//! The `firesteel` command.

#[cfg(target_os = "linux")]
mod cluster;
mod history;
#[cfg(target_os = "linux")]
mod master_page;

use std::process::ExitCode;

use clap::Parser;
use firesteel_rdd_core::Result;

/// Runs a standalone Firesteel cluster, and shows past runs.
///
/// Firesteel is Spark's RDD engine for Rust. A job is your own program: there is nothing to submit, and
/// FIRESTEEL_MASTER tells it where to run. It needs this command only for a standalone cluster, not on one machine,
/// Slurm or Kubernetes.
#[derive(Parser)]
#[command(name = "firesteel", version, after_help = EXAMPLES)]
enum Command {
    /// Starts a cluster's master, which shares its agents' machines among programs.
    #[cfg(target_os = "linux")]
    Master(cluster::MasterOptions),
    /// Adds this machine to a cluster, to run programs' tasks.
    #[cfg(target_os = "linux")]
    Agent(cluster::AgentOptions),
    /// Serves the web UI of a past run, from its event log.
    History(history::HistoryOptions),
}

const EXAMPLES: &str = "\
A cluster, from nothing:
  head$   firesteel master --listen 0.0.0.0:7077
  worker$ firesteel agent --master head:7077    (after copying ~/.config/firesteel/secret from head)
  worker$ FIRESTEEL_MASTER=firesteel://head:7077 ./your-program";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let command = Command::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false).init();
    let outcome: Result<()> = match command {
        #[cfg(target_os = "linux")]
        Command::Master(options) => options.run().await,
        #[cfg(target_os = "linux")]
        Command::Agent(options) => options.run().await,
        Command::History(options) => options.run().await,
    };
    outcome.inspect_err(|error| eprintln!("firesteel: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
