//! How patient a scheduler is.

use std::time::Duration;

/// The limits and waits by which a scheduler places and retries tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// How many times a task whose closure fails is tried. Failures from outside the program get at least four tries.
    pub task_attempts: u32,
    /// How many attempts at a stage in a row may fail to fetch their input before its jobs fail.
    pub stage_attempts: u32,
    /// How long tasks turn down free slots that are far from their data. With `None`, locality is never looked up.
    pub locality_wait: Option<Duration>,
    /// How long a host that keeps failing gets no tasks. With `None`, a failed task does not avoid its executor either.
    pub exclusion: Option<Duration>,
    /// Whether a task that is far slower than the rest of its stage gets a second copy on another executor.
    pub speculation: bool,
    /// How long tasks wait while there is no executor at all, before their jobs fail.
    pub executor_wait: Duration,
    /// How long the end of a job waits for the tasks that it has killed.
    pub kill_wait: Duration,
}

impl Policy {
    /// For executors that come and go, on many hosts.
    pub fn cluster() -> Self {
        Self {
            task_attempts: 4,
            stage_attempts: 4,
            locality_wait: Some(Duration::from_millis(500)),
            exclusion: Some(Duration::from_secs(300)),
            speculation: false,
            executor_wait: Duration::from_secs(120),
            kill_wait: Duration::from_secs(1),
        }
    }

    /// For one executor, where no place is better than another.
    pub fn local(task_attempts: u32) -> Self {
        Self { task_attempts, locality_wait: None, exclusion: None, ..Self::cluster() }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::cluster()
    }
}
