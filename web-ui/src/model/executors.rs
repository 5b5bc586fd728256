//! The executors, alive and lost.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use firesteel_dag_scheduler::ExecutorInfo;
use firesteel_rdd_core::ExecutorId;
use serde::Serialize;

use super::{run::clip, work::Work};

const MOST_LOST: usize = 200;

#[derive(Serialize)]
pub(crate) struct Executor {
    #[serde(flatten)]
    pub info: ExecutorInfo,
    pub added: Duration,
    /// Why it is gone.
    pub loss: Option<Box<str>>,
    /// Until when its host gets no tasks.
    pub excluded_until: Option<Duration>,
    pub work: Work,
}

#[derive(Default)]
pub(crate) struct Executors {
    /// Of those that are alive.
    pub slots: usize,
    pub lost: u64,
    known: BTreeMap<ExecutorId, Executor>,
    /// The lost ones that are remembered, oldest first.
    graves: VecDeque<ExecutorId>,
}

impl Executors {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Executor> {
        self.known.values()
    }

    pub(crate) fn alive(&self) -> impl Iterator<Item = &Executor> {
        self.all().filter(|executor| executor.loss.is_none())
    }

    pub(super) fn work_of(&mut self, id: ExecutorId) -> Option<&mut Work> {
        self.known.get_mut(&id).map(|executor| &mut executor.work)
    }

    pub(super) fn add(&mut self, time: Duration, info: ExecutorInfo) {
        self.slots = self.slots.saturating_add(info.slots);
        let executor = Executor { info, added: time, loss: None, excluded_until: None, work: Work::default() };
        self.known.insert(executor.info.id, executor);
    }

    pub(super) fn lose(&mut self, id: ExecutorId, reason: &str) {
        let Some(executor) = self.known.get_mut(&id) else { return };
        executor.loss = Some(clip(reason));
        self.slots = self.slots.saturating_sub(executor.info.slots);
        self.lost += 1;
        self.graves.push_back(id);
        if self.graves.len() > MOST_LOST {
            self.graves.pop_front().and_then(|oldest| self.known.remove(&oldest));
        }
    }

    pub(super) fn abandon_tasks(&mut self) {
        self.known.values_mut().for_each(|executor| executor.work.tasks.abandon());
    }

    pub(super) fn exclude(&mut self, host: &str, until: Duration) {
        let on_host = self.known.values_mut().filter(|executor| executor.info.host == host);
        on_host.for_each(|executor| executor.excluded_until = Some(until));
    }
}
