//! Firesteel on many machines: the same executable, the same scheduler, and executors that may die.
//!
//! ```text
//!                  ┌────────┐
//!        offers ┌──│ master │──┐ launches
//!               ▼  └────────┘  ▼
//!        ┌────────┐  output  ┌───────┐
//!        │ driver │◀─────────│ agent │ ...
//!        └────────┘  exits   └───────┘
//!             │ tasks, values    │ starts
//!             │              ┌──────────┐  blocks  ┌──────────┐
//!             └─────────────▶│ executor │◀────────▶│ executor │ ...
//!                            └──────────┘          └──────────┘
//! ```
//!
//! - A [`MasterServer`] shares the machines of its [`Agent`]s among drivers, by the rules in [`offers`].
//! - In a driver, the scheduler that [`start`] makes sends tasks straight to executors, which a [`Launcher`] provides:
//!   [`Standalone`] from a master's offers, or [`LocalCluster`] from a master and agents of its own.
//! - [`Slurm`] and, with the feature of that name, `Kubernetes` need no master. They have their system run an agent for
//!   each executor, which is the driver's executable too.
//! - An executor is the driver's executable. Linking this crate is what lets a program become one.
//! - Every connection is authenticated and encrypted under a [`secret`].
//!
//! Clusters run on Linux alone. On any other system this crate is empty.
#![cfg(target_os = "linux")]

mod agent;
mod application;
mod clock;
mod driver;
mod executor;
mod launcher;
mod logs;
mod master;
mod net;
mod news;
pub mod offers;
mod protocol;
pub mod secret;
mod start;
mod ticket;

pub use agent::Agent;
pub use application::{Application, Digest};
pub use driver::{DriverLink, Launcher, Site};
#[cfg(feature = "kubernetes")]
pub use launcher::Kubernetes;
pub use launcher::{LocalCluster, Slurm, Standalone};
pub use master::{MasterHandle, MasterServer};
pub use news::News;
pub use start::start;
