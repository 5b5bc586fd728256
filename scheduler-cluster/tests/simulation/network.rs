//! The virtual clock, and all that is on its way to happening.

use std::{collections::BTreeMap, time::Duration};

use firesteel_rdd_core::{OutputId, Released, TaskId};
use firesteel_scheduler_cluster::offers::{AgentMessage, DriverMessage, ExecutorKey, Launch, ToDriver};
use rand::{RngExt, rngs::SmallRng};

use crate::{
    Tally,
    executor::{Assignment, Report},
};

/// Something that happens at one moment. An agent's or a driver's id is its position in the world.
#[derive(Clone, Debug)]
pub enum Happening {
    /// A message on a peer's connection to the master. It is lost if that connection has closed.
    Offers {
        peer: Peer,
        connection: u32,
        message: OfferMessage,
    },
    /// A peer opens a connection to the master.
    Connect(Peer),
    /// The master notices that a connection is closed.
    MasterNotices {
        peer: Peer,
        connection: u32,
    },
    MasterTimer,
    /// A launched executor is up.
    ExecutorUp(ExecutorKey),
    ToExecutor(ExecutorKey, Order),
    FromExecutor(ExecutorKey, News),
    TaskDone(ExecutorKey, TaskId),
    DriverTimer(usize),
    /// A driver's program calls its next action, cancels one, or lets go of an RDD.
    ProgramActs(usize),
    Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    Agent(usize),
    Driver(usize),
}

#[derive(Clone, Debug)]
pub enum OfferMessage {
    FromAgent(AgentMessage),
    FromDriver(DriverMessage),
    ToAgent(Launch),
    ToDriver(ToDriver),
}

impl OfferMessage {
    /// Whether it is about one offer or executor. The others set a state, and rely on the order of a connection.
    pub fn may_repeat(&self) -> bool {
        match self {
            Self::FromAgent(message) => matches!(message, AgentMessage::ExecutorEnded { .. }),
            Self::FromDriver(message) => {
                matches!(message, DriverMessage::Accept { .. } | DriverMessage::Decline { .. })
            }
            Self::ToAgent(_) => false,
            Self::ToDriver(message) => !matches!(message, ToDriver::Capacity(_)),
        }
    }
}

/// From a driver to an executor.
#[derive(Clone, Debug)]
pub enum Order {
    Run(Assignment),
    Kill(TaskId),
    RemoveOutput(OutputId),
    Release(Released),
    /// The scheduler believes that it holds nothing. It may be wrong about a cache, until the RDDs are dropped.
    ProveEmpty {
        cache_too: bool,
    },
    Exit,
}

/// What a driver learns of an executor.
#[derive(Clone, Debug)]
pub enum News {
    Starting,
    Ready { host: String, slots: usize },
    TaskEnded(TaskId, Report),
    Lost { caused_by_tasks: bool },
}

/// One direction of a connection, which keeps its messages in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    ToMaster(Peer),
    FromMaster(Peer),
    ToExecutor(ExecutorKey),
    FromExecutor(ExecutorKey),
}

pub struct Network {
    pub now: Duration,
    pub rng: SmallRng,
    /// Whether messages may stall or come twice.
    pub is_stormy: bool,
    pub tally: Tally,
    agenda: BTreeMap<(Duration, u64), Happening>,
    scheduled: u64,
    last_arrival: BTreeMap<Link, Duration>,
}

impl Network {
    pub fn new(rng: SmallRng) -> Self {
        let (tally, agenda, last_arrival) = Default::default();
        Self { now: Duration::ZERO, rng, is_stormy: true, tally, agenda, scheduled: 0, last_arrival }
    }

    pub fn note(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    /// Moves the clock on to the next happening.
    pub fn advance(&mut self) -> Option<Happening> {
        let ((time, _), happening) = self.agenda.pop_first()?;
        self.now = time;
        Some(happening)
    }

    pub fn at(&mut self, time: Duration, happening: Happening) {
        self.scheduled += 1;
        self.agenda.insert((time.max(self.now), self.scheduled), happening);
    }

    /// Schedules something for a random moment in the next `most_ms` milliseconds.
    pub fn within(&mut self, most_ms: u64, happening: Happening) {
        let time = self.random_time(most_ms);
        self.at(time, happening);
    }

    /// Sends a message. If it `may_repeat`, a copy may follow much later, when it is stale.
    pub fn send(&mut self, link: Link, may_repeat: bool, message: Happening) {
        let most_ms = if self.in_storm(0.02) { 3_000 } else { 5 };
        let arrival = self.arrival(link, most_ms);
        self.at(arrival, message.clone());
        if may_repeat && self.in_storm(0.05) {
            self.note("message repeated");
            let lag = self.random_time(2_000) - self.now;
            self.at(arrival + lag, message);
        }
    }

    /// Holds up whatever is sent on a link from now on, for up to `most_ms` milliseconds.
    pub fn stall(&mut self, link: Link, most_ms: u64) {
        self.arrival(link, most_ms);
    }

    /// True with this probability while the storm lasts, and never after it.
    pub fn in_storm(&mut self, probability: f64) -> bool {
        self.is_stormy && self.rng.random_bool(probability)
    }

    fn arrival(&mut self, link: Link, most_ms: u64) -> Duration {
        let arrival = self.random_time(most_ms);
        *self.last_arrival.entry(link).and_modify(|last| *last = arrival.max(*last)).or_insert(arrival)
    }

    fn random_time(&mut self, most_ms: u64) -> Duration {
        self.now + Duration::from_micros(self.rng.random_range(0..=most_ms * 1000))
    }
}

/// The next time that a state machine will be woken.
#[derive(Default)]
pub struct Timer(Option<Duration>);

impl Timer {
    pub fn set(&mut self, net: &mut Network, deadline: Option<Duration>, wake: Happening) {
        self.0 = self.0.filter(|&set| set > net.now);
        if let Some(deadline) = deadline.filter(|&deadline| self.0.is_none_or(|set| deadline < set)) {
            self.0 = Some(deadline);
            net.at(deadline, wake);
        }
    }
}
