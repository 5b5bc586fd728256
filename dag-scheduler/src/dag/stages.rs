//! The life of a stage: waiting for its parents, running, and going away.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use firesteel_rdd_core::{CallSite, Error, ShuffleDependency, ShuffleInputs};

use super::{
    Command, DagScheduler,
    active::{Attempt, Stage},
    walk::{self, StageScan},
};
use crate::{
    collections::Set,
    event::{Event, Outcome},
    ids::{StageAttempt, StageId},
};

impl DagScheduler {
    /// Starts a stage if all that it reads is there, and otherwise makes it wait for the parents that are missing.
    pub(super) fn submit_stage(&mut self, id: StageId) {
        let Some(stage) = self.stages.get(&id) else { return };
        if stage.attempt.is_some() || !stage.waiting_for.is_empty() {
            return;
        }
        let rdd = stage.rdd.clone();
        let scan = walk::scan_stage(&rdd, &self.cache);
        if scan.reach.iter().any(|&rdd| self.quarantine.holds(rdd)) {
            return self.quarantine.hold_back(id);
        }
        let needed =
            scan.inputs.values().filter(|input| !input.is_hidden || stage.required.contains(&input.shuffle.id));
        let missing: Vec<_> = needed.filter(|input| !self.map_outputs.is_complete(input.shuffle.id)).collect();
        if missing.is_empty() {
            self.start_attempt(id, &scan);
        }
        for input in missing {
            self.wait_for(id, input.shuffle);
        }
    }

    fn wait_for(&mut self, child: StageId, shuffle: &Arc<ShuffleDependency>) {
        let parent = self.map_outputs.stage(shuffle.id);
        let waiting = self.stage_mut(child);
        waiting.waiting_for.insert(parent);
        let job = waiting.job;
        let stage = self.stages.entry(parent).or_insert_with(|| {
            self.unsettled.push_back(parent);
            let attempts = std::mem::take(self.map_outputs.attempts(shuffle.id));
            Stage::new(shuffle.parent.clone(), Some(shuffle.clone()), job, shuffle.parent.num_partitions, attempts)
        });
        stage.children.insert(child);
    }

    fn start_attempt(&mut self, id: StageId, scan: &StageScan<'_>) {
        scan.persisted.iter().for_each(|rdd| self.cache.add_rdd(rdd));
        let shuffles: ShuffleInputs =
            scan.inputs.keys().filter_map(|&shuffle| Some((shuffle, self.map_outputs.snapshot(shuffle)?))).collect();
        let stage = &self.stages[&id];
        let missing: Vec<_> = (0..stage.partitions.len()).filter(|&index| !self.is_finished(stage, index)).collect();
        let (job_id, job, tasks) = (stage.job, &self.jobs[&stage.job].job, missing.len());
        let attempt = StageAttempt { id, attempt: stage.attempts.stage };
        let body = stage.shuffle.as_ref().map_or_else(|| job.result_task(), |shuffle| job.shuffle_map_task(shuffle));
        let is_short_job = stage.shuffle.is_none() && job.allow_local && job.partitions.len() == 1;
        // In the driver, a persisted RDD would miss the executors' caches and fill one that nobody reads.
        let may_run_in_driver = is_short_job && scan.inputs.is_empty() && scan.persisted.is_empty();
        self.placement.open(id, job_id, stage.partitions.len());

        let stage = self.stage_mut(id);
        stage.attempts.stage += 1;
        stage.attempt = Some(Attempt {
            id: attempt,
            body,
            shuffles: Arc::new(shuffles),
            reach: scan.reach.iter().copied().collect(),
            tasks,
            succeeded: 0,
            time_to_succeed: Duration::ZERO,
        });
        tracing::debug!("stage {attempt} starts with {tasks} tasks");
        self.publish(|dag, time| {
            let info = dag.describe_active_stage(id, scan);
            Event::StageStarted { time, job: job_id, stage: attempt, tasks, info }
        });
        if !(may_run_in_driver && self.launch_in_driver(id)) {
            missing.into_iter().for_each(|index| self.queue_task(id, index));
        }
    }

