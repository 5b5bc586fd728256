//! Waiting for a message that is probably about to come.
//!
//! Putting a thread to sleep and waking it costs more than the whole of a tiny job, so a waiting thread first stays
//! awake for a moment, yielding to any that has work. Where every core is busy, though, a yield gives away a whole time
//! slice, and going straight to sleep is far quicker.

use std::{
    cell::Cell,
    thread,
    time::{Duration, Instant},
};

use crossbeam::channel::{Receiver, Select};

const STAY_AWAKE: Duration = Duration::from_micros(100);

/// A yield that takes this long has given away a time slice.
const SLOW_YIELD: Duration = Duration::from_millis(1);

/// After a slow yield, a thread goes straight to sleep for this many times as long, which bounds what yielding costs.
const RESPITE: u32 = 10;

thread_local! {
    static RESPITE_ENDS: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Waits for a channel's next message, such as a worker's next task. Returns `None` once the channel is closed.
pub fn receive<T>(channel: &Receiver<T>) -> Option<T> {
    let started = Instant::now();
    if RESPITE_ENDS.get().is_none_or(|end| end <= started) {
        while channel.is_empty() && started.elapsed() < STAY_AWAKE {
            thread::yield_now();
        }
        let waited = started.elapsed();
        RESPITE_ENDS.set((waited > SLOW_YIELD).then(|| started + waited * RESPITE));
    }
    channel.try_recv().ok().or_else(|| {
        // A plain `recv` would yield before it sleeps.
        let mut select = Select::new();
        select.recv(channel);
        select.select().recv(channel).ok()
    })
}
