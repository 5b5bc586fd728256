//! Giving executors back while the driver has nothing for them to do.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use super::roster::Roster;
use crate::news::News;

/// An executor that holds map outputs or cached partitions is kept this many times as long, since they would have to
/// be computed again.
const DATA_PATIENCE: u32 = 30;

/// Whether the driver has tasks. Each job changes this twice, so a change wakes nobody unless it must.
pub(super) struct Activity(Mutex<State>);

struct State {
    idle_since: Option<Instant>,
    wants_executors: bool,
}

impl Activity {
    /// A new driver is about to need executors, and asks for them at once.
    pub(super) fn new(roster: &Roster) -> Self {
        roster.tell_launcher(News::Demand(true));
        Self(Mutex::new(State { idle_since: Some(Instant::now()), wants_executors: true }))
    }

    pub(super) fn set_busy(&self, is_busy: bool, roster: &Roster) {
        let mut state = self.0.lock();
        state.idle_since = (!is_busy).then(|| state.idle_since.unwrap_or_else(Instant::now));
        if is_busy && !std::mem::replace(&mut state.wants_executors, true) {
            roster.tell_launcher(News::Demand(true));
        }
    }

    pub(super) async fn give_back_after(&self, timeout: Duration, roster: &Roster) -> ! {
        loop {
            let idle_for = self.let_go_if_idle(timeout, roster);
            if idle_for >= timeout {
                let executors: Vec<_> = roster.ready.lock().keys().copied().collect();
                let is_spare = |id: &_| idle_for / DATA_PATIENCE >= timeout || !roster.scheduler.holds_data(*id);
                executors.into_iter().filter(is_spare).for_each(|id| roster.dismiss(id, "its driver was idle"));
            }
            sleep_until(Instant::now() + timeout.checked_sub(idle_for).unwrap_or(timeout)).await;
        }
    }

    /// Returns how long the driver has been idle.
    fn let_go_if_idle(&self, timeout: Duration, roster: &Roster) -> Duration {
        let mut state = self.0.lock();
        let idle_for = state.idle_since.map_or(Duration::ZERO, |since| since.elapsed());
        if idle_for >= timeout && std::mem::take(&mut state.wants_executors) {
            roster.tell_launcher(News::Demand(false));
        }
        idle_for
    }
}
