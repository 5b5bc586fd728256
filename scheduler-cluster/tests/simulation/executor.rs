//! A model of an executor. A task reads all of its input as it starts and writes as it ends, so whatever happens in
//! between can leave it holding stale data.

use std::collections::BTreeMap;

use firesteel_rdd_core::{
    CacheChange, CachedSize, ExecutorId, MapStatus, OutputId, Payload, RddId, Released, ShuffleId, TaskFailure, TaskId,
    TaskInput, TaskOutput, TaskReport,
};
use firesteel_scheduler_cluster::offers::{ExecutorKey, Resources};
use rand::RngExt;

use crate::{
    network::{Happening, Link, News, Order},
    program::{Data, Input},
    world::World,
};

/// A task as an executor gets it.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub input: TaskInput,
    /// The node whose partition it computes or, for a map task, the shuffle that it writes.
    pub node: usize,
    pub is_map: bool,
    pub persisted: Vec<RddId>,
}

/// A task's report, in a form that can be sent twice.
#[derive(Clone, Debug)]
pub struct Report {
    outcome: Result<Output, TaskFailure>,
    cache_changes: Vec<CacheChange>,
}

#[derive(Clone, Debug)]
enum Output {
    Map(MapStatus),
    Result(Data),
}

impl From<Report> for TaskReport {
    fn from(Report { outcome, cache_changes }: Report) -> Self {
        let outcome = outcome.map(|output| match output {
            Output::Map(status) => TaskOutput::Map(status),
            Output::Result(data) => TaskOutput::Result(Payload::new(data)),
        });
        Self { outcome, metrics: Default::default(), accumulators: Vec::new(), cache_changes }
    }
}

#[derive(Default)]
pub struct Executor {
    /// `None` for the driver's own process.
    pub agent: Option<usize>,
    pub resources: Resources,
    pub is_up: bool,
    pub outputs: BTreeMap<u64, (ShuffleId, Data)>,
    pub cache: BTreeMap<(RddId, usize), Data>,
    /// Evictions that the next report will carry.
    pub unreported: Vec<CacheChange>,
    running: BTreeMap<TaskId, Running>,
}

struct Running {
    task: Assignment,
    outcome: Result<Data, TaskFailure>,
    to_cache: Vec<((RddId, usize), Data)>,
}

impl World {
    pub fn obey(&mut self, key: ExecutorKey, order: Order) {
        let Some(executor) = self.executors.get_mut(&key) else { return };
        match order {
            Order::Run(task) => self.start_task(key, task),
            // As often as not, the task is too near its end to notice.
            Order::Kill(id) => {
                if let Some(running) = executor.running.get_mut(&id).filter(|_| self.net.rng.random()) {
                    running.outcome = Err(TaskFailure::Cancelled);
                    self.net.within(5, Happening::TaskDone(key, id));
                }
            }
            Order::RemoveOutput(output) => _ = executor.outputs.remove(&output.task),
            Order::Release(Released::Shuffle(id)) => executor.outputs.retain(|_, (shuffle, _)| *shuffle != id),
            Order::Release(Released::Cache(id)) => executor.cache.retain(|(rdd, _), _| *rdd != id),
            Order::Release(Released::Value(_)) => {}
            Order::Exit => self.end_executor(key, false, 0),
            Order::ProveEmpty { cache_too } => {
                assert!(executor.outputs.is_empty() && executor.running.is_empty(), "{key:?} has what nobody wants");
                assert!(!cache_too || executor.cache.is_empty(), "{key:?} caches an RDD that is gone");
            }
        }
    }

