//! The `firesteel` command.

#[cfg(target_os = "linux")]
mod cluster;

use std::process::ExitCode;

use clap::Parser;
use firesteel_rdd_core::Result;

/// Runs the parts of a Firesteel cluster.
#[derive(Parser)]
#[command(name = "firesteel", version)]
enum Command {
    /// Shares the machines of its agents among the programs that connect to it.
    #[cfg(target_os = "linux")]
    Master(cluster::MasterOptions),
    /// Gives this machine's CPUs and memory to a master.
    #[cfg(target_os = "linux")]
    Agent(cluster::AgentOptions),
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
    };
    outcome.inspect_err(|error| eprintln!("firesteel: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
