//! Starting a scheduler on a cluster.

use firesteel_dag_scheduler::{Listener, Policy, Runtime};
use firesteel_rdd_core::{Result, Settings};

use crate::driver::{ClusterBackend, Launcher};

/// Starts a scheduler whose tasks run on the executors that `launcher` provides.
///
/// Dropping it stops the executors, and waits until they and their files have gone.
pub fn start(settings: &Settings, launcher: impl Launcher, listeners: Vec<Box<dyn Listener>>) -> Result<Runtime> {
    let (cluster, mut policy) = (&settings.cluster, Policy::cluster());
    policy.task_attempts = cluster.task_attempts.map_or(policy.task_attempts, Into::into);
    policy.locality_wait = cluster.locality_wait.or(policy.locality_wait);
    (policy.speculation, policy.executor_wait) = (cluster.speculation, cluster.executor_wait);
    Runtime::start(settings, policy, listeners, |scheduler| {
        ClusterBackend::start(settings, Box::new(launcher), scheduler)
    })
}
