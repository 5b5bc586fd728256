//! The model, shared between the scheduler that feeds it and the server that reads it.

use std::{sync::OnceLock, time::Instant};

use firesteel_dag_scheduler::{Event, Outcome, SchedulerHandle, TaskOutcome};
use parking_lot::{Mutex, MutexGuard};

use crate::model::Application;

/// The weight of events at which it is time to apply them.
const BATCH: usize = 500;

/// The weight at which the scheduler waits for a page rather than use more memory.
const HEAVIEST_BACKLOG: usize = 50_000;

/// Events wait in a backlog, and go into the model a batch at a time or when it is read. So a large page does not hold
/// up the scheduler, and the model does not move from one core's cache to another's with every task.
#[derive(Default)]
pub(crate) struct Store {
    application: Mutex<Application>,
    backlog: Mutex<Backlog>,
    live: OnceLock<(SchedulerHandle, Instant)>,
}

#[derive(Default)]
struct Backlog {
    events: Vec<Event>,
    weight: usize,
}

impl Store {
    pub(crate) fn attach(&self, scheduler: SchedulerHandle) {
        let _ = self.live.set((scheduler, Instant::now()));
    }

    /// The scheduler, unless the events come from a log.
    pub(crate) fn scheduler(&self) -> Option<SchedulerHandle> {
        self.live.get().map(|(scheduler, _)| scheduler.clone())
    }

    /// Adds an event to the backlog, and says whether there is a batch for someone to [`read`](Self::read).
    pub(crate) fn record(&self, event: Event) -> bool {
        let mut backlog = self.backlog.lock();
        backlog.weight += weight(&event);
        backlog.events.push(event);
        let weight = backlog.weight;
        drop(backlog);
        if weight >= HEAVIEST_BACKLOG {
            drop(self.read());
        }
        (BATCH..HEAVIEST_BACKLOG).contains(&weight)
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
        let mut backlog = self.backlog.lock();
        let next = Backlog { events: Vec::with_capacity(backlog.events.len().min(BATCH)), weight: 0 };
        let batch = std::mem::replace(&mut *backlog, next);
        drop(backlog);
        batch.events.into_iter().for_each(|event| application.apply(event));
    }
}

/// About how much memory an event holds, where the smallest weighs 1.
fn weight(event: &Event) -> usize {
    let of_text = |text: &String| text.len() / size_of::<Event>();
    1 + match event {
        Event::JobStarted { stages, .. } => stages.iter().map(|stage| 1 + stage.rdds.len()).sum(),
        Event::StageStarted { info, .. } => info.rdds.len(),
        // A message can be of any length.
        Event::JobEnded { outcome: Outcome::Failed(_), .. }
        | Event::TaskEnded { outcome: TaskOutcome::Failed(_), .. } => BATCH / 2,
        Event::JobEnded { accumulators, .. } => accumulators.iter().map(|(_, total)| 1 + of_text(total)).sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use firesteel_dag_scheduler::JobId;
    use firesteel_rdd_core::CallSite;

    use super::*;

    #[test]
    fn events_do_not_wait_for_a_page_and_do_not_pile_up_without_one() {
        let (store, time) = (Store::default(), Duration::ZERO);
        let run = |id| {
            let job = JobId(id);
            store.record(Event::JobStarted { time, job, action: CallSite::current("count"), stages: Vec::new() });
            store.record(Event::JobEnded { time, job, outcome: Outcome::Cancelled, accumulators: Vec::new() });
        };
        let page = store.read();
        (0..5_000).for_each(run);
        assert!(page.jobs.is_empty());
        drop(page);
        (5_000..30_000).for_each(run);
        assert!(store.backlog.lock().events.len() < HEAVIEST_BACKLOG);
        assert_eq!(store.read().summary.jobs.cancelled, 30_000);
    }
}
