//! Launched tasks, and the reports that a script makes up for them.

use std::ops::Deref;

use firesteel_dag_scheduler::{TaskInfo, TaskKind};
use firesteel_rdd_core::{MapStatus, OutputId, Payload, TaskFailure, TaskOutput, TaskReport};

/// A task that the scheduler has launched.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub info: TaskInfo,
    pub kind: TaskKind,
}

impl Deref for Launch {
    type Target = TaskInfo;

    fn deref(&self) -> &TaskInfo {
        &self.info
    }
}

impl Launch {
    pub fn output(self) -> OutputId {
        OutputId { executor: self.executor.0, task: self.id.0 }
    }

    /// A result is the id of the task that computed it.
    pub fn success(self) -> TaskReport {
        report(Ok(match self.kind {
            TaskKind::ResultTask => TaskOutput::Result(Payload::new(self.id)),
            TaskKind::ShuffleMapTask(_) => self.map_output(0, &[]),
        }))
    }

    pub fn map_output(self, fingerprint: u64, bytes: &[u64]) -> TaskOutput {
        TaskOutput::Map(MapStatus { output: self.output(), fingerprint, bytes_by_reducer: bytes.to_vec() })
    }
}

pub fn report(outcome: Result<TaskOutput, TaskFailure>) -> TaskReport {
    TaskReport { outcome, metrics: Default::default(), accumulators: vec![], cache_changes: vec![] }
}
