//! Making a context, with the backend that its master names.

use std::{path::PathBuf, sync::Arc};

use firesteel_dag_scheduler::Listener;
use firesteel_rdd_core::{CallSite, Context, Error, Master, Portable, Result, Scheduler, Settings};
#[cfg(all(feature = "cluster", target_os = "linux"))]
use firesteel_scheduler_cluster as cluster;

/// A context with the settings that the environment gives. `FIRESTEEL_MASTER` picks the backend.
pub fn context() -> Result<Context> {
    builder().build()
}

/// Starts making a context. What is set in code overrides the environment.
///
/// ```
/// let sc = firesteel::builder().master("local[2]").memory(64 << 20).strict().build()?;
/// assert_eq!(sc.default_parallelism(), 2);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub fn builder() -> Builder {
    Builder { settings: Settings::from_env(), listeners: Vec::new(), set_up: Vec::new() }
}

/// The settings and listeners of a context that is yet to start. See [`builder`].
#[must_use = "call `build` to start the context"]
pub struct Builder {
    /// The first bad value stands in for the settings, until `build` reports it.
    settings: Result<Settings>,
    listeners: Vec<Box<dyn Listener>>,
    set_up: Vec<SetUp>,
}

type SetUp = Box<dyn FnOnce(&Context) + Send>;

impl Builder {
    /// Where tasks run: a [`Master`], or its text, such as `local[4]`.
    pub fn master(mut self, master: impl ToString) -> Self {
        let value = master.to_string();
        match value.parse::<Master>() {
            Ok(master) => return self.configure(|settings| settings.master = Some(master)),
            Err(reason) => self.settings = self.settings.and(Err(bad_master(value, reason))),
        }
        self
    }

    /// Each process's memory budget, in bytes.
    pub fn memory(self, bytes: u64) -> Self {
        self.configure(|settings| settings.memory = Some(bytes))
    }

    /// The folders for shuffle and spill files.
    pub fn local_dirs(self, folders: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        self.configure(|settings| settings.local_dirs = folders.into_iter().map(Into::into).collect())
    }

    /// The most bytes that one job may return to the driver.
    pub fn max_result_size(self, bytes: u64) -> Self {
        self.configure(|settings| settings.max_result_size = Some(bytes))
    }

    /// A folder or URL for checkpoints, which every executor can reach.
    pub fn checkpoint_dir(self, folder: impl Into<String>) -> Self {
        self.configure(|settings| settings.checkpoint_dir = Some(folder.into()))
    }

    /// A folder to write an event log in, which `firesteel history` can show.
    pub fn event_log(self, folder: impl Into<PathBuf>) -> Self {
        self.configure(|settings| settings.observers.event_log = Some(folder.into()))
    }

    /// Refuses closures that a cluster would refuse, even on the local backend. Use it in unit tests.
    pub fn strict(self) -> Self {
        self.configure(|settings| settings.strict = true)
    }

    /// Changes any of the [`Settings`].
    pub fn configure(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        if let Ok(settings) = &mut self.settings {
            change(settings);
        }
        self
    }

    /// Adds a listener, which sees every event of the context.
    pub fn listener(mut self, listener: impl Listener) -> Self {
        self.listeners.push(Box::new(listener));
        self
    }

    /// Runs `hook` once in each process that runs tasks. See [`Context::on_executor_start`].
    #[track_caller]
    pub fn on_executor_start(mut self, hook: impl Fn() + Portable) -> Self {
        let site = CallSite::current("on_executor_start");
        self.set_up.push(Box::new(move |context| context.on_executor_start_at(site, hook)));
        self
    }

    /// Starts the context.
    pub fn build(self) -> Result<Context> {
        let mut settings = self.settings?;
        let master = settings.master.get_or_insert_with(default_master).clone();
        let mut listeners = crate::observers::start(&settings.observers)?;
        listeners.extend(self.listeners);
        let scheduler = start_scheduler(&master, &settings, listeners)?;
        let context = Context::new(settings, scheduler)?;
        if cfg!(feature = "cluster") {
            context.warn_of_unshippable_closures();
        }
        self.set_up.into_iter().for_each(|set_up| set_up(&context));
        Ok(context)
    }
}

/// The first backend that this build has.
fn default_master() -> Master {
    let name = if cfg!(feature = "local") { "local" } else { "local-cluster" };
    name.parse().expect("both names are masters")
}

#[cfg_attr(not(feature = "local"), allow(unused_variables))]
fn start_scheduler(
    master: &Master,
    settings: &Settings,
    listeners: Vec<Box<dyn Listener>>,
) -> Result<Arc<dyn Scheduler>> {
    match *master {
        #[cfg(feature = "local")]
        Master::Local { threads, attempts } => {
            Ok(Arc::new(firesteel_scheduler_local::start(settings, threads, attempts, listeners)?))
        }
        #[cfg(all(feature = "cluster", target_os = "linux"))]
        Master::LocalCluster { executors, cores } => {
            Ok(Arc::new(cluster::start(settings, cluster::LocalCluster::new(executors, cores, settings), listeners)?))
        }
        #[cfg(all(feature = "cluster", target_os = "linux"))]
        Master::Standalone { ref address } => {
            let launcher =
                cluster::Standalone::new(address.clone(), &cluster::secret::load(&settings.cluster)?, settings);
            Ok(Arc::new(cluster::start(settings, launcher, listeners)?))
        }
        #[cfg(all(feature = "cluster", target_os = "linux"))]
        Master::Slurm => Ok(Arc::new(cluster::start(settings, cluster::Slurm::new(settings), listeners)?)),
        #[cfg(all(feature = "kubernetes", target_os = "linux"))]
        Master::Kubernetes => Ok(Arc::new(cluster::start(settings, cluster::Kubernetes::new(settings), listeners)?)),
        _ if cfg!(not(target_os = "linux")) && !matches!(master, Master::Local { .. }) => {
            Err(bad_master(master.to_string(), "clusters run on Linux alone"))
        }
        _ => {
            let feature = match master {
                Master::Local { .. } => "local",
                Master::Kubernetes => "kubernetes",
                _ => "cluster",
            };
            let reason = format!("this program was built without firesteel's `{feature}` feature");
            Err(bad_master(master.to_string(), &reason))
        }
    }
}

fn bad_master(value: String, reason: &str) -> Error {
    Error::Setting { name: "FIRESTEEL_MASTER", value, reason: reason.to_owned() }
}
