//! What an agent is told when a launcher has started it for one executor, with no master in between.

use std::{ffi::OsString, path::PathBuf};

use firesteel_rdd_core::ExecutorId;
use serde::{Deserialize, Serialize};

use crate::application::Application;

/// The first argument of a process that is to be such an agent. The second is an [`Order`].
pub(crate) const SUPERVISOR_ARGUMENT: &str = "--firesteel-supervisor";

/// Where that process finds its [`Ticket`]. Unlike its arguments, its environment is hidden from other users.
pub(crate) const TICKET_VARIABLE: &str = "FIRESTEEL_TICKET";

/// What is the same for all of a driver's executors. It holds their secret.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ticket {
    pub application: Application,
    /// Where scratch files go. If empty, the default scratch folder.
    pub local_dirs: Vec<OsString>,
}

/// What is particular to one executor. Anyone may see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Order {
    pub executor: ExecutorId,
    pub place: Place,
}

/// Where an executor runs, and with what.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub host: String,
    pub cpus: u32,
    pub memory: Budget,
}

/// An executor's memory budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Budget {
    Bytes(u64),
    /// Its part of the default of its machine or container, up to a ceiling if there is one.
    Share {
        executors: u32,
        ceiling: Option<u64>,
    },
}

impl Budget {
    /// What it comes to on a machine or in a container whose default budget is this.
    pub(crate) fn bytes(self, default: u64) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Share { executors, ceiling } => (default / u64::from(executors)).min(ceiling.unwrap_or(u64::MAX)),
        }
    }
}

impl Ticket {
    /// One line of text.
    pub(crate) fn line(application: Application, local_dirs: &[PathBuf]) -> String {
        let ticket = Self { application, local_dirs: local_dirs.iter().map(Into::into).collect() };
        serde_json::to_string(&ticket).expect("it holds only plain data")
    }
}

impl Order {
    pub(crate) fn arguments(&self) -> [String; 2] {
        [SUPERVISOR_ARGUMENT.to_owned(), serde_json::to_string(self).expect("it holds only plain data")]
    }
}
