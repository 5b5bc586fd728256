//! The engine on the local backend, when things go wrong or get large.

mod cache;
mod errors;
mod group_by_test;
mod lineage;
mod memory;
mod partitioning;
mod recovery;
mod suite;
mod support;
