//! What goes wrong while the storm lasts.

use firesteel_rdd_core::CacheChange;
use firesteel_scheduler_cluster::offers::{ExecutorKey, Resources};
use rand::{RngExt, seq::IteratorRandom};

use crate::{
    network::{Happening, Link, Peer},
    offers::{Agent, Connection, Master},
    program::HOSTS,
    world::World,
};

impl World {
    pub fn inject_fault(&mut self) {
        let up = self.executors.iter().filter(|(_, executor)| executor.is_up).map(|(&key, _)| key);
        let executor = up.choose(&mut self.net.rng);
        match (self.net.rng.random_range(0..100), executor) {
            (0..50, Some(key)) => self.damage_data(key),
            (50..60, Some(key)) => {
                let caused_by_tasks = self.net.rng.random();
                self.end_executor(key, caused_by_tasks, 500);
            }
            (60..66, Some(key)) => {
                self.net.stall(Link::ToExecutor(key), 3_000);
                self.net.stall(Link::FromExecutor(key), 3_000);
            }
            // Its heartbeats are late, so its driver gives up on it while it goes on working and reporting.
            (66..74, Some(key)) => {
                self.step_driver(key.driver.0 as usize, |driver, net| driver.lose(net, key.executor, false));
            }
            (74..80, _) => self.crash_agent(),
            (80..82, _) => self.add_agent(),
            (82..87, _) => {
                self.net.note("master restarted");
                self.peers().into_iter().for_each(|peer| self.disconnect(peer));
                self.master = Master::start(self.net.now);
            }
            (87..99, _) => {
                let peer = self.peers().into_iter().choose(&mut self.net.rng).expect("there is always an agent");
                self.disconnect(peer);
            }
            (99, _) if self.drivers.len() > 1 => self.crash_driver(0),
            _ => {}
        }
    }

    pub fn add_agent(&mut self) {
        let rng = &mut self.net.rng;
        self.agents.push(Agent {
            host: HOSTS[rng.random_range(0..HOSTS.len())].to_owned(),
            total: Resources { cpus: rng.random_range(1..=4), memory: rng.random_range(1..=4) << 30 },
            is_alive: true,
            is_flaky: rng.random_bool(0.1),
            connection: Connection::default(),
        });
        self.net.within(500, Happening::Connect(Peer::Agent(self.agents.len() - 1)));
    }

    /// Deletes map outputs, or evicts cached partitions. Nobody is told of the first, and the second is told late.
    fn damage_data(&mut self, key: ExecutorKey) {
        let (executor, rng) = (self.executors.get_mut(&key).expect("it is up"), &mut self.net.rng);
        if rng.random() {
            executor.outputs.retain(|_, _| rng.random_bool(0.6));
        } else {
            let evicted = executor.cache.extract_if(.., |_, _| rng.random());
            executor.unreported.extend(evicted.map(|((rdd, partition), _)| CacheChange { rdd, partition, size: None }));
        }
    }

    /// Ends an agent and its executors, and starts another in its place.
    fn crash_agent(&mut self) {
        let alive = (0..self.agents.len()).filter(|&index| self.agents[index].is_alive);
        let index = alive.choose(&mut self.net.rng).expect("there is always an agent");
        self.disconnect(Peer::Agent(index));
        self.agents[index].is_alive = false;
        for key in self.executors_of(index).map(|(key, _)| key).collect::<Vec<_>>() {
            self.end_executor(key, false, 3_000);
        }
        self.add_agent();
    }

    fn crash_driver(&mut self, index: usize) {
        self.disconnect(Peer::Driver(index));
        self.drivers[index].is_alive = false;
        for key in self.executors.keys().copied().filter(|key| key.driver.0 == index as u64).collect::<Vec<_>>() {
            self.end_executor(key, false, 0);
        }
    }

    fn peers(&self) -> Vec<Peer> {
        (0..self.agents.len()).map(Peer::Agent).chain((0..self.drivers.len()).map(Peer::Driver)).collect()
    }
}
