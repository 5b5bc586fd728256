//! Task placement: which queued task gets the next free slot.
//!
//! The job with the fewest running tasks goes first, and within it the oldest stage. That stage's [`TaskSet`] picks the
//! task and the executor, or passes while it waits for a slot near its data.

mod slots;
mod task_set;

use std::{collections::BTreeSet, time::Duration};

use firesteel_rdd_core::{ExecutorId, TaskId};
use slots::Slots;
pub(crate) use slots::{Avoid, Host, Place};
use task_set::TaskSet;
pub(crate) use task_set::Wish;

use crate::{
    collections::Map,
    event::Locality,
    executor::ExecutorInfo,
    ids::{JobId, StageId},
};

/// A task that has been given a slot.
pub(crate) struct Assignment {
    pub(crate) stage: StageId,
    pub(crate) index: usize,
    pub(crate) executor: ExecutorId,
    pub(crate) locality: Locality,
}

#[derive(Default)]
pub(crate) struct Placement {
    locality_wait: Duration,
    slots: Slots,
    sets: Map<StageId, TaskSet>,
    shares: Map<JobId, Share>,
    /// The jobs that have queued tasks, by how many they have running.
    line: BTreeSet<(usize, JobId)>,
    queued: usize,
    first_wait_ends: Option<Duration>,
}

#[derive(Default)]
struct Share {
    running: usize,
    /// The job's stages that have queued tasks.
    stages: BTreeSet<StageId>,
}

impl Placement {
    pub(crate) fn new(locality_wait: Duration) -> Self {
        Self { locality_wait, ..Self::default() }
    }

    pub(crate) fn add_executor(&mut self, executor: &ExecutorInfo) {
        self.slots.add(executor);
    }

    /// Removes an executor, and returns the tasks that it was running, oldest first.
    pub(crate) fn remove_executor(&mut self, executor: ExecutorId) -> Vec<TaskId> {
        let Some((host, tasks)) = self.slots.remove(executor) else { return Vec::new() };
        self.give_up_on([Place::Executor(executor), Place::Host(host)]);
        tasks.values().for_each(|&job| self.change_share(job, |share| share.running -= 1));
        let mut tasks: Vec<_> = tasks.into_keys().collect();
        tasks.sort_unstable();
        tasks
    }

    /// Counts a failure against a host, and says whether that has excluded it.
    pub(crate) fn strike(&mut self, host: &Host, now: Duration, until: Duration) -> bool {
        self.slots.strike(host, now, until).map(|places| self.give_up_on(places)).is_some()
    }

    /// The host of a live executor.
    pub(crate) fn host_of(&self, executor: ExecutorId) -> Option<&Host> {
        self.slots.host_of(executor)
    }

    pub(crate) fn total_slots(&self) -> usize {
        self.slots.total()
    }

    pub(crate) fn queued(&self) -> usize {
        self.queued
    }

    pub(crate) fn open(&mut self, stage: StageId, job: JobId, partitions: usize) {
        self.sets.insert(stage, TaskSet::new(job, partitions, &self.slots));
    }

    /// Forgets a stage's queued tasks.
    pub(crate) fn close(&mut self, stage: StageId) {
        if let Some(set) = self.sets.remove(&stage).filter(|set| set.len() > 0) {
            self.queued -= set.len();
            self.list(set.job, stage, false);
        }
    }

    /// Charges a stage's later tasks to another job.
    pub(crate) fn transfer(&mut self, stage: StageId, job: JobId) {
        let Some(set) = self.sets.get_mut(&stage) else { return };
        let (previous, has_tasks) = (std::mem::replace(&mut set.job, job), set.len() > 0);
        self.list(previous, stage, false);
        self.list(job, stage, has_tasks);
    }

    pub(crate) fn push(&mut self, stage: StageId, index: usize, wish: Wish) {
        self.change_set(stage, |set, slots| set.push(index, wish, slots));
    }

    pub(crate) fn withdraw(&mut self, stage: StageId, index: usize) {
        self.change_set(stage, |set, _| set.withdraw(index));
    }

    /// Gives a free slot to a queued task, which from now on is known as `task`.
    pub(crate) fn assign(&mut self, now: Duration, task: TaskId) -> Option<Assignment> {
        let (job, assignment) = self.find(now)?;
        self.withdraw(assignment.stage, assignment.index);
        self.slots.occupy(assignment.executor, task, job);
        self.change_share(job, |share| share.running += 1);
        Some(assignment)
    }

    pub(crate) fn task_ended(&mut self, executor: ExecutorId, task: TaskId) {
        if let Some(job) = self.slots.vacate(executor, task) {
            self.change_share(job, |share| share.running -= 1);
        }
    }

    /// When [`assign`](Self::assign), having just found nothing, may find something with no other news.
    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        let readmission = self.slots.next_readmission().filter(|_| self.queued > 0);
        self.first_wait_ends.into_iter().chain(readmission).min()
    }

    pub(crate) fn len(&self) -> usize {
        self.sets.len() + self.shares.len() + self.line.len() + self.queued
    }

    fn find(&mut self, now: Duration) -> Option<(JobId, Assignment)> {
        self.first_wait_ends = None;
        if self.queued == 0 {
            return None;
        }
        self.slots.readmit(now);
        self.slots.first_free()?;
        for &(_, job) in &self.line {
            for &stage in &self.shares[&job].stages {
                let set = self.sets.get_mut(&stage).expect("a listed stage is open");
                if let Some((index, executor, locality)) = set.find(&self.slots, now, self.locality_wait) {
                    return Some((job, Assignment { stage, index, executor, locality }));
                }
                self.first_wait_ends = self.first_wait_ends.into_iter().chain(set.wait_ends(now)).min();
            }
        }
        None
    }

    fn give_up_on(&mut self, places: impl IntoIterator<Item = Place>) {
        for place in places.into_iter().filter(|place| !self.slots.is_usable(place)) {
            self.sets.values_mut().for_each(|set| set.give_up_on(&place));
        }
    }

    fn change_set(&mut self, stage: StageId, change: impl FnOnce(&mut TaskSet, &Slots)) {
        let Some(set) = self.sets.get_mut(&stage) else { return };
        let before = set.len();
        change(set, &self.slots);
        let (job, after) = (set.job, set.len());
        self.queued = self.queued + after - before;
        if (before == 0) != (after == 0) {
            self.list(job, stage, after > 0);
        }
    }

    fn list(&mut self, job: JobId, stage: StageId, has_tasks: bool) {
        self.change_share(job, |share| {
            if has_tasks {
                share.stages.insert(stage);
            } else {
                share.stages.remove(&stage);
            }
        });
    }

    fn change_share(&mut self, job: JobId, change: impl FnOnce(&mut Share)) {
        let share = self.shares.entry(job).or_default();
        self.line.remove(&(share.running, job));
        change(share);
        if !share.stages.is_empty() {
            self.line.insert((share.running, job));
        } else if share.running == 0 {
            self.shares.remove(&job);
        }
    }
}
