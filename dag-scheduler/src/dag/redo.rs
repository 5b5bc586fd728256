//! Redoing what was computed from a map output that has come out differently the second time.
//!
//! If a map task is not deterministic, its new output may send a record to another reducer than the old one did. Mixing
//! readers of the two would count that record twice or not at all, so everything downstream starts over.

use std::collections::BTreeSet;

use firesteel_rdd_core::{RddId, Released, ShuffleDependency, TaskId};

use super::{Command, DagScheduler, walk};
use crate::{event::Event, user_code::discard};

impl DagScheduler {
    pub(super) fn redo_readers_of(&mut self, changed: &ShuffleDependency) {
        let reason = format!("{} gave other records when it was computed again", changed.parent.site);
        tracing::warn!("{reason}, so everything that read the first ones is redone");
        changed.note_change();
        let shuffles: Vec<_> = self.map_outputs.lineages().collect();
        let persisted: Vec<_> = self.cache.lineages().collect();
        let roots = shuffles.iter().map(|(_, rdd)| rdd).chain(&persisted);
        let roots = roots.chain(self.jobs.values().map(|active| &active.job.rdd));
        let stale = walk::descendants(changed, roots.map(|rdd| &**rdd));

        self.map_outputs.forget_readers(changed.id);
        for &(shuffle, _) in shuffles.iter().filter(|(_, rdd)| stale.contains(&rdd.id)) {
            self.map_outputs.forget_readers(shuffle);
            for output in self.map_outputs.outputs(shuffle).collect::<Vec<_>>() {
                self.map_outputs.unregister(output);
                self.commands.push_back(Command::RemoveOutput(output));
            }
        }
        for active in self.jobs.values_mut() {
            if active.verdict.is_none() && stale.contains(&active.job.rdd.id) {
                active.results.iter_mut().map(Option::take).for_each(discard);
                (active.finished, active.result_size) = (0, 0);
            }
        }
        let stages = self.stages.iter().filter(|(_, stage)| stale.contains(&stage.rdd.id));
        for id in stages.map(|(&id, _)| id).collect::<BTreeSet<_>>() {
            self.kill_tasks_of(id);
            self.resubmit_stage(id, reason.clone());
        }
        persisted.iter().filter(|rdd| stale.contains(&rdd.id)).for_each(|rdd| self.clear_cache(rdd.id));
        // Every task that can reach a stale RDD has been killed, just now or along with an earlier job.
        for (&id, task) in &self.tasks {
            task.reach.iter().filter(|rdd| stale.contains(rdd)).for_each(|&rdd| self.quarantine.add(id, rdd));
        }
        discard((shuffles, persisted));
    }

    /// Clears what a killed task may have cached from stale input, once no other such task is left.
    pub(super) fn lift_quarantine_of(&mut self, task: TaskId) {
        for rdd in self.quarantine.remove(task) {
            self.clear_cache(rdd);
            self.unsettled.extend(self.quarantine.take_held_back());
        }
    }

    fn clear_cache(&mut self, rdd: RddId) {
        if !self.cache.knows(rdd) {
            return;
        }
        self.cache.clear(rdd);
        self.commands.push_back(Command::Release(Released::Cache(rdd)));
        self.publish(|_, time| Event::CacheReleased { time, rdd });
    }
}
