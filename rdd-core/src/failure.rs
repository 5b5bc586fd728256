//! Why one attempt at a task fails, sorted by what the scheduler should do about it.

use firesteel_shuffle::{Error as ShuffleError, OutputId};
use serde::{Deserialize, Serialize};

use crate::ids::ShuffleId;

/// Why an attempt at a task failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum TaskFailure {
    /// The user's code panicked or returned an error. It is tried again as often as the master allows.
    #[error("{0}")]
    User(String),
    /// Something outside the program went wrong, such as a damaged spill file. It is tried again on every backend.
    #[error("{0}")]
    Transient(String),
    /// Another attempt would fail in the same way, so none is made.
    #[error("{0}")]
    Fatal(String),
    /// A map output could not be read, and must be computed again.
    #[error("{reason}")]
    FetchFailed {
        /// The output that is lost or damaged.
        output: OutputId,
        /// What is wrong with it.
        reason: String,
    },
    /// The task was not given this shuffle's outputs, and needs them: a cached partition that hid it is gone.
    #[error("the map outputs of shuffle {0} are not available")]
    ShuffleMissing(ShuffleId),
    /// The results that this job's tasks are building have passed the driver's limit.
    #[error("the result is too large")]
    ResultTooLarge,
    /// The task was told to stop.
    #[error("the task was cancelled")]
    Cancelled,
}

impl From<ShuffleError> for TaskFailure {
    fn from(error: ShuffleError) -> Self {
        let message = error.to_string();
        match error {
            ShuffleError::Lost { output: Some(output), .. } => Self::FetchFailed { output, reason: message },
            ShuffleError::Lost { output: None, .. } | ShuffleError::Scratch { .. } => Self::Transient(message),
            ShuffleError::Codec { .. } | ShuffleError::ValueTooLarge { .. } => Self::Fatal(message),
            ShuffleError::Cancelled => Self::Cancelled,
        }
    }
}

/// Whether records should keep coming. Pass an `Err` on with `?`.
pub type Flow = Result<(), Stop>;

/// Why a partition stops early: the task has failed, or its reader has had enough.
#[derive(Clone, Debug)]
pub struct Stop(Option<Box<TaskFailure>>);

impl Stop {
    /// For a reader that needs no more records. It catches the stop again with [`Stop::ignore_enough`].
    pub fn enough() -> Self {
        Self(None)
    }

    /// Turns the stop of a reader that has had enough into success, and lets failures through.
    pub fn ignore_enough(self) -> Flow {
        if self.0.is_none() { Ok(()) } else { Err(self) }
    }

    pub(crate) fn failure(&self) -> Option<&TaskFailure> {
        self.0.as_deref()
    }
}

impl From<TaskFailure> for Stop {
    #[cold]
    fn from(failure: TaskFailure) -> Self {
        Self(Some(Box::new(failure)))
    }
}

impl From<ShuffleError> for Stop {
    #[cold]
    fn from(error: ShuffleError) -> Self {
        TaskFailure::from(error).into()
    }
}
