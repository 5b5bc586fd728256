//! What the tests share.

mod board;
mod cluster;
mod events;
mod process;

use std::{
    thread,
    time::{Duration, Instant},
};

pub use board::Board;
pub use cluster::{Cluster, SECRET, command};
pub use events::Events;
use firesteel::prelude::*;
pub use process::{Process, children, die, driver_process, is_alive, signal};

/// Long enough for a loaded machine. Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// Waits for something that another process does.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

pub fn local() -> Context {
    firesteel::builder().master("local[2]").build().unwrap()
}

/// Executors of one core each.
pub fn local_cluster(executors: usize) -> firesteel::Builder {
    firesteel::builder().master(format!("local-cluster[{executors},1]"))
}

pub fn numbers(sc: &Context, count: u64, partitions: usize) -> Rdd<u64> {
    sc.range_with(0..count, partitions)
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}
