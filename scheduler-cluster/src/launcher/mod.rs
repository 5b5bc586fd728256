//! Ways to get executors. Whatever happens once an executor has reached its driver is the same for all of them.

mod local_cluster;
mod standalone;

pub use local_cluster::LocalCluster;
pub use standalone::Standalone;
