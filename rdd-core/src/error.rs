//! Why an action fails.

use bytesize::ByteSize;

use crate::{call_site::CallSite, failure::TaskFailure};

/// The result of an action.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a context could not start or an action failed.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting has a value that makes no sense.
    #[error("{name} cannot be `{value}`: {reason}")]
    Setting {
        /// The setting's environment variable.
        name: &'static str,
        /// What it was set to.
        value: String,
        /// What it should be instead.
        reason: String,
    },
    /// An operation was given arguments that it cannot work with.
    #[error("{site}: {reason}")]
    Invalid {
        /// The operation.
        site: CallSite,
        /// What is wrong.
        reason: String,
    },
    /// A closure captures something that cannot be sent to an executor.
    #[error(
        "the closure given to `{}` at {}:{} cannot be sent to executors, because it captures something other than \
         Firesteel's handles. Wrap each captured value in `share(..)` or `sc.broadcast(..)`, or write \
         `capture!(a, b => |x| ..)`; for a value that cannot be serialized use `sc.resource(..)`",
        site.operation, site.file, site.line
    )]
    Unshippable {
        /// The operation that was given the closure.
        site: CallSite,
    },
    /// A task failed for the last time.
    #[error("{action} failed in partition {partition} of stage {stage} ({rdd}), on attempt {attempts}: {cause}")]
    TaskFailed {
        /// The action that started the job.
        action: CallSite,
        /// The stage's id.
        stage: u64,
        /// Where the stage's last RDD was made.
        rdd: Box<CallSite>,
        /// The partition that the task computed.
        partition: usize,
        /// How many times it was tried.
        attempts: u32,
        /// The last failure.
        cause: Box<TaskFailure>,
    },
    /// The scheduler gave up on a job, or the user's code failed on the driver.
    #[error("{action} failed: {reason}")]
    JobFailed {
        /// The action that started the job.
        action: CallSite,
        /// Why.
        reason: String,
    },
    /// The job was cancelled.
    #[error("{action} was cancelled")]
    Cancelled {
        /// The action that started the job.
        action: CallSite,
    },
    /// The job's results are more than the driver is allowed to hold.
    #[error(
        "{action} returns more than {} to the driver. Save the RDD, read it with `to_local_iter`, or raise \
         FIRESTEEL_MAX_RESULT_SIZE",
        ByteSize(*limit)
    )]
    ResultTooLarge {
        /// The action that started the job.
        action: CallSite,
        /// The limit, in bytes.
        limit: u64,
    },
    /// An action was called from a closure that runs in a task.
    #[error("{action} was called inside a task. Run it first and pass its result in, or use a join")]
    ActionInTask {
        /// The inner action.
        action: CallSite,
    },
    /// A file, store or cluster could not be used. The message names it.
    #[error("{0}")]
    Io(String),
}

/// Shows the message, because this is what a `main` that returns the error prints.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

impl From<firesteel_shuffle::Error> for Error {
    fn from(error: firesteel_shuffle::Error) -> Self {
        Self::Io(error.to_string())
    }
}
