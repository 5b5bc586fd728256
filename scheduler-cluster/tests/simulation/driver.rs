//! A driver: the real scheduler and the real bidder, running a random program.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use firesteel_dag_scheduler::{Command, DagScheduler, ExecutorInfo, ExecutorLoss, JobId, Policy, Task, TaskKind};
use firesteel_rdd_core::{Error, ExecutorId, Payload, Result};
use firesteel_scheduler_cluster::{
    News as DriverNews,
    offers::{Appetite, Bidder, BidderCommand, BidderEvent, DriverId, ExecutorKey, Opaque},
};
use rand::{RngExt, seq::IteratorRandom};

use crate::{
    audit::Audit,
    executor::Assignment,
    network::{Happening, Link, Network, News, OfferMessage, Order, Peer, Timer},
    offers::Connection,
    program::{Program, Query},
    world::STORM_ENDS,
};

/// By now every stall has run out and every death has been noticed.
const CALM_BEGINS: Duration = STORM_ENDS.saturating_add(Duration::from_secs(10));
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(2);
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Driver {
    pub is_alive: bool,
    pub connection: Connection,
    pub dag: DagScheduler,
    pub program: Program,
    index: usize,
    bidder: Bidder,
    audit: Audit,
    phase: Phase,
    jobs: BTreeMap<JobId, Query>,
    cancelled: BTreeSet<JobId>,
    ready: BTreeSet<ExecutorId>,
    gone: BTreeSet<ExecutorId>,
    demand: usize,
    gives_back_at: Option<Duration>,
    timer: Timer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Jobs may be cancelled, or run out of attempts.
    Storm,
    /// Jobs must succeed, whatever damage the storm has left.
    Calm,
    /// Every RDD has been dropped.
    Done,
}

impl Driver {
    pub fn new(index: usize, net: &mut Network) -> Self {
        let mut policy = Policy::cluster();
        policy.speculation = net.rng.random();
        policy.exclusion = net.rng.random_bool(0.8).then_some(Duration::from_secs(5));
        let appetite = Appetite {
            max_cpus: net.rng.random_bool(0.5).then(|| net.rng.random_range(1..=6)),
            executor_cpus: net.rng.random_bool(0.5).then_some(1),
            executor_memory: None,
        };
        Self {
            is_alive: true,
            connection: Connection::default(),
            dag: DagScheduler::new(policy).with_events(true),
            program: Program::random(&mut net.rng),
            index,
            bidder: Bidder::new(format!("driver {index}"), Opaque::default(), appetite, LAUNCH_TIMEOUT),
            audit: Audit::default(),
            phase: Phase::Storm,
            jobs: BTreeMap::new(),
            cancelled: BTreeSet::new(),
            ready: BTreeSet::new(),
            gone: BTreeSet::new(),
            demand: 0,
            gives_back_at: None,
            timer: Timer::default(),
        }
    }

    /// The program's next move.
    pub fn act(&mut self, net: &mut Network) {
        if net.is_stormy {
            match net.rng.random_range(0..20) {
                0 => self.program.drop_newest_rdd(),
                1 | 2 => self.program.persist_or_unpersist(&mut net.rng),
                3 | 4 => {
                    if let Some(&job) = self.jobs.keys().choose(&mut net.rng) {
                        self.cancelled.insert(job);
                        self.dag.cancel_job(net.now, job);
                    }
                }
                _ => self.submit(net),
            }
        } else if self.jobs.is_empty() && self.phase == Phase::Calm {
            self.phase = Phase::Done;
            self.gives_back_at = Some(net.now);
            return self.program.drop_rdds();
        } else if self.jobs.is_empty() && net.now >= CALM_BEGINS {
            self.phase = Phase::Calm;
            (0..3).for_each(|_| self.submit(net));
        }
        net.within(1_500, Happening::ProgramActs(self.index));
    }

    fn submit(&mut self, net: &mut Network) {
        let (query, job) = self.program.random_job(&mut net.rng);
        self.jobs.insert(self.dag.submit_job(net.now, job), query);
    }

    pub fn bid(&mut self, net: &Network, event: BidderEvent) {
        self.bidder.handle(net.now, event);
    }

    /// Reports and losses reach the scheduler unfiltered, however stale.
    pub fn hear(&mut self, net: &mut Network, id: ExecutorId, news: News) {
        match news {
            News::TaskEnded(task, report) => self.dag.task_ended(net.now, task, report.into()),
            News::Lost { caused_by_tasks } => self.lose(net, id, caused_by_tasks),
            _ if self.gone.contains(&id) => {}
            News::Starting => self.bid(net, BidderEvent::FromDriver(DriverNews::ExecutorStarting(id))),
            News::Ready { host, slots } => {
                self.ready.insert(id);
                self.gives_back_at = Some(net.now + IDLE_TIMEOUT);
                self.bid(net, BidderEvent::FromDriver(DriverNews::ExecutorReady(id)));
                self.dag.executor_added(net.now, ExecutorInfo { id, host, slots });
            }
        }
    }

