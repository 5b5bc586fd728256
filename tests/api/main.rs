//! The RDD operations as a user meets them.

mod accumulators;
mod arguments;
mod capture;
mod compile_errors;
mod jobs;
mod large_data;
mod pipe;
mod positions;
mod pregel;
mod properties;
#[path = "../support/spills.rs"]
mod spills;
mod storage;

use std::{fmt::Debug, time::Duration};

use firesteel::Context;

/// How long to wait for something that must happen, before calling it a hang.
const PATIENCE: Duration = Duration::from_secs(120);

fn strict() -> Context {
    firesteel::builder().strict().build().unwrap()
}

/// A strict context whose tasks run in this process, so that a test can reach them through statics.
fn strict_local() -> firesteel::Builder {
    firesteel::builder().master("local[2]").strict()
}

fn sorted<T: Ord>(records: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut records = Vec::from_iter(records);
    records.sort();
    records
}

#[track_caller]
fn assert_fails<T: Debug>(result: firesteel::Result<T>, text: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(text), "`{text}` is not in: {error}");
}
