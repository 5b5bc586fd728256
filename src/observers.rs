//! The listeners that the settings ask for.

use firesteel_dag_scheduler::Listener;
use firesteel_observers::{EventLogWriter, ProgressBar};
use firesteel_rdd_core::{Error, ObserverSettings, Result};

pub(crate) fn start(settings: &ObserverSettings) -> Result<Vec<Box<dyn Listener>>> {
    let mut listeners = Vec::from_iter(web_ui(settings)?);
    if let Some(folder) = &settings.event_log {
        listeners.push(Box::new(EventLogWriter::create(folder).map_err(|error| Error::Setting {
            name: "FIRESTEEL_EVENT_LOG",
            value: folder.display().to_string(),
            reason: format!("expected a folder that can be written to: {error}"),
        })?));
    }
    if let Some(bar) = settings.progress.then(ProgressBar::on_terminal).flatten() {
        listeners.push(Box::new(bar));
    }
    Ok(listeners)
}

/// A UI that cannot start says so, and the program runs without it.
#[cfg(feature = "ui")]
fn web_ui(settings: &ObserverSettings) -> Result<Option<Box<dyn Listener>>> {
    use std::io::Write;

    if settings.ui == Some(false) {
        return Ok(None);
    }
    let ui = firesteel_web_ui::WebUi::start(settings);
    let _ = match &ui {
        Ok(ui) => writeln!(std::io::stderr(), "Firesteel's UI is at {}", ui.server()),
        Err(error) => writeln!(std::io::stderr(), "Firesteel's UI cannot start: {error}"),
    };
    Ok(ui.ok().map(|ui| Box::new(ui) as _))
}

#[cfg(not(feature = "ui"))]
fn web_ui(settings: &ObserverSettings) -> Result<Option<Box<dyn Listener>>> {
    if settings.ui != Some(true) {
        return Ok(None);
    }
    let reason = "this program was built without firesteel's `ui` feature".to_owned();
    Err(Error::Setting { name: "FIRESTEEL_UI", value: "on".to_owned(), reason })
}
