//! What agents, drivers and the master say to each other.

use std::{fmt, time::Duration};

use firesteel_rdd_core::{ExecutorId, id_type};
use serde::{Deserialize, Serialize};

use super::resources::Resources;

id_type! {
    /// One run of one agent, which picks it at random and keeps it when it reconnects.
    AgentId(u64)
}

id_type! {
    /// One driver's context, which picks it at random and keeps it when it reconnects.
    DriverId(u64)
}

id_type! {
    /// One offer. Each run of a master numbers its offers from a different start.
    OfferId(u64)
}

/// An id that nobody else will pick, and that a browser's numbers can hold exactly.
pub(crate) fn random_id() -> u64 {
    rand::random::<u64>() >> 12
}

/// An executor, among those of every driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ExecutorKey {
    /// The driver that it works for.
    pub driver: DriverId,
    /// That driver's id for it.
    pub executor: ExecutorId,
}

/// What an agent needs to start a driver's executors. The master passes it on unread, and it never prints.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opaque(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl fmt::Debug for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Opaque")
    }
}

/// From an agent to the master.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AgentMessage {
    /// The first message on each connection.
    Register {
        /// The machine's name, as tasks' preferred locations spell it.
        host: String,
        /// All that it has.
        total: Resources,
        /// The executors that it is running already.
        executors: Vec<(ExecutorKey, Resources)>,
    },
    /// An executor has ended or could not start, and its resources are free.
    ExecutorEnded {
        /// The executor.
        key: ExecutorKey,
        /// Why.
        reason: String,
    },
}

/// From the master to an agent: start an executor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The executor.
    pub key: ExecutorKey,
    /// What it may use.
    pub resources: Resources,
    /// What its driver registered with.
    pub application: Opaque,
}

/// From a driver to the master.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DriverMessage {
    /// The first message on each connection. Offers begin with the first [`Revive`](Self::Revive).
    Register {
        /// The program's name, for display.
        name: String,
        /// What agents need to start its executors.
        application: Opaque,
    },
    /// Start one executor on part of an offer. The rest is offered afresh.
    Accept {
        /// The offer.
        offer: OfferId,
        /// The new executor's id.
        executor: ExecutorId,
        /// The part that it takes.
        resources: Resources,
    },
    /// Give an offer back.
    Decline {
        /// The offer.
        offer: OfferId,
        /// The filter: for this long, offer this agent again only if it has more to give.
        refuse_for: Duration,
    },
    /// Make offers again, and forget every filter.
    Revive,
    /// Make no more offers.
    Suppress,
}

/// From the master to a driver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToDriver {
    /// The size of the cluster: the answer to registering, and sent again whenever it changes.
    Capacity(Capacity),
    /// Resources that are set aside for this driver until it answers or they are rescinded.
    Offer(Offer),
    /// An offer has expired, or its agent has gone.
    Rescind(OfferId),
    /// An accepted offer started nothing, through no fault of the agent's or the executable's.
    LaunchDropped(ExecutorId),
    /// An agent says that an executor has ended or could not start.
    ExecutorEnded {
        /// The executor.
        executor: ExecutorId,
        /// Why.
        reason: String,
    },
}

/// The free resources of one agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// Its id.
    pub id: OfferId,
    /// The agent.
    pub agent: AgentId,
    /// The agent's machine.
    pub host: String,
    /// What is offered.
    pub resources: Resources,
}

/// The size of a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capacity {
    /// How many agents it has.
    pub agents: usize,
    /// What they have in all, in use or not.
    pub total: Resources,
}
