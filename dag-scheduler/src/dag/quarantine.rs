//! Keeping stale partitions out of use until the tasks that may cache them have ended.

use std::collections::BTreeSet;

use firesteel_rdd_core::{RddId, TaskId};

use crate::{collections::Map, ids::StageId};

/// RDDs that a killed task may still compute from the old input, and cache. No stage uses one until those tasks have
/// ended and its cache has been cleared again.
#[derive(Default)]
pub(super) struct Quarantine {
    by_task: Map<TaskId, Vec<RddId>>,
    tasks_by_rdd: Map<RddId, usize>,
    held_back: BTreeSet<StageId>,
}

impl Quarantine {
    pub(super) fn holds(&self, rdd: RddId) -> bool {
        self.tasks_by_rdd.contains_key(&rdd)
    }

    pub(super) fn hold_back(&mut self, stage: StageId) {
        self.held_back.insert(stage);
    }

    /// Returns the stages that were held back, which may be able to start now.
    pub(super) fn take_held_back(&mut self) -> BTreeSet<StageId> {
        std::mem::take(&mut self.held_back)
    }

    pub(super) fn len(&self) -> usize {
        self.by_task.len() + self.tasks_by_rdd.len() + self.held_back.len()
    }

    pub(super) fn add(&mut self, task: TaskId, rdd: RddId) {
        self.by_task.entry(task).or_default().push(rdd);
        *self.tasks_by_rdd.entry(rdd).or_default() += 1;
    }

    /// Returns the RDDs that were waiting for this task alone.
    pub(super) fn remove(&mut self, task: TaskId) -> Vec<RddId> {
        let mut rdds = self.by_task.remove(&task).unwrap_or_default();
        rdds.retain(|rdd| {
            let tasks = self.tasks_by_rdd.get_mut(rdd).expect("each entry of a task is counted");
            *tasks -= 1;
            *tasks == 0 && self.tasks_by_rdd.remove(rdd).is_some()
        });
        rdds
    }
}
