//! The whole model, and how each event changes it.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::{Duration, SystemTime},
};

use firesteel_dag_scheduler::{Event, JobId, Outcome, StageId, StageInfo, TaskInfo};
use firesteel_rdd_core::CallSite;
use foldhash::HashMap;
use serde::Serialize;

use super::{
    executors::Executors,
    job::Job,
    run::{Run, Status, clip},
    stage::Stage,
    storage::Storage,
    task::Task,
    work::{Tally, Work},
};

/// The most ended jobs that are remembered.
const MOST_JOBS: usize = 1_000;

/// Bytes for the stages and RDDs of those jobs.
const ROOM_FOR_OUTLINES: usize = 16 << 20;

/// About how many bytes it takes for a job and a stage to list each other.
const LISTING_WEIGHT: usize = 48;

/// Bytes for the task lists of all stages.
const ROOM_FOR_TASKS: usize = 48 << 20;

#[derive(Default)]
pub(crate) struct Application {
    pub summary: Summary,
    pub jobs: BTreeMap<JobId, Job>,
    pub executors: Executors,
    pub storage: Storage,
    stages: HashMap<StageId, Box<Stage>>,
    /// In order of ending.
    ended_jobs: VecDeque<JobId>,
    stages_with_tasks: BTreeSet<StageId>,
    outlines_weight: usize,
    tasks_weight: usize,
}

/// What is true of the application as a whole.
#[derive(Default, Serialize)]
pub(crate) struct Summary {
    pub name: String,
    pub version: String,
    pub started_at: Option<SystemTime>,
    /// Running, succeeded once it has ended, or unfinished if its log is cut short.
    pub status: Status,
    /// The latest time that is known.
    pub now: Duration,
    pub settings: Vec<(String, String)>,
    /// As of the end of the latest job.
    pub accumulators: Vec<(Box<str>, Box<str>)>,
    pub jobs: Tally,
    /// Each attempt counts.
    pub stages: Tally,
    pub work: Work,
}

impl Application {
    pub(crate) fn apply(&mut self, event: Event) {
        match event {
            Event::ApplicationStarted { name, version, started_at, settings } => {
                let summary = &mut self.summary;
                (summary.name, summary.version, summary.settings) = (name, version, settings);
                (summary.started_at, summary.status) = (Some(started_at), Status::Running);
            }
            Event::ApplicationEnded { time } => {
                self.advance(time);
                self.summary.status = Status::Succeeded;
            }
            Event::JobStarted { time, job, action, stages } => self.start_job(time, job, action, stages),
            Event::JobEnded { time, job, outcome, accumulators } => {
                self.summary.accumulators = accumulators.iter().map(|(name, sum)| (clip(name), clip(sum))).collect();
                self.end_job(time, job, &outcome);
            }
            Event::StageStarted { time, job, tasks, info, .. } => self.start_stage(time, job, tasks, info),
            Event::StageEnded { time, stage, outcome } => self.end_stage(time, stage.id, &outcome),
            Event::TaskStarted { time, task } => self.start_task(time, task),
            Event::TaskEnded { time, task, outcome, metrics } => {
                let mut task = Task { metrics, ..Task::start(task) };
                task.run.end_task(time, &outcome);
                self.end_task(time, task);
            }
            Event::CacheChanged { executor, change, .. } => self.storage.change(executor, change),
            Event::CacheReleased { rdd, .. } => self.storage.release(rdd),
            Event::ExecutorAdded { time, executor } => self.executors.add(time, executor),
            Event::ExecutorLost { executor, loss, .. } => {
                self.executors.lose(executor, &loss.reason);
                self.storage.lose(executor);
            }
            Event::HostExcluded { host, until, .. } => self.executors.exclude(&host, until),
            _ => {}
        }
    }

    pub(crate) fn advance(&mut self, time: Duration) {
        self.summary.now = self.summary.now.max(time);
    }

    /// Notes that no more events will come.
    pub(crate) fn close(&mut self) {
        let summary = &mut self.summary;
        if summary.status != Status::Succeeded {
            summary.status = Status::Unfinished;
        }
        [&mut summary.jobs, &mut summary.stages, &mut summary.work.tasks].into_iter().for_each(Tally::abandon);
        self.jobs.values_mut().for_each(|job| job.run.abandon(summary.now));
        self.stages.values_mut().for_each(|stage| stage.abandon(summary.now));
        self.executors.abandon_tasks();
    }

    pub(crate) fn stage(&self, id: StageId) -> Option<&Stage> {
        self.stages.get(&id).map(Box::as_ref)
    }

    /// In order of id.
    pub(crate) fn stages(&self) -> impl DoubleEndedIterator<Item = &Stage> {
        let mut stages: Vec<_> = self.stages.values().map(Box::as_ref).collect();
        stages.sort_unstable_by_key(|stage| stage.info.id);
        stages.into_iter()
    }

