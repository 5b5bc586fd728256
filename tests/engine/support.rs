//! A context whose events and scratch files a test can look at.

use std::{
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, channel},
};

use firesteel::{
    Event, TaskMetrics,
    dag_scheduler::{TaskInfo, TaskOutcome},
    prelude::*,
};
use tempfile::TempDir;

pub const ROOMY: u64 = 1 << 30;

/// Small enough that every map output is a file and every operator spills.
pub const TIGHT: u64 = 16 << 10;

pub struct Engine {
    pub sc: Context,
    events: Receiver<Event>,
    pub scratch: TempDir,
}

impl Engine {
    pub fn new(threads: usize, memory: u64) -> Self {
        let (scratch, (sender, events)) = (tempfile::tempdir().unwrap(), channel());
        let builder = firesteel::builder().master(format!("local[{threads}]")).memory(memory);
        let listener = move |event: &Event| drop(sender.send(event.clone()));
        Self { sc: builder.local_dirs([scratch.path()]).listener(listener).build().unwrap(), events, scratch }
    }

    /// What has happened since the last look.
    pub fn events(&self) -> Vec<Event> {
        self.events.try_iter().collect()
    }

    /// The tasks that have ended since the last look.
    pub fn tasks(&self) -> Vec<(TaskInfo, TaskOutcome, TaskMetrics)> {
        let ended = |event| match event {
            Event::TaskEnded { task, outcome, metrics, .. } => Some((task, outcome, metrics)),
            _ => None,
        };
        self.events().into_iter().filter_map(ended).collect()
    }

    /// How many records have been spilled since the last look.
    pub fn spilled(&self) -> u64 {
        self.tasks().iter().map(|(.., metrics)| metrics.spill.records).sum()
    }
}

/// The scratch files under `root` whose names start with `kind`, oldest first.
pub fn files(root: &Path, kind: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(root).unwrap().flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    let number = |path: &Path| path.file_name()?.to_str()?.strip_prefix(kind)?.strip_prefix('-')?.parse::<u64>().ok();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| number(path).is_some()).collect();
    files.sort_by_key(|path| number(path));
    files
}

pub fn sorted<T: firesteel::Data + Ord>(rdd: &Rdd<T>) -> Vec<T> {
    let mut records = rdd.collect().unwrap();
    records.sort();
    records
}

#[track_caller]
pub fn assert_fails_with<T: Debug>(result: firesteel::Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}

#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Modulo(pub usize);

impl Partitioner for Modulo {
    type Key = usize;

    fn num_partitions(&self) -> usize {
        self.0
    }

    fn partition(&self, key: &usize) -> usize {
        key % self.0
    }
}
