//! Connections that are encrypted, and authenticated both ways, before any byte of them is decoded.
//!
//! Each starts with a TLS handshake under a [`Transport`]'s secret and an exchange of versions, and then carries messages cut
//! into bounded frames. A connection for control is [split](Connection::split) into a [`Sender`] and a receiver,
//! which beat and listen for heartbeats. One for data carries requests, and replies with raw bytes after them; a task
//! asks through a [`BlockingConnection`], on its own thread.

mod backoff;
mod blocking;
mod connection;
mod frame;
mod greeting;
mod intake;
mod listener;
mod route;
mod sender;
#[cfg(test)]
mod tests;
mod tls;

pub(crate) use backoff::Backoff;
pub(crate) use blocking::{BlockingConnection, Patience};
pub(crate) use connection::{Connection, Transport};
pub(crate) use greeting::is_refusal;
pub(crate) use intake::Intake;
pub(crate) use listener::Listener;
pub(crate) use route::interface_towards;
pub(crate) use sender::Sender;