    pub fn lose(&mut self, net: &mut Network, executor: ExecutorId, caused_by_tasks: bool) {
        let reason = "injected".to_owned();
        self.dag.executor_lost(net.now, executor, ExecutorLoss { reason: reason.clone(), caused_by_tasks });
        self.ready.remove(&executor);
        if self.gone.insert(executor) {
            self.bid(net, BidderEvent::FromDriver(DriverNews::ExecutorGone { executor, reason }));
            self.order(net, executor, Order::Exit);
        }
    }

    pub fn wake(&mut self, net: &mut Network) {
        self.dag.timer_fired(net.now);
        self.bid(net, BidderEvent::Tick);
        if self.gives_back_at.take_if(|time| *time <= net.now).is_some() && self.demand == 0 {
            self.bid(net, BidderEvent::FromDriver(DriverNews::Demand(false)));
            for executor in self.ready.clone() {
                if !self.dag.holds_data(executor) {
                    self.order(net, executor, Order::ProveEmpty { cache_too: self.phase == Phase::Done });
                    self.lose(net, executor, false);
                }
            }
        }
    }

    /// Carries out the commands of both state machines until neither has any.
    pub fn settle(&mut self, net: &mut Network, is_traced: bool) {
        loop {
            if let Some(command) = self.dag.poll_command() {
                self.carry_out(net, command, is_traced);
            } else if let Some(released) = self.program.poll_release() {
                self.dag.release(net.now, released);
            } else {
                match self.bidder.poll_command() {
                    Some(BidderCommand::ToMaster(message)) => {
                        self.connection.send(net, Peer::Driver(self.index), OfferMessage::FromDriver(message));
                    }
                    Some(BidderCommand::Dismiss(executor)) => self.lose(net, executor, false),
                    Some(_) => {}
                    None => break,
                }
            }
        }
        let deadlines = [self.dag.poll_timer(), self.bidder.next_deadline(), self.gives_back_at];
        self.timer.set(net, deadlines.into_iter().flatten().min(), Happening::DriverTimer(self.index));
    }

    fn carry_out(&mut self, net: &mut Network, command: Command, is_traced: bool) {
        match command {
            Command::SubmitTasks(tasks) => {
                tasks.into_iter().for_each(|task| self.order(net, task.executor, Order::Run(self.assignment(task))));
            }
            Command::KillTask(executor, task) => {
                self.audit.check_kill(task);
                self.order(net, executor, Order::Kill(task));
            }
            Command::RemoveOutput(output) => self.order(net, ExecutorId(output.executor), Order::RemoveOutput(output)),
            Command::Release(released) => {
                self.ready.iter().for_each(|&id| self.order(net, id, Order::Release(released)))
            }
            Command::StageEnded(_) => {}
            Command::DemandChanged(0) => (self.demand, self.gives_back_at) = (0, Some(net.now + IDLE_TIMEOUT)),
            Command::DemandChanged(demand) => {
                self.demand = demand;
                self.bid(net, BidderEvent::FromDriver(DriverNews::Demand(true)));
            }
            Command::Publish(event) => {
                if is_traced {
                    println!("    driver {}: {event:?}", self.index);
                }
                self.audit.check(event, net);
            }
            Command::EndJob { id, result, .. } => self.check_result(id, result),
        }
    }

    fn assignment(&self, task: Task) -> Assignment {
        let (node, is_map) = match task.kind {
            TaskKind::ShuffleMapTask(shuffle) => (self.program.node_of_shuffle(shuffle), true),
            TaskKind::ResultTask => (self.program.node_of_rdd(self.audit.rdd_of(task.stage.id)), false),
        };
        Assignment { input: task.input, node, is_map, persisted: self.program.persisted() }
    }

    fn order(&self, net: &mut Network, executor: ExecutorId, order: Order) {
        let key = ExecutorKey { driver: DriverId(self.index as u64), executor };
        net.send(Link::ToExecutor(key), false, Happening::ToExecutor(key, order));
    }

    fn check_result(&mut self, id: JobId, result: Result<Vec<Payload>>) {
        let query = self.jobs.remove(&id).expect("a job ends once");
        let is_excused = match &result {
            Err(Error::Cancelled { .. }) => self.cancelled.contains(&id),
            Err(Error::TaskFailed { attempts, .. }) => *attempts == 4,
            Err(Error::JobFailed { reason, .. }) => reason.contains("could not read its input in 4 attempts"),
            _ => false,
        };
        if !(is_excused && self.phase == Phase::Storm) {
            let results = result.unwrap_or_else(|error| panic!("job {id} failed in the {:?}: {error}", self.phase));
            self.program.check_answer(&query, results.into_iter().map(|it| it.into_value().unwrap()).collect());
        }
    }

    pub fn check_the_end(&self) {
        assert_eq!(self.phase, Phase::Done);
        assert_eq!(self.dag.tables_in_use(), []);
        assert_eq!((self.demand, self.bidder.cpus()), (0, 0));
        self.audit.check_the_end();
    }
}
