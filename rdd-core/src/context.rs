//! The driver's connection to a backend.

use std::{
    collections::HashSet,
    io::Write,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;

use crate::{
    action::Totals,
    call_site::CallSite,
    data::Portable,
    error::{Error, Result},
    ids::{RddId, ShuffleId},
    lease::{Lease, Released},
    resource::Resource,
    scheduler::Scheduler,
    settings::Settings,
    ship::{self, HandleList, Ship},
    task::TaskRules,
    values::new_value_id,
};

/// Makes RDDs and runs their jobs. It is cheap to clone, and shuts down when its last clone and RDD have been dropped.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    settings: Settings,
    scheduler: Arc<dyn Scheduler>,
    max_result_size: u64,
    next_rdd: AtomicU64,
    next_shuffle: AtomicU64,
    totals: Arc<Totals>,
    start_hooks: Mutex<HandleList<Resource<()>>>,
    warns_of_captures: AtomicBool,
    warned_sites: Mutex<HashSet<CallSite>>,
}

impl Context {
    /// A context whose jobs go to `scheduler`.
    pub fn new(settings: Settings, scheduler: Arc<dyn Scheduler>) -> Result<Self> {
        Ok(Self(Arc::new(Inner {
            max_result_size: settings.result_limit()?,
            settings,
            scheduler,
            next_rdd: 0.into(),
            next_shuffle: 0.into(),
            totals: Arc::default(),
            start_hooks: HandleList::new(Vec::new()).into(),
            warns_of_captures: false.into(),
            warned_sites: Mutex::default(),
        })))
    }

    /// The settings that it started with.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// How many partitions a source has unless it is given a count: the number of cores.
    pub fn default_parallelism(&self) -> usize {
        self.0.scheduler.default_parallelism().max(1)
    }

    /// A value that each executor builds for itself, once, when a task first uses it: a model, a client, or anything
    /// else that cannot be serialized. If `build` panics, that task fails.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// # let sc = firesteel::builder().strict().build()?;
    /// let squares = sc.resource(|| (0..10).map(|n| n * n).collect::<Vec<u32>>());
    /// assert_eq!(sc.parallelize([3, 4]).map(move |n: usize| squares[n]).collect()?, [9, 16]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn resource<T: Send + Sync + 'static>(&self, build: impl Fn() -> T + Portable) -> Resource<T> {
        let id = new_value_id();
        Resource::new(id, build, CallSite::current("resource"), Some(self.lease(Released::Value(id))))
    }

    /// Runs `hook` once in each process that runs tasks, before its next task.
    ///
    /// Executors never run `main`, so this is the place to set up a logger or any other static.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// static GREETING: std::sync::OnceLock<&str> = std::sync::OnceLock::new();
    /// sc.on_executor_start(|| GREETING.set("hello").unwrap());
    /// assert_eq!(sc.parallelize([()]).map(|()| GREETING.get().unwrap().len()).collect()?, [5]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn on_executor_start(&self, hook: impl Fn() + Portable) {
        self.on_executor_start_at(CallSite::current("on_executor_start"), hook);
    }

    /// For a builder, which is given the hook before there is a context, and whose caller an error should name.
    #[doc(hidden)]
    pub fn on_executor_start_at(&self, site: CallSite, hook: impl Fn() + Portable) {
        let hook = Resource::new(new_value_id(), hook, site, None);
        let mut hooks = self.0.start_hooks.lock();
        *hooks = HandleList::new(hooks.iter().cloned().chain([hook]).collect());
    }

    /// Prints a warning, once for each call site, about closures that run here but that a cluster would refuse.
    pub fn warn_of_unshippable_closures(&self) {
        self.0.warns_of_captures.store(true, Relaxed);
    }

    /// Refuses or warns of a value that cannot be sent to executors, where this context cares.
    pub(crate) fn check_shippable(&self, value: &impl Ship) -> Result<()> {
        if self.0.settings.strict || self.0.scheduler.ships_tasks() {
            return ship::check(value);
        }
        if self.0.warns_of_captures.load(Relaxed)
            && let Err(error) = ship::check(value)
            && let Error::Unshippable { site } = &error
            && self.0.warned_sites.lock().insert(site.clone())
        {
            // Straight to stderr, since most programs have no subscriber for `tracing`.
            let _ = writeln!(std::io::stderr(), "warning: this runs locally, but on a cluster {error}");
        }
        Ok(())
    }

    pub(crate) fn scheduler(&self) -> &dyn Scheduler {
        &*self.0.scheduler
    }

    pub(crate) fn totals(&self) -> &Arc<Totals> {
        &self.0.totals
    }

    pub(crate) fn max_result_size(&self) -> u64 {
        self.0.max_result_size
    }

    pub(crate) fn task_rules(&self) -> TaskRules {
        TaskRules::new(self.0.max_result_size, self.0.start_hooks.lock().clone())
    }

    /// Tells it from the process's other contexts, for as long as it lives.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn new_rdd_id(&self) -> RddId {
        RddId(self.0.next_rdd.fetch_add(1, Relaxed))
    }

    pub(crate) fn new_shuffle_id(&self) -> ShuffleId {
        ShuffleId(self.0.next_shuffle.fetch_add(1, Relaxed))
    }

    /// Frees something on every executor when the lease drops, unless the context has gone before it.
    pub(crate) fn lease(&self, released: Released) -> Lease {
        let scheduler = Arc::downgrade(&self.0.scheduler);
        Lease::new(move || {
            if let Some(scheduler) = scheduler.upgrade() {
                scheduler.release(released);
            }
        })
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("master", &self.0.settings.master).finish_non_exhaustive()
    }
}
