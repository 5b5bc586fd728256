//! When a job, stage or task ran, and how it ended.

use std::time::Duration;

use firesteel_dag_scheduler::{Outcome, TaskOutcome};
use serde::Serialize;

/// The most bytes that are kept of a message.
const LONGEST_TEXT: usize = 8 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    /// Its parents are not complete.
    #[default]
    Pending,
    /// It was not needed, or its job ended before its turn.
    Skipped,
    Succeeded,
    Running,
    /// The event log ends while it is running.
    Unfinished,
    Cancelled,
    Failed,
}

impl Status {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Skipped => "skipped",
            Self::Succeeded => "succeeded",
            Self::Running => "running",
            Self::Unfinished => "unfinished",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
        }
    }
}

impl From<&Outcome> for Status {
    fn from(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Succeeded => Self::Succeeded,
            Outcome::Failed(_) => Self::Failed,
            Outcome::Cancelled => Self::Cancelled,
        }
    }
}

/// Times count from the start of the application.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Run {
    pub status: Status,
    pub started: Duration,
    pub ended: Option<Duration>,
    pub error: Option<Box<str>>,
}

impl Run {
    pub(super) fn start(time: Duration) -> Self {
        Self { status: Status::Running, started: time, ended: None, error: None }
    }

    pub(super) fn end(&mut self, time: Duration, outcome: &Outcome) {
        (self.status, self.ended) = (outcome.into(), Some(time));
        if let Outcome::Failed(reason) = outcome {
            self.error = Some(clip(reason));
        }
    }

    pub(super) fn end_task(&mut self, time: Duration, outcome: &TaskOutcome) {
        let outcome = match outcome {
            TaskOutcome::Succeeded => Outcome::Succeeded,
            TaskOutcome::Failed(failure) => Outcome::Failed(failure.to_string()),
            TaskOutcome::Killed => Outcome::Cancelled,
        };
        self.end(time, &outcome);
    }

    /// Notes that no more will be heard of it.
    pub(super) fn abandon(&mut self, time: Duration) {
        if self.is_running() {
            (self.status, self.ended) = (Status::Unfinished, Some(time));
        }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status == Status::Running
    }

    pub(crate) fn has_started(&self) -> bool {
        self.is_running() || self.ended.is_some()
    }

    /// How long it took, or has taken so far.
    pub(crate) fn duration(&self, now: Duration) -> Duration {
        if self.has_started() { self.ended.unwrap_or(now).saturating_sub(self.started) } else { Duration::ZERO }
    }
}

pub(super) fn clip(text: &str) -> Box<str> {
    let kept = &text[..text.floor_char_boundary(LONGEST_TEXT)];
    if kept.len() == text.len() { kept.into() } else { format!("{kept}…").into() }
}
