//! Shares agents among drivers by dominant resource fairness.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use super::{
    messages::{
        AgentId, AgentMessage, Capacity, DriverId, DriverMessage, ExecutorKey, Launch, Offer, OfferId, Opaque, ToDriver,
    },
    resources::Resources,
    snapshot::{AgentSnapshot, DriverSnapshot, ExecutorSnapshot, MasterSnapshot, OfferSnapshot},
};

/// The shortest filter, which keeps a driver that declines everything from spinning the master.
const SHORTEST_FILTER: Duration = Duration::from_millis(100);
const LONGEST_FILTER: Duration = Duration::from_secs(24 * 60 * 60);

/// Something that happens to a master.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MasterEvent {
    /// An agent spoke.
    FromAgent(AgentId, AgentMessage),
    /// An agent's connection closed or fell silent.
    AgentLost(AgentId),
    /// A driver spoke.
    FromDriver(DriverId, DriverMessage),
    /// A driver's connection closed or fell silent.
    DriverLost(DriverId),
    /// Time has passed.
    Tick,
}

/// A message that a master wants sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MasterCommand {
    /// To an agent.
    ToAgent(AgentId, Launch),
    /// To a driver.
    ToDriver(DriverId, ToDriver),
}

/// Offers each agent's free resources to the driver that has the lowest dominant share.
#[derive(Debug)]
pub struct OfferMaster {
    offer_lifetime: Duration,
    next_offer: OfferId,
    total: Resources,
    agents: BTreeMap<AgentId, Agent>,
    drivers: BTreeMap<DriverId, Driver>,
    offers: BTreeMap<OfferId, Outstanding>,
    placements: BTreeMap<ExecutorKey, AgentId>,
    timers: BTreeSet<(Duration, Timer)>,
    /// Agents for which the answer to "who gets it?" may have changed. No other is looked at.
    unsettled: BTreeSet<AgentId>,
    commands: VecDeque<MasterCommand>,
}

#[derive(Debug)]
struct Agent {
    host: String,
    total: Resources,
    executors: BTreeMap<ExecutorKey, Resources>,
    /// An agent has one offer out at a time, so that its resources are not split among drivers that each need more.
    offer: Option<OfferId>,
    filters: BTreeMap<DriverId, Filter>,
    /// Drivers that have let this agent go by. They wait until every other has had its turn, whatever their shares.
    passed: BTreeSet<DriverId>,
}

impl Agent {
    fn used(&self) -> Resources {
        self.executors.values().copied().sum()
    }
}

#[derive(Debug)]
struct Driver {
    name: String,
    application: Opaque,
    used: Resources,
    offered: Resources,
    wants_offers: bool,
}

impl Driver {
    fn share(&self, total: Resources) -> f64 {
        (self.used + self.offered).dominant_share(total)
    }
}

#[derive(Clone, Copy, Debug)]
struct Outstanding {
    agent: AgentId,
    driver: DriverId,
    resources: Resources,
    expires: Duration,
}

#[derive(Clone, Copy, Debug)]
struct Filter {
    refused: Resources,
    expires: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Offer(OfferId),
    Filter(AgentId, DriverId),
}

impl OfferMaster {
    /// A master that knows nobody. `first_offer` must be far from that of any earlier run.
    pub fn new(offer_lifetime: Duration, first_offer: OfferId) -> Self {
        Self {
            offer_lifetime,
            next_offer: first_offer,
            total: Resources::default(),
            agents: BTreeMap::new(),
            drivers: BTreeMap::new(),
            offers: BTreeMap::new(),
            placements: BTreeMap::new(),
            timers: BTreeSet::new(),
            unsettled: BTreeSet::new(),
            commands: VecDeque::new(),
        }
    }

    /// Takes in an event, and makes whatever offers it allows.
    pub fn handle(&mut self, now: Duration, event: MasterEvent) {
        self.expire(now);
        match event {
            MasterEvent::FromAgent(id, AgentMessage::Register { host, total, executors }) => {
                self.add_agent(id, host, total, executors);
            }
            MasterEvent::FromAgent(id, AgentMessage::ExecutorEnded { key, reason }) => {
                if self.placements.get(&key) == Some(&id) {
                    self.remove_executor(key);
                    self.tell(key.driver, ToDriver::ExecutorEnded { executor: key.executor, reason });
                }
            }
            MasterEvent::AgentLost(id) => {
                if self.remove_agent(id) {
                    self.announce_capacity();
                }
            }
            MasterEvent::FromDriver(id, message) => self.handle_driver(now, id, message),
            MasterEvent::DriverLost(id) => self.remove_driver(id),
            MasterEvent::Tick => {}
        }
        while let Some(agent) = self.unsettled.pop_first() {
            self.offer(now, agent);
        }
    }