    fn start_task(&mut self, key: ExecutorKey, task: Assignment) {
        let program = &self.drivers[key.driver.0 as usize].program;
        let node = if task.is_map { program.shuffle(task.node).1 } else { task.node };
        let mut to_cache = Vec::new();
        let mut outcome = self.read(key, &task, node, task.input.partition, &mut to_cache);
        if task.is_map {
            let toss = self.net.rng.random_range(0..2);
            outcome = outcome.map(|data| program.map_output(task.node, task.input.partition, data, toss));
        }
        let is_on_bad_host = self.executors[&key].agent.is_some_and(|agent| self.agents[agent].is_flaky);
        if self.net.in_storm(if is_on_bad_host { 0.6 } else { 0.02 }) {
            let failure = if self.net.rng.random() { TaskFailure::User } else { TaskFailure::Transient };
            outcome = Err(failure("injected".to_owned()));
        }
        let most_ms = if self.net.in_storm(self.share_of_slow_tasks) { 3_000 } else { 100 };
        self.net.within(most_ms, Happening::TaskDone(key, task.input.id));

        let executor = self.executors.get_mut(&key).expect("it has just been given the task");
        executor.running.insert(task.input.id, Running { task, outcome, to_cache });
        let is_within_slots = executor.running.len() <= executor.resources.cpus as usize;
        assert!(executor.agent.is_none() || is_within_slots, "{key:?} has more tasks than slots");
    }

    /// A partition, from this executor's cache, from a peer's, or computed.
    fn read(
        &self,
        key: ExecutorKey,
        task: &Assignment,
        node: usize,
        partition: usize,
        to_cache: &mut Vec<((RddId, usize), Data)>,
    ) -> Result<Data, TaskFailure> {
        let driver = &self.drivers[key.driver.0 as usize];
        let peer = |executor| self.executors.get(&ExecutorKey { executor, ..key });
        let rdd = driver.program.rdd_id(node);
        let is_persisted = task.persisted.contains(&rdd);
        let holders = [key.executor].into_iter().chain(driver.dag.cache_locations(rdd, partition));
        if let Some(data) = holders.filter(|_| is_persisted).find_map(|id| peer(id)?.cache.get(&(rdd, partition))) {
            return Ok(data.clone());
        }
        let data = driver.program.compute(node, partition, |input| match input {
            Input::Partition(parent, partition) => self.read(key, task, parent, partition, to_cache),
            Input::MapOutput(map) => {
                let shuffle = driver.program.shuffle(node).0;
                let output = task.input.shuffles.get(&shuffle).ok_or(TaskFailure::ShuffleMissing(shuffle))?[map];
                let found = peer(ExecutorId(output.executor)).and_then(|holder| holder.outputs.get(&output.task));
                Ok(found.ok_or(TaskFailure::FetchFailed { output, reason: "it is gone".to_owned() })?.1.clone())
            }
        })?;
        to_cache.extend(is_persisted.then(|| ((rdd, partition), data.clone())));
        Ok(data)
    }

    pub fn finish_task(&mut self, key: ExecutorKey, id: TaskId) {
        let Some(executor) = self.executors.get_mut(&key) else { return };
        let Some(Running { task, outcome, to_cache }) = executor.running.remove(&id) else { return };
        let mut cache_changes = std::mem::take(&mut executor.unreported);
        for ((rdd, partition), data) in to_cache {
            assert!(executor.agent.is_some(), "a task in the driver cached a partition");
            executor.cache.insert((rdd, partition), data);
            cache_changes.push(CacheChange { rdd, partition, size: Some(CachedSize::default()) });
        }
        let program = &self.drivers[key.driver.0 as usize].program;
        let outcome = outcome.map(|data| {
            if !task.is_map {
                return Output::Result(data);
            }
            let bytes_by_reducer = (0..program.partitions(task.node)).map(|_| self.net.rng.random_range(0..2 << 20));
            let output = OutputId { executor: key.executor.0, task: id.0 };
            let status = MapStatus { output, fingerprint: data.value, bytes_by_reducer: bytes_by_reducer.collect() };
            executor.outputs.insert(id.0, (program.shuffle(task.node).0, data));
            Output::Map(status)
        });
        self.tell_driver(key, News::TaskEnded(id, Report { outcome, cache_changes }));
    }

    pub fn tell_driver(&mut self, key: ExecutorKey, news: News) {
        let may_repeat = matches!(news, News::TaskEnded(..) | News::Lost { .. });
        self.net.send(Link::FromExecutor(key), may_repeat, Happening::FromExecutor(key, news));
    }
}
