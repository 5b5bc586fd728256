//! Every setting, in one typed place.

mod cluster;
mod master;
mod observers;
mod variable;

use std::path::PathBuf;

use bytesize::ByteSize;
pub use cluster::{ClusterSettings, Secret};
pub use master::Master;
pub use observers::ObserverSettings;
use variable::{parsed, switch};

use crate::error::{Error, Result};

/// Below this a budget is surely a typing mistake, such as `512` for `512MiB`.
const LEAST_MEMORY: u64 = 1 << 10;

/// How a context runs. Each field names the environment variable that sets it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// `FIRESTEEL_MASTER`: where tasks run. By default, the first backend that the build has.
    pub master: Option<Master>,
    /// `FIRESTEEL_MEMORY`: each process's memory budget in bytes. By default, half of its container or of RAM.
    pub memory: Option<u64>,
    /// `FIRESTEEL_LOCAL_DIRS`: folders for shuffle and spill files, separated by commas.
    pub local_dirs: Vec<PathBuf>,
    /// `FIRESTEEL_MAX_RESULT_SIZE`: the most bytes that one job may return to the driver.
    pub max_result_size: Option<u64>,
    /// `FIRESTEEL_CHECKPOINT_DIR`: a folder or URL for checkpoints, which every executor can reach.
    pub checkpoint_dir: Option<String>,
    /// The web UI, the event log and the progress bar.
    pub observers: ObserverSettings,
    /// `FIRESTEEL_STRICT`: refuse closures that a cluster would refuse, even on the local backend.
    pub strict: bool,
    /// What matters only on a cluster.
    pub cluster: ClusterSettings,
}

impl Settings {
    /// The defaults, overridden by whatever the environment sets.
    pub fn from_env() -> Result<Self> {
        let bytes = |name| Ok::<_, Error>(parsed::<ByteSize>(name)?.map(|size| size.as_u64()));
        let local_dirs = parsed::<String>("FIRESTEEL_LOCAL_DIRS")?.unwrap_or_default();
        Ok(Self {
            master: parsed("FIRESTEEL_MASTER")?,
            memory: bytes("FIRESTEEL_MEMORY")?,
            local_dirs: local_dirs.split(',').map(str::trim).filter(|dir| !dir.is_empty()).map(Into::into).collect(),
            max_result_size: bytes("FIRESTEEL_MAX_RESULT_SIZE")?,
            checkpoint_dir: parsed("FIRESTEEL_CHECKPOINT_DIR")?,
            observers: ObserverSettings::from_env()?,
            strict: switch("FIRESTEEL_STRICT")?.unwrap_or(false),
            cluster: ClusterSettings::from_env()?,
        })
    }

    /// This process's memory budget, in bytes.
    pub fn memory_budget(&self) -> Result<u64> {
        match self.memory {
            Some(bytes) if bytes < LEAST_MEMORY => Err(Error::Setting {
                name: "FIRESTEEL_MEMORY",
                value: bytes.to_string(),
                reason: "expected a size with a unit, such as 512MiB, of at least 1KiB".to_owned(),
            }),
            Some(bytes) => Ok(bytes),
            None => Ok(firesteel_shuffle::default_budget()),
        }
    }

    /// The most bytes that one job may return: by default half of the budget, and at least 64 MiB.
    pub fn result_limit(&self) -> Result<u64> {
        Ok(self.max_result_size.unwrap_or((self.memory_budget()? / 2).max(64 << 20)))
    }
}
