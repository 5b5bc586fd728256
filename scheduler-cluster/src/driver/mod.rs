//! The part of the cluster that lives in the user's own process.
//!
//! The scheduler gives orders to the [`ClusterBackend`], which writes them to executors' connections. One thread runs
//! everything else: the listener, the reading of those connections, and the [`Launcher`].

mod backend;
mod idle;
mod launch;
mod roster;
mod server;
mod service;
mod values;

pub(crate) use backend::ClusterBackend;
pub use launch::{DriverLink, Launcher, Site};
