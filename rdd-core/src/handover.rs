//! Guarding an action that takes its results over several jobs.
//!
//! Within a job, the scheduler redoes whatever read a map output that has since come out differently. It cannot take
//! back the results of a job that has ended, and adding to them from the new output would lose or repeat records.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::{
    call_site::CallSite,
    error::{Error, Result},
    lineage::{Dependency, Lineage, ShuffleDependency},
};

/// How many times any shuffle of this process has changed.
static CHANGES: AtomicU64 = AtomicU64::new(0);

impl ShuffleDependency {
    /// Notes that one of its map outputs was computed again and came out differently.
    pub fn note_change(&self) {
        self.last_change.store(CHANGES.fetch_add(1, SeqCst) + 1, SeqCst);
    }
}

/// What the results taken so far were computed from.
#[derive(Default)]
pub(crate) struct Handover(Option<u64>);

impl Handover {
    /// Call this after each job, and before using its results.
    #[track_caller]
    pub(crate) fn check(&mut self, rdd: &Lineage) -> Result<()> {
        let changes = CHANGES.load(SeqCst);
        let Some(seen) = self.0.replace(changes).filter(|&seen| seen != changes) else { return Ok(()) };
        for dependency in rdd.ancestry().flat_map(Lineage::dependencies) {
            if let Dependency::Shuffle(shuffle) = dependency
                && shuffle.last_change.load(SeqCst) > seen
            {
                let reason = format!(
                    "{} gave other records when it was computed again, and some results had already been handed over. \
                     Make it deterministic, or checkpoint it",
                    shuffle.parent.site
                );
                return Err(Error::JobFailed { action: CallSite::current("an action"), reason });
            }
        }
        Ok(())
    }
}
