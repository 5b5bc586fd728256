//! Watching a scheduler.

use super::handle::SchedulerHandle;
use crate::event::Event;

/// Sees every [`Event`], in order. Any `FnMut(&Event)` is a listener.
///
/// It is called with the scheduler locked, so it should be quick, and it cannot run an action. One that panics misses
/// that event, and no job is affected.
pub trait Listener: Send + 'static {
    /// Takes in one event.
    fn on_event(&mut self, event: &Event);

    /// Called once, before the first event, with the means to [cancel a job](SchedulerHandle::cancel_job).
    fn attach(&mut self, _scheduler: SchedulerHandle) {}
}

impl<F: FnMut(&Event) + Send + 'static> Listener for F {
    fn on_event(&mut self, event: &Event) {
        self(event);
    }
}
