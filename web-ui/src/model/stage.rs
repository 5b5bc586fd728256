//! A stage, with the tasks of all of its attempts.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use firesteel_dag_scheduler::{JobId, Outcome, RddInfo, StageInfo, TaskInfo};
use firesteel_rdd_core::TaskId;
use serde::Serialize;

use super::{
    run::{Run, Status},
    task::Task,
    work::Work,
};

/// Room to list a little over 100,000 tasks.
const ROOM_FOR_TASKS: usize = 24 << 20;

/// Further room for the tasks that matter most: those that fail, or are slower than any before.
const ROOM_FOR_OUTLIERS: usize = 2 << 20;

#[derive(Serialize)]
pub(crate) struct Stage {
    #[serde(flatten)]
    pub info: StageInfo,
    /// From the start of its first attempt to the end of its last.
    #[serde(flatten)]
    pub run: Run,
    /// The remembered jobs that list it.
    pub jobs: BTreeSet<JobId>,
    pub attempts: u32,
    /// Why the latest of its earlier attempts failed.
    pub retried_after: Option<Box<str>>,
    pub finished_partitions: usize,
    /// The most tasks that the executors could run at once while it ran.
    pub slots: usize,
    pub work: Work,
    /// The time that its slowest successful task took.
    pub slowest: Duration,
    #[serde(skip)]
    running: BTreeMap<TaskId, Task>,
    #[serde(skip)]
    ended: Vec<Task>,
    #[serde(skip)]
    ended_weight: usize,
}

impl Stage {
    pub(super) fn new(info: StageInfo) -> Self {
        Self {
            run: Run { status: if info.is_skipped { Status::Skipped } else { Status::Pending }, ..Run::default() },
            info,
            jobs: BTreeSet::new(),
            attempts: 0,
            retried_after: None,
            finished_partitions: 0,
            slots: 0,
            work: Work::default(),
            slowest: Duration::ZERO,
            running: BTreeMap::new(),
            ended: Vec::new(),
            ended_weight: 0,
        }
    }

    /// The tasks that are remembered: the ended ones in order of ending, then the running ones.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.ended.iter().chain(self.running.values())
    }

    pub(crate) fn succeeded_tasks(&self) -> impl Iterator<Item = &Task> {
        self.ended.iter().filter(|task| task.run.status == Status::Succeeded)
    }

    /// Whether it computes every partition of its last RDD, as `take` and `first` do not.
    pub(crate) fn is_whole(&self) -> bool {
        self.info.rdds.last().is_some_and(|rdd| rdd.num_partitions == self.info.num_partitions)
    }

    pub(super) fn start_attempt(&mut self, time: Duration, tasks: usize, info: StageInfo) {
        self.retried_after = self.run.error.take().or(self.retried_after.take());
        self.run = Run::start(if self.run.has_started() { self.run.started } else { time });
        self.attempts += 1;
        self.finished_partitions = info.num_partitions.saturating_sub(tasks);
        self.info = info;
        self.ended.reserve(tasks.min(ROOM_FOR_TASKS / size_of::<Task>()));
    }

    pub(super) fn end_attempt(&mut self, time: Duration, outcome: &Outcome) {
        self.run.end(time, outcome);
        if self.run.status == Status::Succeeded {
            self.finished_partitions = self.info.num_partitions;
        }
        self.ended.shrink_to_fit();
        if self.running.is_empty() {
            // An emptied map keeps its last node, which is larger than the rest of a small stage.
            self.running.clear();
        }
    }

    pub(super) fn start_task(&mut self, info: TaskInfo) {
        self.work.tasks.running += 1;
        self.running.insert(info.id, Task::start(info));
    }

    pub(super) fn end_task(&mut self, task: Task) {
        self.running.remove(&task.info.id);
        self.work.end_task(&task);
        let mut is_outlier = task.run.status == Status::Failed;
        if task.run.status == Status::Succeeded {
            self.finished_partitions = self.info.num_partitions.min(self.finished_partitions + 1);
            let duration = task.run.duration(Duration::ZERO);
            is_outlier = duration > self.slowest;
            self.slowest = self.slowest.max(duration);
        }
        if self.ended_weight < ROOM_FOR_TASKS + if is_outlier { ROOM_FOR_OUTLIERS } else { 0 } {
            self.ended_weight += task.weight();
            self.ended.push(task);
        }
    }

    pub(super) fn abandon(&mut self, time: Duration) {
        self.run.abandon(time);
        self.running.values_mut().for_each(|task| task.run.abandon(time));
        self.work.tasks.abandon();
    }

    pub(super) fn forget_tasks(&mut self) {
        (self.ended, self.ended_weight) = (Vec::new(), 0);
    }

    /// About how many bytes its list of tasks takes up.
    pub(super) fn tasks_weight(&self) -> usize {
        self.ended_weight
    }

    /// About how many bytes the rest of it takes up.
    pub(super) fn outline_weight(&self) -> usize {
        let of_rdd = |rdd: &RddInfo| {
            size_of_val(rdd) + size_of_val(&*rdd.parents) + rdd.kind.len() + rdd.name.as_ref().map_or(0, String::len)
        };
        size_of::<Self>() + self.info.rdds.iter().map(of_rdd).sum::<usize>()
    }
}
