//! `firesteel master` and `firesteel agent`.

use std::{io, num::NonZero, path::PathBuf};

use bytesize::ByteSize;
use clap::Args;
use firesteel_rdd_core::{Master, Result, Settings};
use firesteel_scheduler_cluster::{Agent, MasterServer, secret};
use tokio::signal::unix::{SignalKind, signal};

#[derive(Args)]
struct SecretOptions {
    /// The file that holds the cluster's secret [default: the value of FIRESTEEL_SECRET, or FIRESTEEL_SECRET_FILE, or
    /// ~/.config/firesteel/secret]
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

impl SecretOptions {
    fn settings(self) -> Result<Settings> {
        let mut settings = Settings::from_env()?;
        if self.secret_file.is_some() {
            (settings.cluster.secret, settings.cluster.secret_file) = (None, self.secret_file);
        }
        Ok(settings)
    }
}

const MASTER_HELP: &str = "\
Run one for each cluster. If there is no secret, it saves a new one in the secret file; agents and programs need a copy.
It logs the address of a page that lists them, unless FIRESTEEL_UI=off.

It runs until Ctrl-C or SIGTERM, and keeps no state: running jobs go on while it restarts.

Example:
  firesteel master --listen 0.0.0.0:7077";

const AGENT_HELP: &str = "\
Run one on each machine, with a copy of the master's secret file. It waits for a master that is not up yet.
It fetches programs from their drivers and runs them as this user, so whoever has the secret can run code here.

Ctrl-C or SIGTERM ends its executors and removes their files, and their tasks run again elsewhere.

Example:
  firesteel agent --master head:7077 --cores 8 --memory 16GiB --local-dirs /mnt/ssd";

#[derive(Args)]
#[command(after_help = MASTER_HELP)]
pub struct MasterOptions {
    /// Where to listen. The default serves this machine alone; 0.0.0.0:7077 serves every network that it is on
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7077")]
    listen: String,
    #[command(flatten)]
    secret: SecretOptions,
}

impl MasterOptions {
    pub async fn run(self) -> Result<()> {
        let (stop, Settings { cluster: settings, observers, .. }) = (interrupted()?, self.secret.settings()?);
        let secret = secret::load_or_create(&settings)?;
        let master = MasterServer::bind(&self.listen, &secret, settings.heartbeat_timeout).await?;
        tracing::info!("listening at firesteel://{}", master.address());
        let _page = crate::master_page::serve(&master, &observers);
        tokio::select! {
            never = master.run() => match never {},
            () = stop => Ok(()),
        }
    }
}

#[derive(Args)]
#[command(after_help = AGENT_HELP)]
pub struct AgentOptions {
    /// Where the master listens, such as head:7077
    #[arg(long, value_name = "HOST:PORT", value_parser = master_address)]
    master: String,
    /// How many tasks may run here at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    cores: Option<NonZero<u32>>,
    /// The memory budget that executors share, such as 16GiB [default: FIRESTEEL_MEMORY, or half of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Folders for scratch files, separated by commas [default: FIRESTEEL_LOCAL_DIRS, or /var/tmp]
    #[arg(long, value_name = "FOLDERS", value_delimiter = ',')]
    local_dirs: Vec<PathBuf>,
    /// This machine's name, in the UI and for tasks that prefer a host [default: its host name]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    #[command(flatten)]
    secret: SecretOptions,
}

impl AgentOptions {
    pub async fn run(self) -> Result<()> {
        let (stop, mut settings) = (interrupted()?, self.secret.settings()?);
        settings.memory = self.memory.map(|size| size.as_u64()).or(settings.memory);
        if !self.local_dirs.is_empty() {
            settings.local_dirs = self.local_dirs;
        }
        let mut agent = Agent::new(self.master, secret::load(&settings.cluster)?, &settings)?;
        agent.resources.cpus = self.cores.map_or(agent.resources.cpus, NonZero::get);
        agent.host = self.host.unwrap_or(agent.host);
        agent.run(stop).await
    }
}

/// Takes the form that the master prints, too.
fn master_address(text: &str) -> Result<String, &'static str> {
    match format!("firesteel://{}", text.trim_start_matches("firesteel://")).parse() {
        Ok(Master::Standalone { address }) => Ok(address),
        _ => Err("expected HOST:PORT"),
    }
}

/// Completes on Ctrl-C, or when a service manager says to stop.
fn interrupted() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
