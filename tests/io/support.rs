//! What the tests share: contexts, scratch folders and child processes.

use std::{
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use firesteel::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

/// A context that refuses any closure which could not be sent to a cluster.
pub fn context() -> Context {
    static SHARED: LazyLock<Context> = LazyLock::new(|| context_on("local[2]"));
    SHARED.clone()
}

pub fn context_on(master: &str) -> Context {
    firesteel::builder().master(master).strict().build().unwrap()
}

/// The same cases in every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() }
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("firesteel-io").unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The sorted names in one of its folders, hidden ones included.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        sorted(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect())
    }
}

/// A file that is kept with the tests.
pub fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/io/data").join(name)
}

pub fn partition_sizes<T>(rdd: &Rdd<T>) -> Vec<usize> {
    rdd.run_job(|_, records| Ok(records.count())).unwrap()
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

pub fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: firesteel::Result<T>, expected: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(expected.iter().all(|part| message.contains(part)), "expected {expected:?} in: {message}");
}

/// Runs the current test again in a process of its own, where [`child_role`] returns `role`.
pub fn child(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--include-ignored", "--nocapture"]);
    command.env("IO_TEST_ROLE", role);
    command
}

pub fn child_role() -> Option<String> {
    std::env::var("IO_TEST_ROLE").ok()
}

/// True for just one caller, among all processes.
pub fn is_first_to_claim(marker: &Path) -> bool {
    fs::File::create_new(marker).is_ok()
}

/// Ends this process at once, as a power cut would.
#[cfg(unix)]
pub fn die() -> ! {
    Command::new("sh").args(["-c", "kill -9 $PPID"]).status().unwrap();
    unreachable!("the process was killed")
}
