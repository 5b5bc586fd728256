//! One seed's cluster, from its start until nothing is left to happen.

use std::{collections::BTreeMap, time::Duration};

use firesteel_rdd_core::ExecutorId;
use firesteel_scheduler_cluster::offers::{DriverId, ExecutorKey, MasterEvent};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use crate::{
    Tally,
    driver::Driver,
    executor::Executor,
    network::{Happening, Network, Peer},
    offers::{Agent, Master},
};

pub const STORM_ENDS: Duration = Duration::from_secs(12);

/// Far more than any seed needs, so a run that gets here will never end.
const MOST_HAPPENINGS: usize = 200_000;

pub struct World {
    pub net: Network,
    pub master: Master,
    pub agents: Vec<Agent>,
    pub drivers: Vec<Driver>,
    /// The processes that are alive, whatever their drivers believe.
    pub executors: BTreeMap<ExecutorKey, Executor>,
    pub share_of_slow_tasks: f64,
    most_ms_between_faults: u64,
    is_traced: bool,
}

impl World {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let mut net = Network::new(SmallRng::seed_from_u64(seed));
        let drivers: Vec<_> = (0..net.rng.random_range(1..=2)).map(|index| Driver::new(index, &mut net)).collect();
        let own_process = |index| ExecutorKey { driver: DriverId(index as u64), executor: ExecutorId::DRIVER };
        let mut world = Self {
            master: Master::start(net.now),
            agents: Vec::new(),
            executors: (0..drivers.len()).map(|index| (own_process(index), Executor::default())).collect(),
            drivers,
            share_of_slow_tasks: net.rng.random_range(0.0..0.4),
            most_ms_between_faults: net.rng.random_range(100..1_500),
            net,
            is_traced,
        };
        (0..world.net.rng.random_range(1..=4)).for_each(|_| world.add_agent());
        for index in 0..world.drivers.len() {
            world.net.within(500, Happening::Connect(Peer::Driver(index)));
            world.net.within(500, Happening::ProgramActs(index));
        }
        world.net.within(1_000, Happening::Fault);
        world
    }

    pub fn run(mut self) -> Tally {
        for _ in 0..MOST_HAPPENINGS {
            let Some(happening) = self.net.advance() else { return self.check_the_end() };
            self.net.is_stormy = self.net.now < STORM_ENDS;
            if self.is_traced {
                println!("{:?} {happening:?}", self.net.now);
            }
            self.handle(happening);
        }
        panic!("the cluster is still busy after {:?}", self.net.now)
    }

    /// Gives a driver that is alive one input, and carries out what follows.
    pub fn step_driver(&mut self, index: usize, input: impl FnOnce(&mut Driver, &mut Network)) {
        let driver = &mut self.drivers[index];
        if driver.is_alive {
            input(driver, &mut self.net);
            driver.settle(&mut self.net, self.is_traced);
        }
    }

    fn handle(&mut self, happening: Happening) {
        match happening {
            Happening::Offers { peer, connection, message } => self.deliver(peer, connection, message),
            Happening::Connect(peer) => self.connect(peer),
            Happening::MasterNotices { peer, connection } => self.master_notices(peer, connection),
            Happening::MasterTimer => self.step_master(MasterEvent::Tick),
            Happening::ExecutorUp(key) => self.executor_is_up(key),
            Happening::ToExecutor(key, order) => self.obey(key, order),
            Happening::FromExecutor(key, news) => {
                self.step_driver(key.driver.0 as usize, |driver, net| driver.hear(net, key.executor, news));
            }
            Happening::TaskDone(key, task) => self.finish_task(key, task),
            Happening::DriverTimer(index) => self.step_driver(index, Driver::wake),
            Happening::ProgramActs(index) => self.step_driver(index, Driver::act),
            Happening::Fault if self.net.is_stormy => {
                self.inject_fault();
                self.net.within(self.most_ms_between_faults, Happening::Fault);
            }
            Happening::Fault => {}
        }
    }

    fn check_the_end(self) -> Tally {
        self.drivers.iter().filter(|driver| driver.is_alive).for_each(Driver::check_the_end);
        let left: Vec<_> = self.executors.keys().filter(|key| key.executor != ExecutorId::DRIVER).collect();
        assert!(left.is_empty(), "executors are left: {left:?}");
        let books = self.master.machine.snapshot();
        assert_eq!(books.agents.len(), self.agents.iter().filter(|agent| agent.is_alive).count(), "{books:?}");
        assert_eq!(books.drivers.len(), self.drivers.iter().filter(|driver| driver.is_alive).count(), "{books:?}");
        assert!(books.offers.is_empty() && books.agents.iter().all(|agent| agent.executors.is_empty()), "{books:?}");
        self.net.tally
    }
}
