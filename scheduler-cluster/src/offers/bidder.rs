//! The driver's side of the offer protocol: which offers to take, and when to ask for more.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use firesteel_rdd_core::ExecutorId;

use super::{
    messages::{AgentId, Capacity, DriverMessage, Offer, OfferId, Opaque, ToDriver},
    resources::Resources,
};
use crate::news::News;

/// How long an offer that is of no use is refused. A larger one gets through the filter, and reviving lifts it.
const REFUSAL: Duration = Duration::from_secs(60);
/// An agent on which this many executors in a row never came up is shunned.
const LAUNCH_ATTEMPTS: u32 = 3;
const SHUNNED_FOR: Duration = Duration::from_secs(5 * 60);

/// How much of a cluster a driver takes, and in what pieces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Appetite {
    /// The most CPUs in all. By default, as many as are offered.
    pub max_cpus: Option<u32>,
    /// The CPUs of each executor. By default, all that its offer has.
    pub executor_cpus: Option<u32>,
    /// The memory of each executor. By default, the same fraction of its offer as of the CPUs.
    pub executor_memory: Option<u64>,
}

/// Something that happens to a bidder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BidderEvent {
    /// A connection to the master is open, for the first time or again.
    Connected,
    /// That connection closed or fell silent.
    Disconnected,
    /// The master spoke.
    FromMaster(ToDriver),
    /// The driver spoke.
    FromDriver(News),
    /// Time has passed.
    Tick,
}

/// Something that a bidder wants done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BidderCommand {
    /// Send this to the master.
    ToMaster(DriverMessage),
    /// Stop an executor that turned up after it had been given up for lost.
    Dismiss(ExecutorId),
    /// This is why there are fewer executors than wanted, should anyone ask.
    Hindered(String),
    /// An executor that was wanted did not come. The user should hear of it, even if others did.
    Warn(String),
    /// No agent can start an executor, so waiting for one is pointless.
    Hopeless(String),
    /// That may no longer be so: the cluster has changed, or an agent is due another try.
    Hopeful,
}

/// Accepts offers until the driver has its fill, and replaces the executors that it loses.
#[derive(Debug)]
pub struct Bidder {
    registration: DriverMessage,
    appetite: Appetite,
    launch_timeout: Duration,
    is_connected: bool,
    has_demand: bool,
    is_revived: bool,
    capacity: Capacity,
    hopeless_until: Option<Duration>,
    last_executor: ExecutorId,
    executors: BTreeMap<ExecutorId, Executor>,
    cpus: u32,
    accepted: BTreeSet<OfferId>,
    /// Launches that no agent has confirmed. Ids rise with time, so the first has the earliest deadline.
    unconfirmed: BTreeMap<ExecutorId, Duration>,
    failures: BTreeMap<AgentId, Failures>,
    commands: VecDeque<BidderCommand>,
}

#[derive(Debug)]
struct Executor {
    offer: Offer,
    cpus: u32,
    is_ready: bool,
}

#[derive(Debug)]
struct Failures {
    in_a_row: u32,
    latest: Duration,
}

impl Failures {
    fn shunned_for(&self, now: Duration) -> Option<Duration> {
        let left = (self.latest + SHUNNED_FOR).saturating_sub(now);
        (self.in_a_row >= LAUNCH_ATTEMPTS && !left.is_zero()).then_some(left)
    }
}

impl Bidder {
    /// A bidder that is not yet connected. A launch that no agent confirms within `launch_timeout` is given up.
    pub fn new(name: String, application: Opaque, appetite: Appetite, launch_timeout: Duration) -> Self {
        Self {
            registration: DriverMessage::Register { name, application },
            appetite,
            launch_timeout,
            is_connected: false,
            has_demand: false,
            is_revived: false,
            capacity: Capacity::default(),
            hopeless_until: None,
            last_executor: ExecutorId::DRIVER,
            executors: BTreeMap::new(),
            cpus: 0,
            accepted: BTreeSet::new(),
            unconfirmed: BTreeMap::new(),
            failures: BTreeMap::new(),
            commands: VecDeque::new(),
        }
    }

    /// Takes in an event.
    pub fn handle(&mut self, now: Duration, event: BidderEvent) {
        while let Some((&late, _)) = self.unconfirmed.first_key_value().filter(|(_, deadline)| **deadline <= now) {
            let host = self.forget(late).expect("an unconfirmed launch has an executor").offer.host;
            let reason = format!("{host} took an order for an executor, but never reached this driver");
            self.warn(&reason);
            self.hindered(reason);
        }
        if self.hopeless_until.is_some_and(|until| until <= now) {
            self.hope_again();
        }
        match event {
            BidderEvent::Connected => {
                (self.is_connected, self.is_revived) = (true, false);
                self.send(self.registration.clone());
            }
            BidderEvent::Disconnected => {
                self.is_connected = false;
                while let Some((&executor, _)) = self.unconfirmed.first_key_value() {
                    self.forget(executor);
                }
            }
            BidderEvent::FromMaster(message) => self.handle_master(now, message),
            BidderEvent::FromDriver(news) => self.handle_driver(now, news),
            BidderEvent::Tick => {}
        }
        let wants_offers = self.room() >= self.appetite.executor_cpus.unwrap_or(1);
        if self.is_connected && wants_offers != self.is_revived {
            self.is_revived = wants_offers;
            self.send(if wants_offers { DriverMessage::Revive } else { DriverMessage::Suppress });
        }
    }

    /// The next thing to do.
    pub fn poll_command(&mut self) -> Option<BidderCommand> {
        self.commands.pop_front()
    }

