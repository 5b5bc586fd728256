//! The master as a service: an [`OfferMaster`] with sockets and a clock.

use std::{collections::HashMap, hash::Hash, io, net::SocketAddr, sync::Arc, time::Duration};

use firesteel_rdd_core::{Result, Secret};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::Notify;

use crate::{
    clock::Clock,
    net::{Connection, Listener, Sender, Transport},
    offers::{
        AgentId, AgentMessage, DriverId, DriverMessage, Launch, MasterCommand, MasterEvent, MasterSnapshot, OfferId,
        OfferMaster, ToDriver,
    },
    protocol::MasterHello,
};

/// A driver answers an offer at once unless it is stuck, and then others should get their turn.
const OFFER_LIFETIME: Duration = Duration::from_secs(10);

/// The process that agents register with and drivers get offers from.
pub struct MasterServer {
    listener: Listener,
    handle: MasterHandle,
}

/// A view of a running master, from any thread.
#[derive(Clone)]
pub struct MasterHandle(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    clock: Clock,
    deadline_changed: Notify,
}

struct State {
    machine: OfferMaster,
    agents: HashMap<AgentId, Sender<Launch>>,
    drivers: HashMap<DriverId, Sender<ToDriver>>,
}

impl MasterServer {
    /// Listens on `HOST:PORT`. A peer that is silent for `heartbeat_timeout` is taken to be gone.
    pub async fn bind(address: &str, secret: &Secret, heartbeat_timeout: Duration) -> Result<Self> {
        let listener = Listener::bind(address, Transport::for_offers(secret, heartbeat_timeout)).await?;
        let machine = OfferMaster::new(OFFER_LIFETIME, OfferId(crate::offers::random_id()));
        let state = Mutex::new(State { machine, agents: HashMap::new(), drivers: HashMap::new() });
        let shared = Shared { state, clock: Clock::start(), deadline_changed: Notify::new() };
        Ok(Self { listener, handle: MasterHandle(Arc::new(shared)) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// A view that stays valid while it runs.
    pub fn handle(&self) -> MasterHandle {
        self.handle.clone()
    }

    /// Serves until the future is dropped.
    pub async fn run(self) -> ! {
        let shared = self.handle.0;
        let for_connections = shared.clone();
        tokio::select! {
            never = self.listener.serve(move |connection| for_connections.clone().serve(connection)) => never,
            never = shared.keep_time() => never,
        }
    }
}

impl MasterHandle {
    /// The agents, drivers, offers and shares, as they are now.
    pub fn snapshot(&self) -> MasterSnapshot {
        self.0.state.lock().machine.snapshot()
    }
}

impl Shared {
    async fn keep_time(&self) -> ! {
        loop {
            let deadline = self.state.lock().machine.next_deadline();
            tokio::select! {
                () = self.clock.until(deadline) => self.handle(MasterEvent::Tick),
                () = self.deadline_changed.notified() => {}
            }
        }
    }

    async fn serve(self: Arc<Self>, mut connection: Connection) -> io::Result<()> {
        match connection.receive().await? {
            MasterHello::Agent(id) => {
                let event = |message| {
                    if let AgentMessage::Register { host, total, .. } = &message {
                        tracing::info!("agent {id} on {} joined with {total}", host.escape_debug());
                    }
                    MasterEvent::FromAgent(id, message)
                };
                let lost = MasterEvent::AgentLost(id);
                let error = self.attend(id, connection, |state| &mut state.agents, event, lost).await;
                tracing::info!("agent {id} left: {error}");
            }
            MasterHello::Driver(id) => {
                let event = |message| {
                    if let DriverMessage::Register { name, .. } = &message {
                        tracing::info!("driver {id} of {} joined", name.escape_debug());
                    }
                    MasterEvent::FromDriver(id, message)
                };
                let lost = MasterEvent::DriverLost(id);
                let error = self.attend(id, connection, |state| &mut state.drivers, event, lost).await;
                tracing::info!("driver {id} left: {error}");
            }
        }
        Ok(())
    }

    /// A peer may reconnect before its old connection is seen to fail. From then on the old one counts for nothing.
    async fn attend<Id: Copy + Eq + Hash, In: DeserializeOwned, Out: Serialize + 'static>(
        &self,
        id: Id,
        connection: Connection,
        peers: fn(&mut State) -> &mut HashMap<Id, Sender<Out>>,
        event: impl Fn(In) -> MasterEvent,
        lost: MasterEvent,
    ) -> io::Error {
        let (sender, mut receiver) = connection.split();
        {
            let state = &mut self.state.lock();
            self.step(state, lost.clone());
            peers(state).insert(id, sender.clone());
        }
        let is_current = |state: &mut State| peers(state).get(&id) == Some(&sender);
        let error = receiver.for_each(|message| {
            let state = &mut self.state.lock();
            if is_current(state) {
                self.step(state, event(message));
            }
        });
        let error = error.await;
        let state = &mut self.state.lock();
        if is_current(state) {
            peers(state).remove(&id);
            self.step(state, lost);
        }
        error
    }

    fn handle(&self, event: MasterEvent) {
        self.step(&mut self.state.lock(), event);
    }

    fn step(&self, state: &mut State, event: MasterEvent) {
        state.machine.handle(self.clock.now(), event);
        while let Some(command) = state.machine.poll_command() {
            match command {
                MasterCommand::ToAgent(id, launch) => state.agents[&id].send(&launch),
                MasterCommand::ToDriver(id, message) => {
                    // An offer can expire in the very step that removes its driver.
                    if let Some(driver) = state.drivers.get(&id) {
                        driver.send(&message);
                    }
                }
            }
        }
        self.deadline_changed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{offers::Resources, secret};

    #[tokio::test]
    async fn a_handle_sees_an_agent_that_has_reconnected_once_and_its_offer() {
        let (secret, timeout) = (secret::generate(), Duration::from_secs(60));
        let master = MasterServer::bind("127.0.0.1:0", &secret, timeout).await.unwrap();
        let (address, handle) = (master.address(), master.handle());
        tokio::spawn(master.run());
        let connect = async |hello: MasterHello| {
            let mut connection = Transport::for_offers(&secret, timeout).connect(address).await.unwrap();
            connection.send(&hello).await.map(|()| connection).unwrap()
        };
        let mut driver = connect(MasterHello::Driver(DriverId(1))).await;
        driver.send(&DriverMessage::Register { name: "job".into(), application: <_>::default() }).await.unwrap();
        driver.send(&DriverMessage::Revive).await.unwrap();

        let mut connections = Vec::new();
        for cpus in [1, 2] {
            let (mut agent, total) = (connect(MasterHello::Agent(AgentId(7))).await, Resources { cpus, memory: 8 });
            agent.send(&AgentMessage::Register { host: "anvil".into(), total, executors: vec![] }).await.unwrap();
            while !matches!(driver.receive().await.unwrap(), ToDriver::Offer(_)) {}
            connections.push(agent);
        }
        let snapshot = handle.snapshot();
        assert_eq!((snapshot.agents.len(), snapshot.total.cpus, snapshot.offers[0].agent), (1, 2, AgentId(7)));
        assert_eq!((&*snapshot.drivers[0].name, snapshot.drivers[0].dominant_share), ("job", 1.0));
    }
}
