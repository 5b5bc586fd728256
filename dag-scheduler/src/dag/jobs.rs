//! The start and the end of a job.

use std::collections::BTreeMap;

use firesteel_rdd_core::{CallSite, Dependency, Error, ExecutorId, Job, Lineage, Payload, Result, catch_panic};

use super::{
    Command, DagScheduler,
    active::{ActiveJob, Stage, Verdict},
    walk,
};
use crate::{
    event::{Event, Outcome},
    ids::{JobId, StageId},
    map_output_tracker::Attempts,
    user_code::discard,
};

impl DagScheduler {
    pub(super) fn start_job(&mut self, job: Job) -> JobId {
        let id = JobId(self.next_job);
        self.next_job += 1;
        tracing::debug!("job {id} starts: {}", job.call_site());
        self.number_map_stages(&job.rdd);
        let result_stage = self.new_stage_id();
        let partitions = job.partitions.len();
        self.stages.insert(result_stage, Stage::new(job.rdd.clone(), None, id, partitions, Attempts::default()));
        let active = ActiveJob {
            job: Box::new(job),
            result_stage,
            results: (0..partitions).map(|_| None).collect(),
            finished: 0,
            result_size: 0,
            dying_tasks: 0,
            verdict: None,
        };
        self.jobs.insert(id, active);
        self.publish(|dag, time| Event::JobStarted {
            time,
            job: id,
            action: dag.jobs[&id].job.call_site().clone(),
            stages: dag.describe_job(id),
        });
        if partitions == 0 {
            self.end_job(id, Ok(()));
        } else {
            self.unsettled.push_back(result_stage);
        }
        id
    }

    /// Gives a stage id to each shuffle that no earlier job has seen. All that lies behind a known one is known.
    fn number_map_stages(&mut self, rdd: &Lineage) {
        let mut new = BTreeMap::new();
        walk::ancestors([rdd], |dependency| match dependency {
            Dependency::Narrow(_) => true,
            Dependency::Shuffle(shuffle) => {
                !self.map_outputs.knows(shuffle.id) && new.insert((shuffle.parent.id, shuffle.id), shuffle).is_none()
            }
        });
        for shuffle in new.into_values() {
            let stage = self.new_stage_id();
            self.map_outputs.add_shuffle(shuffle, stage);
        }
    }

    fn new_stage_id(&mut self) -> StageId {
        self.next_stage += 1;
        StageId(self.next_stage - 1)
    }

    /// Keeps the result at this position of a job's partitions, and ends the job if it is the last or one too many.
    pub(super) fn keep_result(&mut self, id: JobId, index: usize, result: Payload) {
        let active = self.job_mut(id);
        active.result_size += result.size();
        active.results[index] = Some(result);
        active.finished += 1;
        let stage = active.result_stage;
        if active.result_size > active.job.max_result_size() {
            self.fail_for_result_size(stage);
        } else if active.finished == active.results.len() {
            self.end_attempt(stage, Outcome::Succeeded);
            self.end_job(id, Ok(()));
        }
    }

    pub(super) fn fail_for_result_size(&mut self, stage: StageId) {
        let limit = self.jobs[&self.stages[&stage].job].job.max_result_size();
        self.abort_stage(stage, "the result is too large", |action| Error::ResultTooLarge { action, limit });
    }

    pub(super) fn fail_job(&mut self, id: JobId, error: impl FnOnce(CallSite) -> Error) {
        if let Some(active) = self.jobs.get(&id).filter(|active| active.verdict.is_none()) {
            self.end_job(id, Err(error(active.job.call_site().clone())));
        }
    }

    pub(super) fn fail_every_job(&mut self, reason: &str) {
        for id in self.jobs.keys().copied().collect::<Vec<_>>() {
            self.fail_job(id, |action| Error::JobFailed { action, reason: reason.to_owned() });
        }
    }

    /// Stops all work that only this job needs. Its action returns once the tasks that this kills have ended, so that
    /// they do not go on writing files or holding data behind its back.
    fn end_job(&mut self, id: JobId, result: Result<()>) {
        self.retire_stage(self.jobs[&id].result_stage);
        let is_in_process = self.placement.host_of(ExecutorId::DRIVER).is_some();
        let deadline = (result.is_err() || !is_in_process).then(|| self.now.saturating_add(self.policy.kill_wait));
        let active = self.job_mut(id);
        active.verdict = Some(Verdict { result, deadline });
        if active.dying_tasks == 0 {
            self.deliver(id);
        } else {
            self.job_deadlines.extend(deadline.map(|deadline| (deadline, id)));
        }
    }

    /// Notes the end of a task that was killed for this job.
    pub(super) fn bury_task(&mut self, id: JobId) {
        let Some(active) = self.jobs.get_mut(&id) else { return };
        active.dying_tasks -= 1;
        if active.dying_tasks == 0 && active.verdict.is_some() {
            self.deliver(id);
        }
    }

    /// Hands a job that has its verdict back to its action.
    pub(super) fn deliver(&mut self, id: JobId) {
        let Some(ActiveJob { job, results, verdict: Some(Verdict { result, deadline }), .. }) = self.jobs.remove(&id)
        else {
            unreachable!("job {id} is delivered once, after its verdict")
        };
        if let Some(deadline) = deadline {
            self.job_deadlines.remove(&(deadline, id));
        }
        tracing::debug!("job {id} ends: {result:?}");
        self.publish(|_, time| Event::JobEnded {
            time,
            job: id,
            outcome: match &result {
                Ok(()) => Outcome::Succeeded,
                Err(Error::Cancelled { .. }) => Outcome::Cancelled,
                Err(error) => Outcome::Failed(error.to_string()),
            },
            accumulators: catch_panic(|| job.accumulator_totals()).unwrap_or_default(),
        });
        let result = match result {
            Ok(()) => Ok(results.into_iter().map(|result| result.expect("the job has finished")).collect()),
            Err(error) => {
                results.into_iter().for_each(discard);
                Err(error)
            }
        };
        self.commands.push_back(Command::EndJob { id, result, job });
    }
}
