//! The executors, their hosts, and which of them have a slot free.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use firesteel_rdd_core::{ExecutorId, TaskId};

use crate::{collections::Map, executor::ExecutorInfo, ids::JobId};

/// How many failures that are a host's own fault get it excluded.
const STRIKES_TO_EXCLUDE: u32 = 3;

pub(crate) type Host = Arc<str>;

/// Somewhere that a task would like to run.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Executor(ExecutorId),
    Host(Host),
}

/// An executor that a task should stay away from, and if possible from its host too.
pub(crate) type Avoid = (ExecutorId, Host);

#[derive(Default)]
pub(super) struct Slots {
    executors: Map<ExecutorId, Executor>,
    hosts: Map<Host, Machine>,
    /// The executors that can take a task, by their turn. Any change sends one to the back, which spreads tasks out.
    free: BTreeMap<u64, ExecutorId>,
    next_turn: u64,
    total: usize,
    /// Each host's recent failures, and when they are forgiven.
    strikes: Map<Host, (u32, Duration)>,
    /// The hosts that get no tasks, and until when.
    excluded: BTreeMap<Host, Duration>,
}

struct Executor {
    host: Host,
    slots: usize,
    tasks: Map<TaskId, JobId>,
    turn: Option<u64>,
}

#[derive(Default)]
struct Machine {
    executors: BTreeSet<ExecutorId>,
    free: BTreeSet<ExecutorId>,
}

impl Slots {
    pub(super) fn add(&mut self, info: &ExecutorInfo) {
        let host = Host::from(&*info.host);
        self.hosts.entry(host.clone()).or_default().executors.insert(info.id);
        self.executors.insert(info.id, Executor { host, slots: info.slots, tasks: Map::default(), turn: None });
        self.total += info.slots;
        self.refresh(info.id);
    }

    /// Removes an executor, and returns its host and its tasks.
    pub(super) fn remove(&mut self, id: ExecutorId) -> Option<(Host, Map<TaskId, JobId>)> {
        self.total -= std::mem::take(&mut self.executors.get_mut(&id)?.slots);
        self.refresh(id);
        let Executor { host, tasks, .. } = self.executors.remove(&id)?;
        let machine = self.hosts.get_mut(&host)?;
        machine.executors.remove(&id);
        if machine.executors.is_empty() {
            self.hosts.remove(&host);
        }
        // A doubtful host is better than none.
        if self.usable_hosts().next().is_none() {
            self.readmit(Duration::MAX);
        }
        Some((host, tasks))
    }

    pub(super) fn occupy(&mut self, id: ExecutorId, task: TaskId, job: JobId) {
        self.executors.get_mut(&id).expect("only a live executor is free").tasks.insert(task, job);
        self.refresh(id);
    }

    /// Frees a task's slot, and returns the job that it was charged to.
    pub(super) fn vacate(&mut self, id: ExecutorId, task: TaskId) -> Option<JobId> {
        let job = self.executors.get_mut(&id)?.tasks.remove(&task)?;
        self.refresh(id);
        Some(job)
    }

    pub(super) fn total(&self) -> usize {
        self.total
    }

    pub(super) fn host_of(&self, id: ExecutorId) -> Option<&Host> {
        self.executors.get(&id).map(|executor| &executor.host)
    }

    /// Whether a slot there may come free.
    pub(super) fn is_usable(&self, place: &Place) -> bool {
        let host = match place {
            Place::Executor(id) => self.host_of(*id),
            Place::Host(host) => self.hosts.contains_key(host).then_some(host),
        };
        host.is_some_and(|host| !self.excluded.contains_key(host))
    }

    /// The free executor whose turn it is.
    pub(super) fn first_free(&self) -> Option<ExecutorId> {
        self.free.values().next().copied()
    }

    pub(super) fn free_at(&self, place: &Place) -> Option<ExecutorId> {
        match place {
            Place::Executor(id) => self.executors.get(id)?.turn.map(|_| *id),
            Place::Host(host) => self.hosts.get(host)?.free.first().copied(),
        }
    }

    /// A free executor on another host than these. Failing any such host, another executor; failing that, any.
    pub(super) fn free_avoiding(&self, avoid: &[Avoid]) -> Option<ExecutorId> {
        let is_other_host = |host: &Host| avoid.iter().all(|(_, avoided)| avoided != host);
        let is_other_executor = |id: &ExecutorId| avoid.iter().all(|(avoided, _)| avoided != id);
        let mut free = self.free.values().copied();
        if self.usable_hosts().any(is_other_host) {
            free.find(|id| is_other_host(&self.executors[id].host))
        } else if self.usable_hosts().flat_map(|host| &self.hosts[host].executors).any(is_other_executor) {
            free.find(is_other_executor)
        } else {
            free.next()
        }
    }

    pub(super) fn next_turn(&self) -> u64 {
        self.next_turn
    }

    /// The free places that were not free, or not looked at, before this turn.
    pub(super) fn freed_since(&self, turn: u64) -> impl Iterator<Item = Place> {
        let executors = self.free.range(turn..).map(|(_, id)| id);
        executors.flat_map(|id| [Place::Executor(*id), Place::Host(self.executors[id].host.clone())])
    }

    /// Counts a failure against a host. If that excludes it, returns the places that are lost.
    pub(super) fn strike(&mut self, host: &Host, now: Duration, until: Duration) -> Option<Vec<Place>> {
        self.strikes.retain(|_, (_, forgiven)| *forgiven > now);
        let strikes = self.strikes.get(host).map_or(1, |(strikes, _)| strikes + 1);
        self.strikes.insert(host.clone(), (strikes, until));
        let is_spare = !self.excluded.contains_key(host) && self.usable_hosts().any(|other| other != host);
        if strikes < STRIKES_TO_EXCLUDE || !is_spare {
            return None;
        }
        self.strikes.remove(host);
        self.excluded.insert(host.clone(), until);
        let executors = self.refresh_host(host);
        Some(executors.into_iter().map(Place::Executor).chain([Place::Host(host.clone())]).collect())
    }

    /// Ends the exclusions that have run out.
    pub(super) fn readmit(&mut self, now: Duration) {
        let hosts: Vec<_> = self.excluded.extract_if(.., |_, until| *until <= now).collect();
        for (host, _) in hosts {
            self.refresh_host(&host);
        }
    }

    pub(super) fn next_readmission(&self) -> Option<Duration> {
        self.excluded.values().min().copied()
    }

    fn usable_hosts(&self) -> impl Iterator<Item = &Host> {
        self.hosts.keys().filter(|host| !self.excluded.contains_key(*host))
    }

    fn refresh_host(&mut self, host: &Host) -> BTreeSet<ExecutorId> {
        let executors = self.hosts.get(host).map(|machine| machine.executors.clone()).unwrap_or_default();
        executors.iter().for_each(|&id| self.refresh(id));
        executors
    }

    /// Lists an executor as free, or no longer, after a change to it.
    fn refresh(&mut self, id: ExecutorId) {
        let executor = self.executors.get_mut(&id).expect("the caller has just changed it");
        let machine = self.hosts.get_mut(&executor.host).expect("a host is known while it has an executor");
        if let Some(turn) = executor.turn.take() {
            self.free.remove(&turn);
            machine.free.remove(&id);
        }
        if executor.tasks.len() < executor.slots && !self.excluded.contains_key(&executor.host) {
            executor.turn = Some(self.next_turn);
            self.free.insert(self.next_turn, id);
            machine.free.insert(id);
            self.next_turn += 1;
        }
    }
}
