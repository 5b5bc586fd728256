//! Ways to get executors. Whatever happens once an executor has reached its driver is the same for all of them.

mod fleet;
#[cfg(feature = "kubernetes")]
mod kubernetes;
mod local_cluster;
mod slurm;
mod standalone;

#[cfg(feature = "kubernetes")]
pub use kubernetes::Kubernetes;
pub use local_cluster::LocalCluster;
pub use slurm::Slurm;
pub use standalone::Standalone;
