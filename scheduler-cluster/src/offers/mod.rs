//! Resource offers, as two state machines with no thread, clock or socket inside.
//!
//! ```text
//! agent                     OfferMaster                       Bidder (one in each driver)
//!   │── Register ──────────────▶│◀────────────────── Register ──│
//!   │                           │── Offer ─────────────────────▶│   to the lowest dominant share
//!   │◀───────────────── Launch ─│◀───────── Accept or Decline ──│
//!   │── ExecutorEnded ─────────▶│── ExecutorEnded ─────────────▶│
//! ```
//!
//! The master stores nothing that its peers cannot tell it again. Agents are the authority on what is running, and
//! list their executors whenever they register, so a restarted master is whole as soon as they have reconnected.
//! Nor does the master ever stop an executor: that is between a driver and the executor's agent.
//!
//! Both machines take an event and the time (since any fixed moment) in `handle`, and give commands out of
//! `poll_command`. When the time from `next_deadline` comes, they are due a `Tick`. A message that is repeated or out
//! of date does no harm.

mod bidder;
mod master;
mod messages;
mod resources;
mod snapshot;
#[cfg(test)]
mod tests;

pub use bidder::{Appetite, Bidder, BidderCommand, BidderEvent};
pub use master::{MasterCommand, MasterEvent, OfferMaster};
pub(crate) use messages::random_id;
pub use messages::{
    AgentId, AgentMessage, Capacity, DriverId, DriverMessage, ExecutorKey, Launch, Offer, OfferId, Opaque, ToDriver,
};
pub use resources::Resources;
pub use snapshot::{AgentSnapshot, DriverSnapshot, ExecutorSnapshot, MasterSnapshot, OfferSnapshot};
