//! Tests that need a process of their own: to ship a lineage to, to measure, to limit, or to kill.
//!
//! Those that are ignored are too large for a debug build, or need privileges: `cargo test --release --test processes
//! -- --include-ignored`.
#![cfg(target_os = "linux")]

mod child;
mod limits;
mod peak_memory;
mod shipping;