    /// A job's stages, parents first.
    pub(crate) fn stages_of<'a>(&'a self, job: &'a Job) -> impl DoubleEndedIterator<Item = &'a Stage> + Clone {
        job.stages.iter().filter_map(|&id| self.stage(id))
    }

    fn start_job(&mut self, time: Duration, id: JobId, action: CallSite, stages: Vec<StageInfo>) {
        self.advance(time);
        self.summary.jobs.running += 1;
        let job = Job {
            id,
            action,
            run: Run::start(time),
            stages: stages.iter().map(|stage| stage.id).collect(),
            skipped: stages.iter().filter(|stage| stage.is_skipped).map(|stage| stage.id).collect(),
        };
        self.jobs.insert(id, job);
        stages.into_iter().for_each(|info| self.list_stage(id, info));
    }

    fn list_stage(&mut self, job: JobId, info: StageInfo) {
        let is_needed = !info.is_skipped;
        let stage = self.stages.entry(info.id).or_insert_with(|| {
            let stage = Box::new(Stage::new(info));
            self.outlines_weight += stage.outline_weight();
            stage
        });
        if is_needed && stage.run.status == Status::Skipped {
            stage.run.status = Status::Pending;
        }
        self.outlines_weight += usize::from(stage.jobs.insert(job)) * LISTING_WEIGHT;
    }

    fn end_job(&mut self, time: Duration, id: JobId, outcome: &Outcome) {
        self.advance(time);
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.run.end(time, outcome);
        self.summary.jobs.end(job.run.status);
        let job = &self.jobs[&id];
        for stage in &job.stages {
            let Some(stage) = self.stages.get_mut(stage).filter(|stage| !stage.run.has_started()) else { continue };
            if !stage.jobs.iter().rev().filter_map(|job| self.jobs.get(job)).any(|job| job.run.is_running()) {
                stage.run.status = Status::Skipped;
            }
        }
        self.ended_jobs.push_back(id);
        while self.ended_jobs.len() > if self.outlines_weight > ROOM_FOR_OUTLINES { 1 } else { MOST_JOBS } {
            self.forget_oldest_job();
        }
    }

    fn forget_oldest_job(&mut self) {
        let Some(job) = self.ended_jobs.pop_front().and_then(|id| self.jobs.remove(&id)) else { return };
        for id in job.stages {
            let Some(stage) = self.stages.get_mut(&id) else { continue };
            self.outlines_weight -= usize::from(stage.jobs.remove(&job.id)) * LISTING_WEIGHT;
            if stage.jobs.is_empty() {
                self.outlines_weight -= stage.outline_weight();
                self.tasks_weight -= stage.tasks_weight();
                self.stages_with_tasks.remove(&id);
                self.stages.remove(&id);
            }
        }
    }

    fn start_stage(&mut self, time: Duration, job: JobId, tasks: usize, info: StageInfo) {
        self.advance(time);
        let Some(owner) = self.jobs.get_mut(&job) else { return };
        owner.skipped.remove(&info.id);
        if owner.stages.insert(info.id) {
            self.list_stage(job, info.clone());
        }
        self.summary.stages.running += 1;
        self.storage.expect(&info.rdds);
        if let Some(stage) = self.stages.get_mut(&info.id) {
            self.outlines_weight -= stage.outline_weight();
            stage.start_attempt(time, tasks, info);
            self.outlines_weight += stage.outline_weight();
        }
    }

    fn end_stage(&mut self, time: Duration, id: StageId, outcome: &Outcome) {
        self.advance(time);
        self.summary.stages.end(outcome.into());
        if let Some(stage) = self.stages.get_mut(&id) {
            stage.end_attempt(time, outcome);
        }
    }

    fn start_task(&mut self, time: Duration, task: TaskInfo) {
        self.advance(time);
        self.summary.work.tasks.running += 1;
        if let Some(work) = self.executors.work_of(task.executor) {
            work.tasks.running += 1;
        }
        if let Some(stage) = self.stages.get_mut(&task.stage.id) {
            stage.slots = stage.slots.max(self.executors.slots);
            stage.start_task(task);
        }
    }

    fn end_task(&mut self, time: Duration, task: Task) {
        self.advance(time);
        self.summary.work.end_task(&task);
        if let Some(work) = self.executors.work_of(task.info.executor) {
            work.end_task(&task);
        }
        let Some(stage) = self.stages.get_mut(&task.info.stage.id) else { return };
        if stage.tasks_weight() == 0 {
            self.stages_with_tasks.insert(stage.info.id);
        }
        self.tasks_weight -= stage.tasks_weight();
        stage.end_task(task);
        self.tasks_weight += stage.tasks_weight();
        while self.tasks_weight > ROOM_FOR_TASKS
            && let Some(oldest) = self.stages_with_tasks.pop_first().and_then(|id| self.stages.get_mut(&id))
        {
            self.tasks_weight -= oldest.tasks_weight();
            oldest.forget_tasks();
        }
    }
}
