//! Totals, which outlive what they count.

use firesteel_rdd_core::TaskMetrics;
use serde::Serialize;

use super::{run::Status, task::Task};

/// How many jobs, stages or tasks are running, and how the rest ended.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Tally {
    pub running: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub unfinished: u64,
}

impl Tally {
    pub(super) fn end(&mut self, status: Status) {
        self.running = self.running.saturating_sub(1);
        match status {
            Status::Succeeded => self.succeeded += 1,
            Status::Failed => self.failed += 1,
            _ => self.cancelled += 1,
        }
    }

    pub(super) fn abandon(&mut self) {
        self.unfinished += std::mem::take(&mut self.running);
    }

    pub(crate) fn total(&self) -> u64 {
        self.running + self.succeeded + self.failed + self.cancelled + self.unfinished
    }
}

/// What some tasks did in all, whether or not they succeeded.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Work {
    pub tasks: Tally,
    pub metrics: TaskMetrics,
}

impl Work {
    pub(super) fn end_task(&mut self, task: &Task) {
        self.tasks.end(task.run.status);
        let (sum, more) = (&mut self.metrics, &task.metrics);
        sum.run_time = sum.run_time.saturating_add(more.run_time);
        sum.shuffle_write_time = sum.shuffle_write_time.saturating_add(more.shuffle_write_time);
        sum.input += more.input;
        sum.cache_read += more.cache_read;
        sum.output += more.output;
        sum.shuffle_read += more.shuffle_read;
        sum.shuffle_write += more.shuffle_write;
        sum.spill += more.spill;
    }
}