    fn is_finished(&self, stage: &Stage, index: usize) -> bool {
        match &stage.shuffle {
            Some(shuffle) => self.map_outputs.has_output((shuffle.id, index)),
            None => self.jobs[&stage.job].results[index].is_some(),
        }
    }

    /// Launches no more of a stage's tasks. Those that are running go on, and count if they succeed.
    pub(super) fn end_attempt(&mut self, id: StageId, outcome: Outcome) {
        let Some(Attempt { id: stage, .. }) = self.stage_mut(id).attempt.take() else { return };
        tracing::debug!("stage {stage} ends: {outcome:?}");
        self.placement.close(id);
        self.commands.push_back(Command::StageEnded(stage));
        self.publish(|_, time| Event::StageEnded { time, stage, outcome });
    }

    /// Ends a stage's attempt, if it has one, so that the next starts from a fresh look at its parents.
    pub(super) fn resubmit_stage(&mut self, id: StageId, reason: String) {
        self.end_attempt(id, Outcome::Failed(reason));
        self.unsettled.push_back(id);
    }

    /// Lets the children of a map stage that has all of its outputs go on.
    pub(super) fn finish_map_stage(&mut self, id: StageId) {
        self.end_attempt(id, Outcome::Succeeded);
        for child in std::mem::take(&mut self.stage_mut(id).children) {
            self.stage_mut(child).waiting_for.remove(&id);
            self.unsettled.push_back(child);
        }
        self.retire_stage(id);
    }

    /// Fails every job that waits for a stage.
    pub(super) fn abort_stage(&mut self, id: StageId, reason: &str, error: impl Fn(CallSite) -> Error) {
        self.end_attempt(id, Outcome::Failed(reason.to_owned()));
        let (mut stack, mut seen, mut jobs) = (vec![id], Set::default(), BTreeSet::new());
        while let Some(id) = stack.pop() {
            let stage = &self.stages[&id];
            jobs.extend(stage.shuffle.is_none().then_some(stage.job));
            stack.extend(stage.children.iter().filter(|&&child| seen.insert(child)));
        }
        jobs.into_iter().for_each(|job| self.fail_job(job, &error));
    }

    /// Fails every job that waits for a stage, for a reason that is not one task's.
    pub(super) fn give_up_on_stage(&mut self, id: StageId, reason: &str) {
        let message = format!("stage {id} ({}) {reason}", self.stages[&id].rdd.site);
        self.abort_stage(id, reason, |action| Error::JobFailed { action, reason: message.clone() });
    }

    /// Removes a stage that has no children, and then the ancestors that nothing else waits for. An ancestor that is
    /// still needed passes to a job that needs it.
    pub(super) fn retire_stage(&mut self, id: StageId) {
        let mut affected = self.remove_stage(id);
        // Children have the higher ids, so each stage is looked at after all of its own.
        while let Some(id) = affected.pop_last() {
            let stage = &self.stages[&id];
            let jobs = || stage.children.iter().map(|child| self.stages[child].job);
            if jobs().any(|job| job == stage.job) {
                continue;
            }
            if let Some(job) = jobs().min() {
                affected.extend(&stage.waiting_for);
                self.stage_mut(id).job = job;
                self.placement.transfer(id, job);
            } else {
                affected.extend(self.remove_stage(id));
            }
        }
    }

    /// Removes a stage and kills its tasks. Returns the parents that it was waiting for.
    fn remove_stage(&mut self, id: StageId) -> BTreeSet<StageId> {
        self.kill_tasks_of(id);
        self.end_attempt(id, Outcome::Cancelled);
        let stage = self.stages.remove(&id).expect("its attempt has just ended");
        if let Some(shuffle) = &stage.shuffle {
            *self.map_outputs.attempts(shuffle.id) = stage.attempts;
        }
        for &parent in &stage.waiting_for {
            self.stage_mut(parent).children.remove(&id);
        }
        stage.waiting_for
    }
}
