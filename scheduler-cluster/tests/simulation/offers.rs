//! The real master, with models of its agents and of their connections to it.

use std::{collections::BTreeMap, time::Duration};

use firesteel_scheduler_cluster::offers::{
    AgentId, AgentMessage, BidderEvent, DriverId, ExecutorKey, Launch, MasterCommand, MasterEvent, OfferId,
    OfferMaster, Resources,
};

use crate::{
    executor::Executor,
    network::{Happening, Link, Network, News, OfferMessage, Peer, Timer},
    world::World,
};

/// Shorter than the longest stall, so that offers do expire.
const OFFER_LIFETIME: Duration = Duration::from_secs(2);

pub struct Master {
    pub machine: OfferMaster,
    /// The connection of each peer that it believes to be there.
    connections: BTreeMap<Peer, u32>,
    timer: Timer,
}

impl Master {
    pub fn start(now: Duration) -> Self {
        let machine = OfferMaster::new(OFFER_LIFETIME, OfferId(now.as_micros() as u64 * 1_000_000));
        Self { machine, connections: BTreeMap::new(), timer: Timer::default() }
    }
}

pub struct Agent {
    pub host: String,
    pub total: Resources,
    pub is_alive: bool,
    /// Whether most tasks fail on it while the storm lasts.
    pub is_flaky: bool,
    pub connection: Connection,
}

/// A peer's end of its connection to the master.
#[derive(Default)]
pub struct Connection {
    number: u32,
    is_open: bool,
}

impl Connection {
    pub fn send(&self, net: &mut Network, peer: Peer, message: OfferMessage) {
        if self.is_open {
            let happening = Happening::Offers { peer, connection: self.number, message: message.clone() };
            net.send(Link::ToMaster(peer), message.may_repeat(), happening);
        }
    }
}

impl World {
    pub fn connect(&mut self, peer: Peer) {
        let Some(connection) = self.connection(peer).filter(|connection| !connection.is_open) else { return };
        *connection = Connection { number: connection.number + 1, is_open: true };
        let number = connection.number;
        self.step_master(lost(peer));
        self.master.connections.insert(peer, number);
        match peer {
            Peer::Driver(index) => self.step_driver(index, |driver, net| driver.bid(net, BidderEvent::Connected)),
            Peer::Agent(index) => {
                let Agent { host, total, .. } = &self.agents[index];
                let executors = self.executors_of(index).map(|(key, executor)| (key, executor.resources)).collect();
                self.tell_master(index, AgentMessage::Register { host: host.clone(), total: *total, executors });
            }
        }
    }

    /// Closes a peer's end at once. The master notices later, perhaps after the peer is back.
    pub fn disconnect(&mut self, peer: Peer) {
        let Some(connection) = self.connection(peer).filter(|connection| connection.is_open) else { return };
        connection.is_open = false;
        let connection = connection.number;
        self.net.within(3_000, Happening::MasterNotices { peer, connection });
        self.net.within(2_000, Happening::Connect(peer));
        if let Peer::Driver(index) = peer {
            self.step_driver(index, |driver, net| driver.bid(net, BidderEvent::Disconnected));
        }
    }

    pub fn master_notices(&mut self, peer: Peer, connection: u32) {
        if self.master.connections.get(&peer) == Some(&connection) {
            self.master.connections.remove(&peer);
            self.step_master(lost(peer));
        }
    }

    pub fn deliver(&mut self, peer: Peer, connection: u32, message: OfferMessage) {
        let master_hears = self.master.connections.get(&peer) == Some(&connection);
        let peer_hears = self.connection(peer).is_some_and(|own| own.is_open && own.number == connection);
        let (Peer::Agent(index) | Peer::Driver(index)) = peer;
        match message {
            OfferMessage::FromAgent(message) if master_hears => {
                self.step_master(MasterEvent::FromAgent(AgentId(index as u64), message));
            }
            OfferMessage::FromDriver(message) if master_hears => {
                self.step_master(MasterEvent::FromDriver(DriverId(index as u64), message));
            }
            OfferMessage::ToAgent(launch) if peer_hears => self.launch(index, launch),
            OfferMessage::ToDriver(message) if peer_hears => {
                self.step_driver(index, |driver, net| driver.bid(net, BidderEvent::FromMaster(message)));
            }
            _ => {}
        }
    }

