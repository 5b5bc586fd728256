//! `firesteel history`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use clap::Args;
use firesteel_observers::EventLogReader;
use firesteel_rdd_core::{Error, Result, Settings};
use firesteel_web_ui::WebUi;

const HELP: &str = "\
A program writes an event log only if FIRESTEEL_EVENT_LOG names a folder. This logs an address on this machine to open
in a browser, and runs until Ctrl-C.

Example:
  FIRESTEEL_EVENT_LOG=logs ./your-program
  firesteel history logs";

#[derive(Args)]
#[command(after_help = HELP)]
pub struct HistoryOptions {
    /// An event log, or a folder whose latest log is shown
    path: PathBuf,
    /// The first port to try, or 0 for any [default: FIRESTEEL_UI_PORT, or 4040]
    #[arg(long)]
    port: Option<u16>,
}

impl HistoryOptions {
    pub async fn run(self) -> Result<()> {
        let mut settings = Settings::from_env()?.observers;
        settings.ui_port = self.port.unwrap_or(settings.ui_port);
        let log = if self.path.is_dir() { latest_log(&self.path)? } else { self.path };
        let ui = WebUi::replay(EventLogReader::open(&log)?, &settings)?;
        tracing::info!("the history of {} is at {}", log.display(), ui.server());
        Ok(tokio::signal::ctrl_c().await?)
    }
}

fn latest_log(folder: &Path) -> Result<PathBuf> {
    let find = || -> io::Result<_> {
        let mut latest = None;
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "jsonl") && path.is_file() {
                latest = latest.max(Some((path.metadata()?.modified()?, path)));
            }
        }
        latest.map(|(_, path)| path).ok_or_else(|| io::Error::other("this folder has no event log (*.jsonl)"))
    };
    find().map_err(|error| Error::Io(format!("{}: {error}", folder.display())))
}
