//! Writing an event log.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use firesteel_dag_scheduler::{Event, Listener};
use parking_lot::Mutex;
use serde::Serialize;

use super::header::{FORMAT, Header, VERSION};
use crate::ticker::Ticker;

/// A listener that writes every event to a new file.
///
/// A job is in the file by the time that its action returns, and a task within a tenth of a second. If a write fails,
/// the log ends there with a warning, and no job is affected.
pub struct EventLogWriter {
    path: PathBuf,
    output: Arc<Mutex<Output>>,
    _flusher: Ticker,
}

/// The file, until a write to it fails.
struct Output(Option<BufWriter<File>>);

impl EventLogWriter {
    /// Starts a log in `folder`, which is made if need be. The file is named for the program and the time, and only
    /// its owner can read it.
    pub fn create(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let program = std::env::current_exe().unwrap_or_default();
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(['-', ':'], "");
        let prefix = format!("{}-{time}-", program.file_stem().unwrap_or_default().display());
        let (file, path) = tempfile::Builder::new().prefix(&prefix).suffix(".jsonl").tempfile_in(folder)?.keep()?;
        let mut file = BufWriter::with_capacity(64 << 10, file);
        write_line(&mut file, &Header { format: FORMAT.into(), version: VERSION })?;
        file.flush()?;
        let output = Arc::new(Mutex::new(Output(Some(file))));
        let flushed = output.clone();
        let flusher = Ticker::start("firesteel-event-log", move || flushed.lock().attempt(Write::flush))?;
        Ok(Self { path, output, _flusher: flusher })
    }

    /// The file that it writes.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Listener for EventLogWriter {
    fn on_event(&mut self, event: &Event) {
        // A stage's first task may bring the process down, and a program may exit as soon as an action returns.
        let is_urgent = matches!(
            event,
            Event::ApplicationStarted { .. }
                | Event::StageStarted { .. }
                | Event::JobEnded { .. }
                | Event::ApplicationEnded { .. }
        );
        self.output.lock().attempt(|file| {
            write_line(file, event)?;
            if is_urgent { file.flush() } else { Ok(()) }
        });
    }
}

impl Output {
    fn attempt(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Some(Err(error)) = self.0.as_mut().map(write) {
            tracing::warn!("the event log ends here, because it cannot be written: {error}");
            self.0 = None;
        }
    }
}

fn write_line(file: &mut BufWriter<File>, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *file, value)?;
    file.write_all(b"\n")
}
