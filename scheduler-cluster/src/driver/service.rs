//! The driver's thread for I/O, from the start of a cluster to its end.

use std::{
    future::pending,
    net::SocketAddr,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use firesteel_rdd_core::{ClusterSettings, Error, Result};
use tokio::{runtime::Builder, sync::oneshot, time::timeout};

use super::{
    idle::Activity,
    launch::{DriverLink, Launcher, Site},
    roster::{Roster, Status},
    server::Server,
};
use crate::{
    application::Application,
    net::{Listener, Transport},
    news::News,
    secret,
};

/// Runs a driver's listener and launcher. Dropping it stops the executors, and waits until they have gone.
pub(super) struct Service {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

/// What the thread works with.
pub(super) struct Plan {
    pub settings: ClusterSettings,
    pub launcher: Box<dyn Launcher>,
    pub link: DriverLink,
    pub activity: Arc<Activity>,
}

impl Service {
    /// Returns when the cluster is fit for jobs. It needs no runtime of the caller's, and may be called inside one.
    pub(super) fn start(plan: Plan) -> Result<Self> {
        let (stop, stopped) = oneshot::channel();
        let (started, outcome) = mpsc::channel();
        let thread = thread::Builder::new().name("firesteel-driver".to_owned()).spawn(move || {
            let result = Builder::new_current_thread().enable_all().build().map_err(Error::from).and_then(|runtime| {
                let result = runtime.block_on(plan.run(&started, stopped));
                runtime.shutdown_background();
                result
            });
            let _ = started.send(result);
        })?;
        let service = Self { stop: Some(stop), thread: Some(thread) };
        outcome.recv().unwrap_or_else(|_| Err(Error::Io("the driver's thread panicked".to_owned()))).map(|()| service)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.stop.take();
        if let Some(thread) = self.thread.take().filter(|thread| thread.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }
}

impl Plan {
    async fn run(mut self, started: &mpsc::Sender<Result<()>>, stopped: oneshot::Receiver<()>) -> Result<()> {
        let (settings, roster) = (&self.settings, self.link.roster.clone());
        let site = self.launcher.connect().await?;
        let secret = secret::generate();
        let address = settings.listen.unwrap_or(SocketAddr::new(site.interface, 0));
        if address.ip().is_unspecified() && site.interface.to_canonical().is_loopback() {
            return Err(Error::Io(format!(
                "FIRESTEEL_LISTEN is {}, but this driver reaches its cluster over loopback, so it cannot tell which \
                 address to give to other machines. Set it to an IP address of this machine that they can reach",
                address.ip()
            )));
        }
        let listener = Listener::bind(address, Transport::new(&secret, settings.heartbeat_timeout)).await?;
        let reachable = if address.ip().is_unspecified() { site.interface } else { address.ip() };
        let application =
            Application::of_this_process(settings, (reachable, listener.address().port()).into(), secret)?;
        let launcher = tokio::spawn(self.launcher.run(application, self.link));

        let life = async {
            let outcome = come_up(&roster, site, settings).await;
            if outcome.is_ok() {
                let _ = started.send(Ok(()));
                let giving_back = async {
                    match site.own_executors {
                        Some(_) => pending().await,
                        None => self.activity.give_back_after(settings.idle_timeout, &roster).await,
                    }
                };
                tokio::select! {
                    _ = stopped => {}
                    never = giving_back => match never {},
                }
            }
            wind_down(&roster, settings).await;
            outcome
        };
        let server = Arc::new(Server::new(roster.clone(), settings.heartbeat_timeout));
        let serve = move |connection| server.clone().serve(connection);
        let outcome = tokio::select! {
            outcome = life => outcome,
            never = listener.serve(serve) => match never {},
        };
        roster.stop_launcher();
        let _ = launcher.await;
        outcome
    }
}

async fn come_up(roster: &Roster, site: Site, settings: &ClusterSettings) -> Result<()> {
    let is_up = |status: &Status| status.capacity.is_some() && status.ready >= site.own_executors.unwrap_or(0);
    let mut status = roster.status.subscribe();
    let settled = status.wait_for(|status| is_up(status) || status.despair.is_some());
    match timeout(settings.executor_wait, settled).await {
        Ok(Ok(status)) => status.despair.clone().map_or(Ok(()), |reason| Err(Error::Io(reason))),
        _ => Err(Error::Io(format!(
            "the cluster did not come up within FIRESTEEL_EXECUTOR_WAIT, which is {:?}",
            settings.executor_wait
        ))),
    }
}

async fn wind_down(roster: &Roster, settings: &ClusterSettings) {
    roster.tell_launcher(News::Demand(false));
    let executors = roster.present();
    executors.iter().for_each(|&id| roster.dismiss(id, "its driver has finished"));
    roster.see_off(&executors, settings.heartbeat_timeout).await;
}
