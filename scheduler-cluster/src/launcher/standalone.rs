//! Getting executors from a master's offers: a [`Bidder`] with a socket and a clock.

use std::io;

use async_trait::async_trait;
use firesteel_dag_scheduler::ExecutorLoss;
use firesteel_rdd_core::{Error, Result, Secret, Settings};
use firesteel_shuffle::codec;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::{
    application::Application,
    clock::Clock,
    driver::{DriverLink, Launcher, Site},
    net::{Backoff, Connection, Sender, Transport},
    offers::{Appetite, Bidder, BidderCommand, BidderEvent, DriverId, DriverMessage, Opaque, ToDriver},
    protocol::MasterHello,
};

/// Takes executors from the master of a standalone cluster, and finds that master again if it restarts.
pub struct Standalone {
    master: MasterAddress,
    appetite: Appetite,
    first_connection: Option<Connection>,
}

struct MasterAddress {
    address: String,
    transport: Transport,
    driver: DriverId,
}

enum FromMaster {
    Connected(Sender<DriverMessage>),
    Message(ToDriver),
    Unreachable(String),
}

impl Standalone {
    /// A launcher for the master at `HOST:PORT`, which takes as much as the settings allow.
    pub fn new(address: String, secret: &Secret, settings: &Settings) -> Self {
        let cluster = &settings.cluster;
        let transport = Transport::for_offers(secret, cluster.heartbeat_timeout);
        let max_cpus = cluster.max_cores.map(Into::into);
        let executor_cpus = cluster.executor_cores.map(|cpus| cpus.get().min(max_cpus.unwrap_or(u32::MAX)));
        Self {
            master: MasterAddress { address, transport, driver: DriverId(crate::offers::random_id()) },
            appetite: Appetite { max_cpus, executor_cpus, executor_memory: settings.memory },
            first_connection: None,
        }
    }
}

#[async_trait]
impl Launcher for Standalone {
    async fn connect(&mut self) -> Result<Site> {
        let connection = self.master.connect().await.map_err(|error| Error::Io(self.master.describe(&error)))?;
        let interface = connection.local_address().ip();
        self.first_connection = Some(connection);
        Ok(Site { interface, own_executors: None })
    }

    async fn run(self: Box<Self>, application: Application, mut driver: DriverLink) {
        let described = Opaque(codec::encode(&application).expect("it holds only plain data"));
        let mut bidder = Bidder::new(application.name, described, self.appetite, application.heartbeat_timeout);
        let (events, mut from_master) = unbounded_channel();
        let link = self.master.stay_connected(self.first_connection, events);
        tokio::pin!(link);
        let (clock, mut master, mut outage) = (Clock::start(), None, None);
        loop {
            let event = tokio::select! {
                biased;
                news = driver.news() => match news {
                    Some(news) => BidderEvent::FromDriver(news),
                    None => return,
                },
                Some(event) = from_master.recv() => match event {
                    FromMaster::Connected(sender) => {
                        (master, outage) = (Some(sender), None);
                        BidderEvent::Connected
                    }
                    FromMaster::Message(message) => {
                        if let ToDriver::Capacity(capacity) = message {
                            let cpus = capacity.total.cpus.min(self.appetite.max_cpus.unwrap_or(u32::MAX));
                            driver.set_capacity(cpus as usize);
                        }
                        BidderEvent::FromMaster(message)
                    }
                    FromMaster::Unreachable(reason) => {
                        outage = Some(reason);
                        BidderEvent::Disconnected
                    }
                },
                () = clock.until(bidder.next_deadline()) => BidderEvent::Tick,
                never = &mut link => match never {},
            };
            bidder.handle(clock.now(), event);
            while let Some(command) = bidder.poll_command() {
                carry_out(command, master.as_ref(), &driver);
            }
            if let Some(reason) = &outage {
                driver.explain_wait(reason);
            }
        }
    }
}

fn carry_out(command: BidderCommand, master: Option<&Sender<DriverMessage>>, driver: &DriverLink) {
    match command {
        BidderCommand::ToMaster(message) => master.expect("a bidder is silent until it connects").send(&message),
        BidderCommand::Dismiss(executor) => {
            let reason = "it came after its driver had given up on it".to_owned();
            driver.executor_lost(executor, ExecutorLoss { reason, caused_by_tasks: false });
        }
        BidderCommand::Hindered(reason) => driver.explain_wait(&reason),
        BidderCommand::Warn(reason) => driver.warn(&reason),
        BidderCommand::Hopeless(reason) => driver.give_up(&reason),
        BidderCommand::Hopeful => driver.hope_again(),
    }
}

impl MasterAddress {
    async fn connect(&self) -> io::Result<Connection> {
        self.transport.connect(&self.address).await
    }

    fn describe(&self, error: &io::Error) -> String {
        format!("cannot use the master at {}: {error}", self.address)
    }

    async fn stay_connected(&self, mut first: Option<Connection>, events: UnboundedSender<FromMaster>) -> ! {
        let mut backoff = Backoff::default();
        loop {
            let Err::<!, io::Error>(error) = async {
                let mut connection = match first.take() {
                    Some(connection) => connection,
                    None => self.connect().await?,
                };
                connection.send(&MasterHello::Driver(self.driver)).await?;
                let (sender, mut receiver) = connection.split();
                let _ = events.send(FromMaster::Connected(sender));
                backoff = Backoff::default();
                Err(receiver.for_each(|message| _ = events.send(FromMaster::Message(message))).await)
            }
            .await;
            let _ = events.send(FromMaster::Unreachable(self.describe(&error)));
            backoff.wait(&self.describe(&error)).await;
        }
    }
}
