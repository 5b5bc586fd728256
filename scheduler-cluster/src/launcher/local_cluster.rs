//! A whole standalone cluster on one machine, with no set-up.

use async_trait::async_trait;
use firesteel_rdd_core::{Result, Settings};
use tokio::{sync::watch, task::JoinSet};

use super::standalone::Standalone;
use crate::{
    agent::Agent,
    application::Application,
    driver::{DriverLink, Launcher, Site},
    master::MasterServer,
    offers::Resources,
    secret,
};

/// Runs a master and agents inside the driver, on loopback. Their executors are real processes.
pub struct LocalCluster {
    executors: usize,
    cores: usize,
    settings: Settings,
    parts: Option<Parts>,
}

struct Parts {
    master: JoinSet<!>,
    agent: Agent,
    bidder: Box<Standalone>,
}

impl LocalCluster {
    /// A cluster of this many executors, each of which runs `cores` tasks at once.
    pub fn new(executors: usize, cores: usize, settings: &Settings) -> Self {
        let mut settings = settings.clone();
        (settings.cluster.max_cores, settings.cluster.executor_cores) = (None, None);
        Self { executors, cores, settings, parts: None }
    }
}

#[async_trait]
impl Launcher for LocalCluster {
    async fn connect(&mut self) -> Result<Site> {
        let (settings, secret) = (&self.settings, secret::generate());
        let server = MasterServer::bind("127.0.0.1:0", &secret, settings.cluster.heartbeat_timeout).await?;
        let address = server.address().to_string();
        let mut master = JoinSet::new();
        master.spawn(server.run());

        let mut bidder = Box::new(Standalone::new(address.clone(), &secret, settings));
        let mut agent = Agent::new(address, secret, settings)?;
        // The default budget is the machine's, so the executors share it.
        let memory = settings.memory.unwrap_or(agent.resources.memory / self.executors as u64);
        agent.resources = Resources { cpus: self.cores as u32, memory };

        let site = Site { own_executors: Some(self.executors), ..bidder.connect().await? };
        self.parts = Some(Parts { master, agent, bidder });
        Ok(site)
    }

    async fn run(self: Box<Self>, application: Application, driver: DriverLink) {
        let Parts { master: _master, agent, bidder } = self.parts.expect("a launcher connects before it runs");
        let (stop, stopped) = watch::channel(());
        let mut agents = JoinSet::new();
        for _ in 0..self.executors {
            let mut stopped = stopped.clone();
            agents.spawn(agent.clone().run(async move { _ = stopped.changed().await }));
        }
        bidder.run(application, driver).await;
        drop(stop);
        agents.join_all().await;
    }
}
