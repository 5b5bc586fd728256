//! The cluster backend, with real processes that really die.
//!
//! These tests start the `firesteel` command, which `cargo test --features cluster` builds beside them.
#![cfg(target_os = "linux")]

mod answers;
mod chaos;
mod crashes;
mod namespaces;
mod recovery;
mod security;
mod sharing;
mod support;
mod surroundings;
mod workloads;
