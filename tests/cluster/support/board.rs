//! A folder through which a test and its closures, in whatever process, signal to each other.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::wait_until;

#[derive(Clone, Serialize, Deserialize)]
pub struct Board(PathBuf);

impl Board {
    /// The board lasts as long as the folder.
    pub fn new() -> (firesteel::Shared<Self>, TempDir) {
        let folder = tempfile::tempdir().unwrap();
        (firesteel::share(Self::at(folder.path())), folder)
    }

    pub fn at(folder: impl AsRef<Path>) -> Self {
        Self(folder.as_ref().to_owned())
    }

    /// True for exactly one caller.
    pub fn is_first(&self, topic: &str) -> bool {
        File::create_new(self.0.join(topic)).is_ok()
    }

    pub fn post(&self, topic: &str, note: impl ToString) {
        let mut file = File::options().create(true).append(true).open(self.0.join(topic)).unwrap();
        file.write_all((note.to_string() + "\n").as_bytes()).unwrap();
    }

    pub fn notes(&self, topic: &str) -> Vec<String> {
        fs::read_to_string(self.0.join(topic)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The first note on a topic, once there is one.
    #[track_caller]
    pub fn wait(&self, topic: &str) -> String {
        wait_until(topic, || !self.notes(topic).is_empty());
        self.notes(topic).remove(0)
    }
}
