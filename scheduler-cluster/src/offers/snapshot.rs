//! What a master knows at one moment, for display.

use firesteel_rdd_core::ExecutorId;
use serde::{Deserialize, Serialize};

use super::{
    messages::{AgentId, DriverId, OfferId},
    resources::Resources,
};

/// What a master knows at one moment. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MasterSnapshot {
    /// What the agents have in all.
    pub total: Resources,
    /// The connected agents.
    pub agents: Vec<AgentSnapshot>,
    /// The connected drivers.
    pub drivers: Vec<DriverSnapshot>,
    /// The offers that await an answer.
    pub offers: Vec<OfferSnapshot>,
}

/// One agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentSnapshot {
    /// Its id.
    pub id: AgentId,
    /// Its machine.
    pub host: String,
    /// All that it has.
    pub total: Resources,
    /// What its executors hold.
    pub used: Resources,
    /// Its executors.
    pub executors: Vec<ExecutorSnapshot>,
}

/// One executor on an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExecutorSnapshot {
    /// The driver that it works for.
    pub driver: DriverId,
    /// That driver's id for it.
    pub id: ExecutorId,
    /// What it holds.
    pub resources: Resources,
}

/// One driver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverSnapshot {
    /// Its id.
    pub id: DriverId,
    /// Its program's name.
    pub name: String,
    /// What its executors hold.
    pub used: Resources,
    /// What is on offer to it.
    pub offered: Resources,
    /// The largest fraction of any one of the cluster's resources that it holds or is offered, from 0 to 1.
    pub dominant_share: f64,
    /// Whether it is asking for more.
    pub wants_offers: bool,
}

/// One offer that awaits an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OfferSnapshot {
    /// Its id.
    pub id: OfferId,
    /// Whose resources they are.
    pub agent: AgentId,
    /// Whom they are offered to.
    pub driver: DriverId,
    /// What is offered.
    pub resources: Resources,
}
