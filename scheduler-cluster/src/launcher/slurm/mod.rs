//! Executors on the nodes of a Slurm allocation.

mod allocation;
mod step;

use std::{
    env,
    net::{IpAddr, Ipv4Addr},
    path,
    process::Stdio,
    sync::Arc,
};

use allocation::Allocation;
use async_trait::async_trait;
use firesteel_rdd_core::{Error, Result, Settings};
use step::Steps;
use tokio::process::Command;

use super::fleet;
use crate::{
    application::Application,
    driver::{DriverLink, Launcher, Site},
    net::interface_towards,
    ticket::{Place, Ticket},
};

/// Starts executors with `srun`, on the nodes of the `sbatch` or `salloc` allocation that this process is in.
pub struct Slurm {
    settings: Settings,
    job: String,
    places: Vec<Place>,
}

impl Slurm {
    /// A launcher that takes as much of the allocation as the settings allow.
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), job: String::new(), places: Vec::new() }
    }

    async fn survey(&mut self) -> Result<IpAddr, String> {
        let variables =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let allocation = Allocation::read(&variables.collect())?;
        let nodes = scontrol_show("hostnames", &allocation.node_list).await?;
        let nodes: Vec<_> = nodes.lines().collect();
        self.places = allocation.places(&nodes, &self.settings)?;
        self.job.clone_from(&allocation.job);

        match (self.settings.cluster.listen, nodes.iter().find(|node| !allocation.is_own(node))) {
            (Some(address), _) if !address.ip().is_unspecified() => Ok(address.ip()),
            (_, Some(node)) => interface_towards_node(node).await,
            (_, None) => Ok(Ipv4Addr::LOCALHOST.into()),
        }
    }
}

#[async_trait]
impl Launcher for Slurm {
    async fn connect(&mut self) -> Result<Site> {
        let interface = self.survey().await.map_err(|reason| Error::Io(format!("cannot use Slurm: {reason}")))?;
        Ok(Site { interface, own_executors: Some(0) })
    }

    async fn run(self: Box<Self>, application: Application, driver: DriverLink) {
        let Self { settings: Settings { local_dirs, cluster, .. }, job, places } = *self;
        // Steps start in the root folder, since a node may lack the driver's.
        let local_dirs: Vec<_> =
            local_dirs.into_iter().map(|folder| path::absolute(&folder).unwrap_or(folder)).collect();
        let steps = Steps { job, ticket: Ticket::line(application, &local_dirs), local_dirs };
        fleet::keep(Arc::new(steps), places, &cluster, driver).await;
    }
}

/// The network over which Slurm reaches a node is one that the node is sure to be on.
async fn interface_towards_node(node: &str) -> Result<IpAddr, String> {
    // A site may hide its nodes' details from users.
    let details = scontrol_show("node", node).await.unwrap_or_default();
    let address = details.split_whitespace().find_map(|field| field.strip_prefix("NodeAddr=")).unwrap_or(node);
    let interface = interface_towards(address).await;
    interface.map_err(|error| format!("there is no route to {node} at {address} ({error}). Set FIRESTEEL_LISTEN"))
}

async fn scontrol_show(kind: &str, name: &str) -> Result<String, String> {
    let output = Command::new("scontrol").args(["show", kind, name]).stdin(Stdio::null()).output().await;
    let output = output.map_err(|error| format!("cannot run scontrol: {error}"))?;
    if !output.status.success() {
        return Err(format!(
            "`scontrol show {kind} {name}` failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ));
    }
    Ok(String::from_utf8_lossy_owned(output.stdout))
}
