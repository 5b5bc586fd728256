//! A job.

use std::collections::BTreeSet;

use firesteel_dag_scheduler::{JobId, StageId};
use firesteel_rdd_core::CallSite;
use serde::Serialize;

use super::{
    run::{Run, Status},
    stage::Stage,
};

#[derive(Serialize)]
pub(crate) struct Job {
    pub id: JobId,
    pub action: CallSite,
    #[serde(flatten)]
    pub run: Run,
    /// Parents come first.
    pub stages: BTreeSet<StageId>,
    /// Those of its stages whose output an earlier job had left.
    pub skipped: BTreeSet<StageId>,
}

impl Job {
    /// What became of one of its stages, as far as this job goes.
    pub(crate) fn status_of(&self, stage: &Stage) -> Status {
        if self.skipped.contains(&stage.info.id) { Status::Skipped } else { stage.run.status }
    }
}
