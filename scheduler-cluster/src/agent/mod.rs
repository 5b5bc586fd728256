//! The process that gives a machine's resources to a master, and starts executors on it.

mod executables;
mod exit;
pub(crate) mod lone;
mod output;
mod supervisor;

use std::{collections::HashMap, io, num::NonZero, path::PathBuf, sync::Arc, time::Duration};

pub(crate) use exit::advice;
use firesteel_rdd_core::{Error, Result, Secret, Settings};
use firesteel_shuffle::{Scratch, codec};
use parking_lot::Mutex;
use supervisor::Machine;
use tokio::{sync::watch, task::JoinSet};

use crate::{
    net::{Backoff, Sender, Transport, is_refusal},
    offers::{AgentId, AgentMessage, ExecutorKey, Launch, Resources},
    protocol::MasterHello,
};

/// Offers one machine to a master. Its executors do not depend on that master, and run on while it is away.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Agent {
    /// The master's `HOST:PORT`.
    pub master: String,
    /// The cluster's secret.
    pub secret: Secret,
    /// This machine's name, as tasks' preferred locations spell it.
    pub host: String,
    /// What its executors may use in all.
    pub resources: Resources,
    /// Where executables and executors' scratch files go. If empty, the default scratch folder.
    pub local_dirs: Vec<PathBuf>,
    /// How long the master may be silent before the agent connects afresh.
    pub heartbeat_timeout: Duration,
}

/// What is running here, and the master to tell when that changes.
#[derive(Default)]
struct Books {
    executors: HashMap<ExecutorKey, Resources>,
    master: Option<Sender<AgentMessage>>,
}

impl Agent {
    /// An agent with all of this machine's CPUs, and the memory budget, folders and timeout of the settings.
    ///
    /// It fails if a folder is unusable, so that the operator hears of it before any driver does.
    pub fn new(master: String, secret: Secret, settings: &Settings) -> Result<Self> {
        Scratch::new(&settings.local_dirs)?;
        let cpus = std::thread::available_parallelism().map_or(1, NonZero::get) as u32;
        Ok(Self {
            master,
            secret,
            host: gethostname::gethostname().to_string_lossy().into_owned(),
            resources: Resources { cpus, memory: settings.memory_budget()? },
            local_dirs: settings.local_dirs.clone(),
            heartbeat_timeout: settings.cluster.heartbeat_timeout,
        })
    }

    /// Serves until `stop` completes, then ends its executors and removes their files.
    ///
    /// It keeps trying a master that cannot be reached, but fails if the first to answer has another secret or version.
    /// Once it has registered, no answer is worth ending its executors for.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let (stopping, is_stopping) = watch::channel(false);
        let machine = Arc::new(Machine::new(self.host.clone(), &self.local_dirs, is_stopping));
        let mut supervisors = JoinSet::new();
        let outcome = tokio::select! {
            error = self.stay_registered(&machine, &mut supervisors) => Err(error),
            () = stop => Ok(()),
        };
        stopping.send_replace(true);
        supervisors.join_all().await;
        outcome
    }

    async fn stay_registered(&self, machine: &Arc<Machine>, supervisors: &mut JoinSet<()>) -> Error {
        let id = AgentId(crate::offers::random_id());
        let transport = Transport::for_offers(&self.secret, self.heartbeat_timeout);
        let books = Arc::new(Mutex::new(Books::default()));
        let (mut backoff, mut has_registered) = (Backoff::default(), false);
        loop {
            let Err::<!, io::Error>(error) = async {
                let mut connection = transport.connect(&self.master).await?;
                connection.send(&MasterHello::Agent(id)).await?;
                let (master, mut launches) = connection.split();
                self.register(&mut books.lock(), master);
                (backoff, has_registered) = (Backoff::default(), true);
                Err(launches.for_each(|launch| start(launch, machine, &books, supervisors)).await)
            }
            .await;
            let message = format!("cannot use the master at {}: {error}", self.master);
            if is_refusal(&error) && !has_registered {
                return Error::Io(message);
            }
            backoff.wait(&message).await;
        }
    }

    fn register(&self, books: &mut Books, master: Sender<AgentMessage>) {
        let executors = books.executors.iter().map(|(&key, &resources)| (key, resources)).collect();
        master.send(&AgentMessage::Register { host: self.host.clone(), total: self.resources, executors });
        books.master = Some(master);
        tracing::info!("offering {} to the master at {}", self.resources, self.master);
    }
}

fn start(launch: Launch, machine: &Arc<Machine>, books: &Arc<Mutex<Books>>, supervisors: &mut JoinSet<()>) {
    while supervisors.try_join_next().is_some() {}
    let (key, machine, books) = (launch.key, machine.clone(), books.clone());
    books.lock().executors.insert(key, launch.resources);
    supervisors.spawn(async move {
        let (Ok(reason) | Err(reason)) = match codec::decode(&launch.application.0) {
            Ok(application) => machine.supervise(&application, key.executor, launch.resources).await,
            Err(error) => Err(format!("its description cannot be read: {error}")),
        };
        tracing::info!("executor {} of driver {} ended: {reason}", key.executor, key.driver);
        let mut books = books.lock();
        books.executors.remove(&key);
        if let Some(master) = &books.master {
            master.send(&AgentMessage::ExecutorEnded { key, reason });
        }
    });
}
