//! The settings of what watches a context: the web UI, the event log and the progress bar.

use std::{env, path::PathBuf};

use super::{
    cluster::{Secret, secret},
    variable::{parsed, switch},
};
use crate::error::Result;

/// What watches a context. Each field names the environment variable that sets it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObserverSettings {
    /// `FIRESTEEL_EVENT_LOG`: a folder to write an event log in. By default, none is written.
    pub event_log: Option<PathBuf>,
    /// `FIRESTEEL_PROGRESS`: draw a progress bar for slow jobs, if stderr is a terminal. On by default.
    pub progress: bool,
    /// `FIRESTEEL_UI`: serve the web UI. By default, on in a build with the `ui` feature.
    pub ui: Option<bool>,
    /// `FIRESTEEL_UI_PORT`: the first port that the UI tries, or 0 for any. By default 4040.
    pub ui_port: u16,
    /// `FIRESTEEL_UI_TOKEN`: the token in the UI's address, for a scraper that must know it. By default, a random one.
    pub ui_token: Option<Secret>,
}

impl Default for ObserverSettings {
    fn default() -> Self {
        Self { event_log: None, progress: true, ui: None, ui_port: 4040, ui_token: None }
    }
}

impl ObserverSettings {
    pub(super) fn from_env() -> Result<Self> {
        let defaults = Self::default();
        Ok(Self {
            event_log: env::var_os("FIRESTEEL_EVENT_LOG").filter(|folder| !folder.is_empty()).map(Into::into),
            progress: switch("FIRESTEEL_PROGRESS")?.unwrap_or(defaults.progress),
            ui: switch("FIRESTEEL_UI")?,
            ui_port: parsed("FIRESTEEL_UI_PORT")?.unwrap_or(defaults.ui_port),
            ui_token: secret("FIRESTEEL_UI_TOKEN")?,
        })
    }
}
