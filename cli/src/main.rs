//! The `firesteel` command.

#[cfg(target_os = "linux")]
mod cluster;
mod history;
#[cfg(target_os = "linux")]
mod master_page;

use std::process::ExitCode;

use clap::Parser;
use firesteel_rdd_core::Result;

/// Runs the parts of a Firesteel cluster, and shows past runs.
#[derive(Parser)]
#[command(name = "firesteel", version)]
enum Command {
    /// Shares the machines of its agents among the programs that connect to it.
    #[cfg(target_os = "linux")]
    Master(cluster::MasterOptions),
    /// Gives this machine's CPUs and memory to a master.
    #[cfg(target_os = "linux")]
    Agent(cluster::AgentOptions),
    /// Serves the web UI of a past run, from its event log.
    History(history::HistoryOptions),
}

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
