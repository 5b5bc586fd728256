//! The thin layer that gives the state machine a lock, a clock and a backend.

mod handle;
mod listener;
mod receive;
mod shared;

use std::{sync::Arc, time::SystemTime};

use bytesize::ByteSize;
use crossbeam::channel::{self, Receiver};
use firesteel_rdd_core::{CachedSize, Error, Job, Payload, RddId, Released, Result, Scheduler, Settings};
pub use handle::SchedulerHandle;
pub use listener::Listener;
pub use receive::receive;
use shared::{Shared, Wake};

use crate::{backend::Backend, dag::DagScheduler, event::Event, policy::Policy, user_code::discard};

/// A [`DagScheduler`] joined to a [`Backend`]: the [`Scheduler`] that a context is made with.
///
/// It has no thread of its own. Whoever brings news drives the state machine, and the threads that wait in `run_job`
/// keep its timers.
pub struct Runtime {
    shared: Arc<Shared>,
    backend: Arc<dyn Backend>,
}

impl Runtime {
    /// Starts a scheduler. `backend` is given the handle to report through, and may use it at once.
    pub fn start<B: Backend>(
        settings: &Settings,
        policy: Policy,
        listeners: Vec<Box<dyn Listener>>,
        backend: impl FnOnce(SchedulerHandle) -> Result<B>,
    ) -> Result<Self> {
        let shared = Shared::new(DagScheduler::new(policy.clone()).with_events(!listeners.is_empty()));
        let handle = SchedulerHandle(Arc::downgrade(&shared));
        if !listeners.is_empty() {
            let started = application_started(settings, &policy)?;
            for mut listener in listeners {
                listener.attach(handle.clone());
                shared.subscribe(Box::new(move |event| listener.on_event(event)), &started);
            }
        }
        let backend: Arc<dyn Backend> = Arc::new(backend(handle)?);
        shared.connect(backend.clone());
        Ok(Self { shared, backend })
    }

    /// Waits for a job's result. There is none if the scheduler breaks down.
    fn wait(&self, wakes: &Receiver<Wake>) -> Option<Result<Vec<Payload>>> {
        let mut alarm = None;
        loop {
            let wake = match alarm {
                Some(deadline) => wakes.recv_deadline(deadline),
                None => Ok(receive(wakes)?),
            };
            match wake {
                Ok(Wake::Ended(result, job)) => {
                    discard(job);
                    return Some(result);
                }
                Ok(Wake::SetAlarm(deadline)) => alarm = Some(deadline),
                Err(_) => {
                    alarm = None;
                    self.shared.step(DagScheduler::timer_fired);
                }
            }
        }
    }
}

impl Scheduler for Runtime {
    fn run_job(&self, mut job: Job) -> Result<Vec<Payload>> {
        let (action, cancel) = (job.call_site().clone(), job.cancel_token().clone());
        if cancel.is_cancelled() {
            return Err(Error::Cancelled { action });
        }
        job.allow_local = job.allow_local && self.backend.driver_env().is_some();
        let (waker, wakes) = channel::unbounded();
        let id = self.shared.submit(job, waker)?;
        let handle = SchedulerHandle(Arc::downgrade(&self.shared));
        cancel.on_cancel(move || handle.cancel_job(id));
        self.wait(&wakes).unwrap_or_else(|| Err(Error::JobFailed { action, reason: self.shared.breakdown() }))
    }

    fn release(&self, released: Released) {
        self.shared.release(released);
    }

    fn cached_partitions(&self, rdd: RddId) -> Vec<CachedSize> {
        self.shared.step(|dag, _| dag.cached_partitions(rdd)).unwrap_or_default()
    }

    fn default_parallelism(&self) -> usize {
        self.backend.default_parallelism()
    }

    fn ships_tasks(&self) -> bool {
        self.backend.ships_tasks()
    }
}

impl Drop for Runtime {
    /// Leaves this the backend's only owner, so that it stops here and now, even while a worker is using a handle.
    fn drop(&mut self) {
        self.shared.disconnect();
    }
}

fn application_started(settings: &Settings, policy: &Policy) -> Result<Event> {
    let folders: Vec<_> = settings.local_dirs.iter().map(|folder| folder.display().to_string()).collect();
    let settings = [
        ("master", settings.master.as_ref().map(ToString::to_string).unwrap_or_default()),
        ("memory", ByteSize(settings.memory_budget()?).to_string()),
        ("max_result_size", ByteSize(settings.result_limit()?).to_string()),
        ("local_dirs", folders.join(",")),
        ("strict", settings.strict.to_string()),
        ("task_attempts", policy.task_attempts.to_string()),
        ("locality_wait", format!("{:?}", policy.locality_wait.unwrap_or_default())),
        ("speculation", policy.speculation.to_string()),
    ];
    let executable = std::env::current_exe().unwrap_or_default();
    Ok(Event::ApplicationStarted {
        name: executable.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        started_at: SystemTime::now(),
        settings: settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
    })
}
