//! All that it takes to start an executor for a driver.

use std::{
    env,
    ffi::OsString,
    fmt,
    fs::File,
    io::{self, Read},
    net::SocketAddr,
    path::PathBuf,
    sync::OnceLock,
    time::Duration,
};

use firesteel_rdd_core::{ClusterSettings, Result, Secret};
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use crate::net::Transport;

/// This process's executable, even if its file has since been rebuilt or deleted.
pub(crate) const OWN_EXECUTABLE: &str = "/proc/self/exe";

/// One context's run on a cluster.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Application {
    /// The executable's file name.
    pub name: String,
    /// The hash of the executable.
    pub executable: Digest,
    /// The processor architecture that it was built for.
    pub architecture: String,
    /// Where the driver listens.
    pub driver: SocketAddr,
    /// The secret that the driver and its executors share, which is new for each application.
    pub secret: Secret,
    /// How long any of its processes may be silent.
    pub heartbeat_timeout: Duration,
    /// The driver's environment variables that executors are to have.
    pub environment: Vec<(String, OsString)>,
    /// The driver's working directory, which is also an executor's if its machine has it.
    pub directory: OsString,
}

impl Application {
    pub(crate) fn of_this_process(settings: &ClusterSettings, driver: SocketAddr, secret: Secret) -> Result<Self> {
        let path = PathBuf::from(env::args_os().next().unwrap_or_default());
        let names = settings.executor_env.iter().map(String::as_str).chain(["RUST_BACKTRACE"]);
        Ok(Self {
            name: path.file_name().unwrap_or("executor".as_ref()).to_string_lossy().into_owned(),
            executable: Digest::of_this_process()?,
            architecture: env::consts::ARCH.to_owned(),
            driver,
            secret,
            heartbeat_timeout: settings.heartbeat_timeout,
            environment: names.filter_map(|name| Some((name.to_owned(), env::var_os(name)?))).collect(),
            directory: env::current_dir().unwrap_or_default().into(),
        })
    }

    pub(crate) fn transport(&self) -> Transport {
        Transport::new(&self.secret, self.heartbeat_timeout)
    }
}

/// The SHA-256 hash of an executable. It prints in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(pub(crate) [u8; 32]);

impl Digest {
    pub(crate) fn of_this_process() -> io::Result<Self> {
        static OWN: OnceLock<Digest> = OnceLock::new();
        if let Some(digest) = OWN.get() {
            return Ok(*digest);
        }
        let digest = File::open(OWN_EXECUTABLE).and_then(Self::of).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot read this program from {OWN_EXECUTABLE}: {error}"))
        })?;
        Ok(*OWN.get_or_init(|| digest))
    }

    pub(crate) fn of(mut content: impl Read) -> io::Result<Self> {
        let (mut hash, mut buffer) = (Context::new(&SHA256), vec![0; 256 << 10]);
        loop {
            match content.read(&mut buffer)? {
                0 => return Ok(Self(hash.finish().as_ref().try_into().expect("SHA-256 has 32 bytes"))),
                count => hash.update(&buffer[..count]),
            }
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
