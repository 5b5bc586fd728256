//! Firesteel's local backend: one executor, in the driver's process, with a thread for each slot.

mod backend;
mod pool;

pub use backend::start;