    /// The next message to send.
    pub fn poll_command(&mut self) -> Option<MasterCommand> {
        self.commands.pop_front()
    }

    /// When the next [`MasterEvent::Tick`] is due.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.timers.first().map(|(deadline, _)| *deadline)
    }

    /// The agents, drivers, offers and shares.
    pub fn snapshot(&self) -> MasterSnapshot {
        let agents = self.agents.iter().map(|(&id, agent)| AgentSnapshot {
            id,
            host: agent.host.clone(),
            total: agent.total,
            used: agent.used(),
            executors: (agent.executors.iter())
                .map(|(key, &resources)| ExecutorSnapshot { driver: key.driver, id: key.executor, resources })
                .collect(),
        });
        let drivers = self.drivers.iter().map(|(&id, driver)| DriverSnapshot {
            id,
            name: driver.name.clone(),
            used: driver.used,
            offered: driver.offered,
            dominant_share: driver.share(self.total),
            wants_offers: driver.wants_offers,
        });
        let offers = (self.offers.iter()).map(|(&id, &Outstanding { agent, driver, resources, .. })| OfferSnapshot {
            id,
            agent,
            driver,
            resources,
        });
        MasterSnapshot {
            total: self.total,
            agents: agents.collect(),
            drivers: drivers.collect(),
            offers: offers.collect(),
        }
    }

    fn handle_driver(&mut self, now: Duration, id: DriverId, message: DriverMessage) {
        match message {
            DriverMessage::Register { name, application } => self.add_driver(id, name, application),
            DriverMessage::Accept { offer, executor, resources } => {
                self.accept(offer, ExecutorKey { driver: id, executor }, resources);
            }
            DriverMessage::Decline { offer, refuse_for } => {
                if self.offers.get(&offer).is_some_and(|offer| offer.driver == id) {
                    self.decline(now, offer, refuse_for);
                }
            }
            DriverMessage::Revive | DriverMessage::Suppress => {
                let Some(driver) = self.drivers.get_mut(&id) else { return };
                driver.wants_offers = message == DriverMessage::Revive;
                if driver.wants_offers {
                    self.clear_filters(id);
                }
            }
        }
    }

    fn add_agent(&mut self, id: AgentId, host: String, total: Resources, executors: Vec<(ExecutorKey, Resources)>) {
        self.remove_agent(id);
        let (filters, passed) = Default::default();
        self.agents.insert(id, Agent { host, total, executors: BTreeMap::new(), offer: None, filters, passed });
        self.total += total;
        for (key, resources) in executors {
            self.add_executor(id, key, resources);
        }
        self.unsettled.insert(id);
        self.announce_capacity();
    }

    fn remove_agent(&mut self, id: AgentId) -> bool {
        let Some(agent) = self.agents.get(&id) else { return false };
        let executors: Vec<_> = agent.executors.keys().copied().collect();
        if let Some(offer) = agent.offer {
            let driver = self.withdraw(offer).driver;
            self.tell(driver, ToDriver::Rescind(offer));
        }
        executors.into_iter().for_each(|key| self.remove_executor(key));
        let agent = self.agents.remove(&id).expect("it was there a moment ago");
        for (driver, filter) in agent.filters {
            self.timers.remove(&(filter.expires, Timer::Filter(id, driver)));
        }
        self.total -= agent.total;
        true
    }

    fn add_driver(&mut self, id: DriverId, name: String, application: Opaque) {
        let placements = self.placements.iter().filter(|(key, _)| key.driver == id);
        let used = placements.map(|(key, agent)| self.agents[agent].executors[key]).sum();
        let offered = Resources::default();
        self.drivers.entry(id).or_insert(Driver { name, application, used, offered, wants_offers: false });
        self.tell(id, ToDriver::Capacity(self.capacity()));
    }

    /// The driver's executors stay on the books until their agents see them end.
    fn remove_driver(&mut self, id: DriverId) {
        let offers: Vec<_> = self.offers.iter().filter(|(_, offer)| offer.driver == id).map(|(&id, _)| id).collect();
        for offer in offers {
            self.withdraw(offer);
        }
        self.clear_filters(id);
        for agent in self.agents.values_mut() {
            agent.passed.remove(&id);
        }
        self.drivers.remove(&id);
    }

    fn add_executor(&mut self, agent: AgentId, key: ExecutorKey, resources: Resources) {
        self.remove_executor(key);
        self.placements.insert(key, agent);
        self.agent(agent).executors.insert(key, resources);
        if let Some(driver) = self.drivers.get_mut(&key.driver) {
            driver.used += resources;
        }
    }

    fn remove_executor(&mut self, key: ExecutorKey) {
        let Some(agent) = self.placements.remove(&key) else { return };
        let resources = self.agent(agent).executors.remove(&key).expect("a placed executor is on its agent");
        if let Some(driver) = self.drivers.get_mut(&key.driver) {
            driver.used -= resources;
        }
        self.unsettled.insert(agent);
    }

    fn accept(&mut self, id: OfferId, key: ExecutorKey, resources: Resources) {
        let is_theirs = self.offers.get(&id).is_some_and(|offer| offer.driver == key.driver);
        let offer = is_theirs.then(|| self.withdraw(id));
        if self.placements.contains_key(&key) {
            return;
        }
        let Some(offer) = offer.filter(|offer| resources.is_usable() && offer.resources.covers(resources)) else {
            return self.tell(key.driver, ToDriver::LaunchDropped(key.executor));
        };
        self.add_executor(offer.agent, key, resources);
        self.agent(offer.agent).passed.clear();
        let application = self.drivers[&key.driver].application.clone();
        self.commands.push_back(MasterCommand::ToAgent(offer.agent, Launch { key, resources, application }));
    }

    fn decline(&mut self, now: Duration, id: OfferId, refuse_for: Duration) {
        let Outstanding { agent, driver, resources, .. } = self.withdraw(id);
        let expires = now + refuse_for.clamp(SHORTEST_FILTER, LONGEST_FILTER);
        self.agent(agent).passed.insert(driver);
        if let Some(old) = self.agent(agent).filters.insert(driver, Filter { refused: resources, expires }) {
            self.timers.remove(&(old.expires, Timer::Filter(agent, driver)));
        }
        self.timers.insert((expires, Timer::Filter(agent, driver)));
    }

    fn withdraw(&mut self, id: OfferId) -> Outstanding {
        let offer = self.offers.remove(&id).expect("only an outstanding offer is withdrawn");
        self.timers.remove(&(offer.expires, Timer::Offer(id)));
        self.agent(offer.agent).offer = None;
        self.drivers.get_mut(&offer.driver).expect("offers go with their driver").offered -= offer.resources;
        self.unsettled.insert(offer.agent);
        offer
    }

    fn clear_filters(&mut self, driver: DriverId) {
        for (&id, agent) in &mut self.agents {
            if let Some(filter) = agent.filters.remove(&driver) {
                self.timers.remove(&(filter.expires, Timer::Filter(id, driver)));
            }
            self.unsettled.insert(id);
        }
    }

    fn expire(&mut self, now: Duration) {
        while let Some(&(deadline, timer)) = self.timers.first().filter(|(deadline, _)| *deadline <= now) {
            self.timers.remove(&(deadline, timer));
            match timer {
                Timer::Offer(offer) => {
                    self.tell(self.offers[&offer].driver, ToDriver::Rescind(offer));
                    self.decline(now, offer, self.offer_lifetime);
                }
                Timer::Filter(agent, driver) => {
                    self.agent(agent).filters.remove(&driver);
                    self.unsettled.insert(agent);
                }
            }
        }
    }

    fn offer(&mut self, now: Duration, agent_id: AgentId) {
        let Some(agent) = self.agents.get_mut(&agent_id).filter(|agent| agent.offer.is_none()) else { return };
        let resources = agent.total - agent.used();
        if !resources.is_usable() {
            return;
        }
        let is_filtered = |id| agent.filters.get(id).is_some_and(|filter| filter.refused.covers(resources));
        let willing = self.drivers.iter_mut().filter(|(id, driver)| driver.wants_offers && !is_filtered(id));
        let ranked = willing.map(|(&id, driver)| (agent.passed.contains(&id), driver.share(self.total), id, driver));
        let Some((has_passed, _, driver_id, driver)) = ranked.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
        else {
            return;
        };
        if has_passed {
            agent.passed.clear();
        }
        let id = self.next_offer;
        self.next_offer = OfferId(id.0.wrapping_add(1));
        let expires = now + self.offer_lifetime;
        agent.offer = Some(id);
        driver.offered += resources;
        self.offers.insert(id, Outstanding { agent: agent_id, driver: driver_id, resources, expires });
        self.timers.insert((expires, Timer::Offer(id)));
        let offer = Offer { id, agent: agent_id, host: agent.host.clone(), resources };
        self.tell(driver_id, ToDriver::Offer(offer));
    }

    fn capacity(&self) -> Capacity {
        Capacity { agents: self.agents.len(), total: self.total }
    }

    fn announce_capacity(&mut self) {
        let capacity = self.capacity();
        self.commands.extend(self.drivers.keys().map(|&id| MasterCommand::ToDriver(id, ToDriver::Capacity(capacity))));
    }

    fn tell(&mut self, driver: DriverId, message: ToDriver) {
        if self.drivers.contains_key(&driver) {
            self.commands.push_back(MasterCommand::ToDriver(driver, message));
        }
    }

    fn agent(&mut self, id: AgentId) -> &mut Agent {
        self.agents.get_mut(&id).expect("offers, filters and executors go with their agent")
    }
}
