//! The settings that matter only on a cluster.

use std::{
    env, fmt,
    net::{IpAddr, SocketAddr},
    num::NonZero,
    path::PathBuf,
    str::FromStr,
    time::Duration,
};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::variable::{parsed, switch};
use crate::error::{Error, Result};

/// Anyone who can connect can test guesses at a secret offline, so it must be too long to be a password.
const SHORTEST_SECRET: usize = 32;

/// Longer than any run, and short enough to add to a clock.
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// How a context uses a cluster. Each field names the environment variable that sets it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClusterSettings {
    /// `FIRESTEEL_SECRET`: the secret of a standalone cluster. By default, the one in the secret file.
    pub secret: Option<Secret>,
    /// `FIRESTEEL_SECRET_FILE`: by default `~/.config/firesteel/secret`.
    pub secret_file: Option<PathBuf>,
    /// `FIRESTEEL_LISTEN`: the driver's `IP` or `IP:PORT`. By default, any port of the interface that reaches the master.
    pub listen: Option<SocketAddr>,
    /// `FIRESTEEL_MAX_CORES`: the most CPUs that the driver takes. By default, all that it is offered.
    pub max_cores: Option<NonZero<u32>>,
    /// `FIRESTEEL_EXECUTOR_CORES`: the CPUs of each executor. By default, all that its machine has free, or 1 in a Pod.
    pub executor_cores: Option<NonZero<u32>>,
    /// `FIRESTEEL_EXECUTOR_ENV`: the names of the driver's variables that executors get, separated by commas.
    pub executor_env: Vec<String>,
    /// `FIRESTEEL_HEARTBEAT_TIMEOUT`: how long another process may be silent before it counts as dead. By default 30s.
    pub heartbeat_timeout: Duration,
    /// `FIRESTEEL_IDLE_TIMEOUT`: how long a driver with no tasks keeps its executors. By default 60s.
    pub idle_timeout: Duration,
    /// `FIRESTEEL_EXECUTOR_WAIT`: how long a job waits while there is no executor at all. By default 2min.
    pub executor_wait: Duration,
    /// `FIRESTEEL_LOCALITY_WAIT`: how long tasks hold out for a slot near their data. By default, the scheduler's choice.
    pub locality_wait: Option<Duration>,
    /// `FIRESTEEL_TASK_ATTEMPTS`: how many times a failing task is tried. By default, the scheduler's choice.
    pub task_attempts: Option<NonZero<u32>>,
    /// `FIRESTEEL_SPECULATION`: give a task that is far slower than its stage a second copy elsewhere.
    pub speculation: bool,
    /// `FIRESTEEL_K8S_EXECUTORS`: how many executor Pods there are. By default 2.
    pub k8s_executors: NonZero<u16>,
    /// `FIRESTEEL_K8S_MEMORY_LIMIT`: the bytes that each executor Pod requests and is held to. By default 2 GiB a CPU.
    pub k8s_memory_limit: Option<u64>,
    /// `FIRESTEEL_K8S_POD_TEMPLATE`: a YAML or JSON file with a Pod that executor Pods are based on.
    pub k8s_pod_template: Option<PathBuf>,
    /// `FIRESTEEL_K8S_POD_NAME`: the name of the driver's own Pod. By default, its host name.
    pub k8s_pod_name: Option<String>,
}

impl Default for ClusterSettings {
    fn default() -> Self {
        Self {
            secret: None,
            secret_file: None,
            listen: None,
            max_cores: None,
            executor_cores: None,
            executor_env: Vec::new(),
            heartbeat_timeout: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(60),
            executor_wait: Duration::from_secs(120),
            locality_wait: None,
            task_attempts: None,
            speculation: false,
            k8s_executors: NonZero::new(2).expect("2 is not 0"),
            k8s_memory_limit: None,
            k8s_pod_template: None,
            k8s_pod_name: None,
        }
    }
}

impl ClusterSettings {
    pub(super) fn from_env() -> Result<Self> {
        let defaults = Self::default();
        let names = parsed::<String>("FIRESTEEL_EXECUTOR_ENV")?.unwrap_or_default();
        let second = Duration::from_secs(1);
        Ok(Self {
            secret: secret("FIRESTEEL_SECRET")?,
            secret_file: env::var_os("FIRESTEEL_SECRET_FILE").filter(|path| !path.is_empty()).map(Into::into),
            listen: parsed("FIRESTEEL_LISTEN")?.map(|Listen(address)| address),
            max_cores: parsed("FIRESTEEL_MAX_CORES")?,
            executor_cores: parsed("FIRESTEEL_EXECUTOR_CORES")?,
            executor_env: names.split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            heartbeat_timeout: wait("FIRESTEEL_HEARTBEAT_TIMEOUT", second / 10)?.unwrap_or(defaults.heartbeat_timeout),
            idle_timeout: wait("FIRESTEEL_IDLE_TIMEOUT", second / 10)?.unwrap_or(defaults.idle_timeout),
            executor_wait: wait("FIRESTEEL_EXECUTOR_WAIT", second)?.unwrap_or(defaults.executor_wait),
            locality_wait: wait("FIRESTEEL_LOCALITY_WAIT", Duration::ZERO)?,
            task_attempts: parsed("FIRESTEEL_TASK_ATTEMPTS")?,
            speculation: switch("FIRESTEEL_SPECULATION")?.unwrap_or(false),
            k8s_executors: parsed("FIRESTEEL_K8S_EXECUTORS")?.unwrap_or(defaults.k8s_executors),
            k8s_memory_limit: parsed::<ByteSize>("FIRESTEEL_K8S_MEMORY_LIMIT")?.map(|size| size.as_u64()),
            k8s_pod_template: parsed("FIRESTEEL_K8S_POD_TEMPLATE")?,
            k8s_pod_name: parsed("FIRESTEEL_K8S_POD_NAME")?,
        })
    }
}

/// A time with a unit, such as `30s`.
fn wait(name: &'static str, least: Duration) -> Result<Option<Duration>> {
    match parsed::<humantime::Duration>(name)? {
        Some(time) if *time < least => {
            Err(Error::Setting { name, value: time.to_string(), reason: format!("expected at least {least:?}") })
        }
        time => Ok(time.map(|time| LONGEST_WAIT.min(*time))),
    }
}

/// Unlike any other setting, a bad secret is not repeated in the error.
pub(super) fn secret(name: &'static str) -> Result<Option<Secret>> {
    parsed(name).map_err(|error| match error {
        Error::Setting { name, reason, .. } => Error::Setting { name, value: "(hidden)".to_owned(), reason },
        other => other,
    })
}

struct Listen(SocketAddr);

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let any_port = |_| text.parse::<IpAddr>().map(|ip| SocketAddr::new(ip, 0));
        text.parse().or_else(any_port).map(Self).or(Err("expected IP or IP:PORT"))
    }
}

/// Text that proves membership of a cluster. It is made by parsing, and never prints.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(String);

impl Secret {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl FromStr for Secret {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        (text.len() >= SHORTEST_SECRET)
            .then(|| Self(text.to_owned()))
            .ok_or("a secret needs at least 32 characters, chosen at random, as by `openssl rand -hex 32`")
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(hidden)")
    }
}