    pub fn step_master(&mut self, event: MasterEvent) {
        let Master { machine, connections, timer } = &mut self.master;
        machine.handle(self.net.now, event);
        while let Some(command) = machine.poll_command() {
            let (peer, message) = match command {
                MasterCommand::ToAgent(id, launch) => (Peer::Agent(id.0 as usize), OfferMessage::ToAgent(launch)),
                MasterCommand::ToDriver(id, message) => (Peer::Driver(id.0 as usize), OfferMessage::ToDriver(message)),
            };
            if let Some(&connection) = connections.get(&peer) {
                let may_repeat = message.may_repeat();
                self.net.send(Link::FromMaster(peer), may_repeat, Happening::Offers { peer, connection, message });
            }
        }
        timer.set(&mut self.net, machine.next_deadline(), Happening::MasterTimer);

        let books = machine.snapshot();
        for agent in &books.agents {
            let offered = books.offers.iter().filter(|offer| offer.agent == agent.id).map(|offer| offer.resources);
            assert!(agent.total.covers(agent.used + offered.sum()), "the master promises too much: {books:?}");
        }
        for driver in &books.drivers {
            let executors = books.agents.iter().flat_map(|agent| &agent.executors).filter(|it| it.driver == driver.id);
            assert_eq!(driver.used, executors.map(|executor| executor.resources).sum(), "{books:?}");
        }
    }

    fn launch(&mut self, agent: usize, Launch { key, resources, .. }: Launch) {
        let mut executor = Executor::default();
        (executor.agent, executor.resources) = (Some(agent), resources);
        assert!(self.executors.insert(key, executor).is_none(), "{key:?} is launched twice");
        let used = self.executors_of(agent).map(|(_, executor)| executor.resources).sum();
        assert!(self.agents[agent].total.covers(used), "agent {agent} is given {used}");
        self.tell_driver(key, News::Starting);
        self.net.within(200, Happening::ExecutorUp(key));
    }

    pub fn executor_is_up(&mut self, key: ExecutorKey) {
        let Some(executor @ &mut Executor { agent: Some(agent), .. }) = self.executors.get_mut(&key) else { return };
        executor.is_up = true;
        let news = News::Ready { host: self.agents[agent].host.clone(), slots: executor.resources.cpus as usize };
        if self.drivers[key.driver.0 as usize].is_alive {
            self.tell_driver(key, news);
        } else {
            self.end_executor(key, false, 0);
        }
    }

    /// Ends an executor's process. Its driver finds out up to `unnoticed_ms` milliseconds later.
    pub fn end_executor(&mut self, key: ExecutorKey, caused_by_tasks: bool, unnoticed_ms: u64) {
        let Some(Executor { agent: Some(agent), .. }) = self.executors.remove(&key) else { return };
        self.tell_master(agent, AgentMessage::ExecutorEnded { key, reason: "it ended".to_owned() });
        self.net.stall(Link::FromExecutor(key), unnoticed_ms);
        self.tell_driver(key, News::Lost { caused_by_tasks });
    }

    pub fn executors_of(&self, agent: usize) -> impl Iterator<Item = (ExecutorKey, &Executor)> {
        self.executors.iter().filter(move |(_, executor)| executor.agent == Some(agent)).map(|(&key, it)| (key, it))
    }

    fn tell_master(&mut self, agent: usize, message: AgentMessage) {
        self.agents[agent].connection.send(&mut self.net, Peer::Agent(agent), OfferMessage::FromAgent(message));
    }

    /// The connection of a peer that is alive.
    fn connection(&mut self, peer: Peer) -> Option<&mut Connection> {
        match peer {
            Peer::Agent(index) => self.agents.get_mut(index).filter(|it| it.is_alive).map(|it| &mut it.connection),
            Peer::Driver(index) => self.drivers.get_mut(index).filter(|it| it.is_alive).map(|it| &mut it.connection),
        }
    }
}

fn lost(peer: Peer) -> MasterEvent {
    match peer {
        Peer::Agent(index) => MasterEvent::AgentLost(AgentId(index as u64)),
        Peer::Driver(index) => MasterEvent::DriverLost(DriverId(index as u64)),
    }
}
