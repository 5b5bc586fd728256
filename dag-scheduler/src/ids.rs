//! The ids that the scheduler hands out.

use std::fmt;

use firesteel_rdd_core::id_type;
use serde::{Deserialize, Serialize};

id_type! {
    /// A job, numbered from 0 in the order of submission.
    JobId(u64)
}

id_type! {
    /// A stage. Parents have lower ids than their children, and a shuffle's map stage keeps its id from job to job.
    StageId(u64)
}

/// One go at a stage's missing partitions. Prints as `3.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StageAttempt {
    /// The stage.
    pub id: StageId,
    /// How many attempts at it came before, in any job.
    pub attempt: u32,
}

impl fmt::Display for StageAttempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.id, self.attempt)
    }
}