    /// When the next [`BidderEvent::Tick`] is due.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.unconfirmed.values().next().copied().into_iter().chain(self.hopeless_until).min()
    }

    /// The CPUs of the executors that are running or on their way.
    pub fn cpus(&self) -> u32 {
        self.cpus
    }

    fn handle_driver(&mut self, now: Duration, news: News) {
        match news {
            News::Demand(has_demand) => self.has_demand = has_demand,
            News::ExecutorStarting(id) | News::ExecutorReady(id) if !self.executors.contains_key(&id) => {
                self.commands.push_back(BidderCommand::Dismiss(id));
            }
            News::ExecutorStarting(id) => _ = self.unconfirmed.remove(&id),
            News::ExecutorReady(id) => {
                self.unconfirmed.remove(&id);
                let executor = self.executors.get_mut(&id).expect("an unknown executor is dismissed");
                executor.is_ready = true;
                self.failures.remove(&executor.offer.agent);
            }
            News::ExecutorGone { executor, reason } => self.executor_gone(now, executor, &reason),
        }
    }

    fn handle_master(&mut self, now: Duration, message: ToDriver) {
        match message {
            ToDriver::Capacity(capacity) => {
                if std::mem::replace(&mut self.capacity, capacity) != capacity {
                    self.hope_again();
                }
                self.hindered(match capacity.agents {
                    0 => "the master has no agents".to_owned(),
                    _ => format!("the cluster has {}, and none of it has come free", capacity.total),
                });
            }
            ToDriver::Offer(offer) => self.consider(now, offer),
            // Each offer is answered as it comes, and an answer that was too late brings `LaunchDropped`.
            ToDriver::Rescind(_) => {}
            // Once an agent has confirmed a launch, the driver hears of its end first-hand.
            ToDriver::LaunchDropped(executor) | ToDriver::ExecutorEnded { executor, .. }
                if !self.unconfirmed.contains_key(&executor) => {}
            ToDriver::LaunchDropped(executor) => _ = self.forget(executor),
            ToDriver::ExecutorEnded { executor, reason } => self.executor_gone(now, executor, &reason),
        }
    }

    fn consider(&mut self, now: Duration, offer: Offer) {
        if !self.is_connected || self.accepted.contains(&offer.id) {
            return;
        }
        if let Some(refuse_for) = self.failures.get(&offer.agent).and_then(|failures| failures.shunned_for(now)) {
            return self.send(DriverMessage::Decline { offer: offer.id, refuse_for });
        }
        let offered = offer.resources;
        let cpus = self.appetite.executor_cpus.unwrap_or(offered.cpus.min(self.room()));
        let proportional = u128::from(offered.memory) * u128::from(cpus) / u128::from(offered.cpus.max(1));
        let resources = Resources { cpus, memory: self.appetite.executor_memory.unwrap_or(proportional as u64) };
        let is_wanted = (1..=self.room()).contains(&cpus);
        if !(is_wanted && resources.is_usable() && offered.covers(resources)) {
            if is_wanted {
                self.hindered(format!("an executor needs {resources}, but {} offers {offered}", offer.host));
            }
            return self.send(DriverMessage::Decline { offer: offer.id, refuse_for: REFUSAL });
        }
        let executor = ExecutorId(self.last_executor.0 + 1);
        self.last_executor = executor;
        self.send(DriverMessage::Accept { offer: offer.id, executor, resources });
        self.cpus += cpus;
        self.accepted.insert(offer.id);
        self.unconfirmed.insert(executor, now + self.launch_timeout);
        self.executors.insert(executor, Executor { offer, cpus, is_ready: false });
    }

    fn executor_gone(&mut self, now: Duration, id: ExecutorId, reason: &str) {
        let Some(Executor { offer, is_ready: false, .. }) = self.forget(id) else { return };
        let failures = self.failures.entry(offer.agent).or_insert(Failures { in_a_row: 0, latest: now });
        *failures = Failures { in_a_row: failures.in_a_row + 1, latest: now };
        let shunned: Vec<_> = self.failures.values().filter_map(|failures| failures.shunned_for(now)).collect();
        let reason = format!("an executor could not start on {}: {reason}", offer.host);
        self.warn(&reason);
        if self.executors.is_empty() && shunned.len() >= self.capacity.agents.max(1) {
            self.hopeless_until = shunned.into_iter().min().map(|left| now + left);
            self.commands.push_back(BidderCommand::Hopeless(reason));
        } else {
            self.hindered(reason);
        }
    }

    fn forget(&mut self, id: ExecutorId) -> Option<Executor> {
        let executor = self.executors.remove(&id)?;
        self.cpus -= executor.cpus;
        self.accepted.remove(&executor.offer.id);
        self.unconfirmed.remove(&id);
        Some(executor)
    }

    /// How many more CPUs the driver would take.
    fn room(&self) -> u32 {
        if self.has_demand { self.appetite.max_cpus.unwrap_or(u32::MAX) - self.cpus } else { 0 }
    }

    fn hope_again(&mut self) {
        self.commands.extend(self.hopeless_until.take().map(|_| BidderCommand::Hopeful));
    }

    /// A driver with no demand sends away the executors that are still starting, which is no failure.
    fn warn(&mut self, reason: &str) {
        self.commands.extend(self.has_demand.then(|| BidderCommand::Warn(reason.to_owned())));
    }

    fn hindered(&mut self, reason: String) {
        self.commands.push_back(BidderCommand::Hindered(reason));
    }

    fn send(&mut self, message: DriverMessage) {
        self.commands.push_back(BidderCommand::ToMaster(message));
    }
}
