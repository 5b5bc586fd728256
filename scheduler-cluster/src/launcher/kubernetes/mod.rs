//! Executors in Pods beside the driver's own.

mod api;
mod blueprint;
mod pods;
mod status;

use std::{iter, sync::Arc};

use async_trait::async_trait;
use blueprint::{Blueprint, SCRATCH};
use firesteel_rdd_core::{Error, Result, Settings};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, Config};
use pods::Pods;

use super::fleet;
use crate::{
    application::Application,
    driver::{DriverLink, Launcher, Site},
    net::interface_towards,
    ticket::Ticket,
};

/// Creates a Pod for each executor. The driver must run in a Pod itself, which owns all that it creates.
pub struct Kubernetes {
    settings: Settings,
    parts: Option<(Client, Blueprint)>,
}

impl Kubernetes {
    /// A launcher for as many executors as the settings ask for.
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), parts: None }
    }

    async fn survey(&mut self) -> Result<Site, String> {
        let cluster = &self.settings.cluster;
        let template = cluster.k8s_pod_template.as_deref().map(blueprint::read_template).transpose()?;
        let config = Config::incluster().map_err(|error| {
            format!("the driver must run in a Pod that has a service account's token, as in a Job ({error})")
        })?;
        // The Pod's status may not have its address yet.
        let server = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
        let interface =
            interface_towards(server).await.map_err(|error| format!("there is no route to {server}: {error}"))?;
        let client = api::client(config)?;

        let host_name = || gethostname::gethostname().to_string_lossy().into_owned();
        let (pods, name) = (Api::<Pod>::default_namespaced(client.clone()), cluster.k8s_pod_name.clone());
        let name = name.unwrap_or_else(host_name);
        let own = api::persist_for(cluster.executor_wait, || pods.get_opt(&name)).await?;
        let own = own.ok_or_else(|| format!("there is no Pod `{name}`. Set FIRESTEEL_K8S_POD_NAME to the driver's"))?;
        let program = std::env::current_exe().map_err(|error| format!("cannot find this program: {error}"))?;
        let blueprint = Blueprint::new(template.unwrap_or_default(), &own, &program, &self.settings)?;
        self.parts = Some((client, blueprint));
        Ok(Site { interface, own_executors: Some(0) })
    }
}

#[async_trait]
impl Launcher for Kubernetes {
    async fn connect(&mut self) -> Result<Site> {
        self.survey().await.map_err(|reason| Error::Io(format!("cannot use Kubernetes: {reason}")))
    }

    async fn run(self: Box<Self>, application: Application, driver: DriverLink) {
        let (client, blueprint) = self.parts.expect("a launcher connects before it runs");
        let settings = &self.settings.cluster;
        let (secrets, secret) =
            (Api::default_namespaced(client.clone()), blueprint.secret(Ticket::line(application, &[SCRATCH.into()])));
        // Less than the driver waits for the context, so that the cause is heard.
        let patience = settings.executor_wait / 3;
        if let Err(reason) = api::persist_for(patience, || api::create(&secrets, &secret)).await {
            return driver.give_up(&format!("cannot create a Secret for the executors: {reason}"));
        }
        let places = iter::repeat_n(blueprint.place.clone(), settings.k8s_executors.get().into()).collect();
        fleet::keep(Arc::new(Pods { api: Api::default_namespaced(client), blueprint }), places, settings, driver).await;
        api::delete(&secrets, &secret).await;
    }
}
