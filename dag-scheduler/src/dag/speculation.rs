//! Second copies of slow tasks.

use std::time::Duration;

use super::DagScheduler;
use crate::placement::Wish;

/// How often running tasks are looked at. No task that is younger than this is slow.
const INTERVAL: Duration = Duration::from_millis(100);

/// A task is slow once it has taken this many times the mean of its stage.
const SLOWDOWN: u32 = 2;

impl DagScheduler {
    pub(super) fn plan_speculation(&mut self) {
        let is_due = self.policy.speculation && !self.stages.is_empty();
        self.next_speculation = is_due.then(|| self.next_speculation.unwrap_or(self.now + INTERVAL));
    }

    /// Queues one copy of each slow task whose stage is three quarters done.
    pub(super) fn speculate(&mut self) {
        for task in self.tasks.values().filter(|task| task.killed_for.is_none()) {
            let (id, executor) = (task.info.stage.id, task.info.executor);
            let stage = self.stages.get_mut(&id).expect("a task that is not killed has a stage");
            let (Some(attempt), Some(host)) = (&stage.attempt, self.placement.host_of(executor)) else { continue };
            if (attempt.succeeded as usize) < (attempt.tasks * 3 / 4).max(1) {
                continue;
            }
            let usual = attempt.time_to_succeed / attempt.succeeded;
            let partition = &mut stage.partitions[task.index];
            if self.now - task.info.launched > INTERVAL.max(usual * SLOWDOWN) && !partition.was_speculated {
                partition.was_speculated = true;
                let avoid = partition.failed_on.iter().cloned().chain([(executor, host.clone())]).collect();
                self.placement.push(id, task.index, Wish::Retry(avoid));
            }
        }
    }
}
