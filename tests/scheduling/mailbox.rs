//! How a script gets hold of real jobs.

use std::sync::mpsc::{Sender, channel};

use firesteel_rdd_core::{CachedSize, Job, Payload, RddId, Released, Result, Scheduler};

pub type Reply = Sender<Result<Vec<Payload>>>;

/// Stands in for the runtime, and passes what the context asks for to the script.
pub struct Mailbox {
    pub jobs: Sender<(Job, Reply)>,
    pub releases: Sender<Released>,
}

impl Scheduler for Mailbox {
    fn run_job(&self, job: Job) -> Result<Vec<Payload>> {
        let (reply, result) = channel();
        self.jobs.send((job, reply)).unwrap();
        result.recv().unwrap()
    }

    fn release(&self, released: Released) {
        let _ = self.releases.send(released);
    }

    fn cached_partitions(&self, _: RddId) -> Vec<CachedSize> {
        Vec::new()
    }

    fn default_parallelism(&self) -> usize {
        1
    }

    fn ships_tasks(&self) -> bool {
        false
    }
}
