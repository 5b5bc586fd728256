//! The model, shared between the scheduler that feeds it and the server that reads it.

use std::{sync::OnceLock, time::Instant};

use firesteel_dag_scheduler::{Event, SchedulerHandle};
use parking_lot::{Mutex, MutexGuard};

use crate::model::Application;

/// Past this many events, the scheduler waits for a page rather than use more memory.
const LONGEST_BACKLOG: usize = 50_000;

/// Events go straight into the model, with no copy and no thread to wake. While a page is being made from it they wait
/// in a backlog instead, so that a large page does not hold up the scheduler.
#[derive(Default)]
pub(crate) struct Store {
    application: Mutex<Application>,
    backlog: Mutex<Vec<Event>>,
    live: OnceLock<(SchedulerHandle, Instant)>,
}

impl Store {
    pub(crate) fn attach(&self, scheduler: SchedulerHandle) {
        let _ = self.live.set((scheduler, Instant::now()));
    }

    /// The scheduler, unless the events come from a log.
    pub(crate) fn scheduler(&self) -> Option<SchedulerHandle> {
        self.live.get().map(|(scheduler, _)| scheduler.clone())
    }

    pub(crate) fn record(&self, event: &Event) {
        let is_backlog_full = || self.backlog.lock().len() >= LONGEST_BACKLOG;
        match self.application.try_lock().or_else(|| is_backlog_full().then(|| self.application.lock())) {
            Some(mut application) => {
                self.catch_up(&mut application);
                application.apply(event);
            }
            None => self.backlog.lock().push(event.clone()),
        }
    }

    /// The application as it is now.
    pub(crate) fn read(&self) -> MutexGuard<'_, Application> {
        let mut application = self.application.lock();
        self.catch_up(&mut application);
        if let Some((_, started)) = self.live.get() {
            application.advance(started.elapsed());
        }
        application
    }

    fn catch_up(&self, application: &mut Application) {
        let backlog = std::mem::take(&mut *self.backlog.lock());
        backlog.iter().for_each(|event| application.apply(event));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use firesteel_dag_scheduler::{JobId, Outcome};
    use firesteel_rdd_core::CallSite;

    use super::*;
    use crate::model::Status;

    #[test]
    fn events_that_come_during_a_read_do_not_wait_and_keep_their_order() {
        let (store, time, job) = (Store::default(), Duration::ZERO, JobId(0));
        let page = store.read();
        store.record(&Event::JobStarted { time, job, action: CallSite::current("count"), stages: Vec::new() });
        assert!(page.jobs.is_empty());
        drop(page);
        store.record(&Event::JobEnded { time, job, outcome: Outcome::Cancelled, accumulators: Vec::new() });
        assert_eq!(store.read().jobs[&job].run.status, Status::Cancelled);
    }
}
