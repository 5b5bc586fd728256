//! A standalone cluster of real `firesteel` processes.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::{Process, children};

pub const SECRET: &str = "a-secret-for-tests-and-nothing-else";

/// The `firesteel` command, with the tests' secret.
pub fn command() -> Command {
    // Cargo says where a command is only to the tests of its own package.
    let path = env::current_exe().unwrap().ancestors().map(|folder| folder.join("firesteel")).find(|it| it.is_file());
    let mut command = Command::new(path.expect("the command is missing: run `cargo build -p firesteel-cli`"));
    command.env("FIRESTEEL_SECRET", SECRET);
    command
}

pub struct Cluster {
    pub agents: Vec<Process>,
    pub master: Process,
    pub address: String,
    folder: TempDir,
}

impl Cluster {
    /// A master, and agents called `host0`, `host1` and so on, each with one core.
    pub fn start(agents: usize) -> Self {
        // On a loopback address of its own, no other test can take its port while it restarts.
        let (master, address) =
            master(&format!("127.{}.{}.1:0", rand::random_range(1..255), rand::random::<u8>()), SECRET);
        let mut cluster = Self { agents: Vec::new(), master, address, folder: tempfile::tempdir().unwrap() };
        (0..agents).for_each(|_| cluster.add_agent(|_| {}));
        cluster
    }

    pub fn add_agent(&mut self, adjust: impl FnOnce(&mut Command)) {
        self.agents.push(self.agent(self.agents.len(), adjust));
    }

    pub fn restart_agent(&mut self, index: usize) {
        self.agents[index].kill();
        self.agents[index] = self.agent(index, |_| {});
    }

    pub fn restart_master(&mut self) {
        self.restart_master_with_secret(SECRET);
    }

    pub fn restart_master_with_secret(&mut self, secret: &str) {
        self.master.kill();
        self.master = master(&self.address, secret).0;
    }

    pub fn scratch(&self, agent: usize) -> PathBuf {
        self.folder().join(format!("host{agent}"))
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn executors(&self) -> Vec<u32> {
        self.agents.iter().flat_map(|agent| children(agent.id())).collect()
    }

    pub fn builder(&self) -> firesteel::Builder {
        let builder = firesteel::builder().master(format!("firesteel://{}", self.address));
        builder.configure(|settings| settings.cluster.secret = Some(SECRET.parse().unwrap()))
    }

    fn agent(&self, index: usize, adjust: impl FnOnce(&mut Command)) -> Process {
        let mut command = command();
        command.args(["agent", "--master", &self.address, "--cores", "1", "--memory", "256MiB"]);
        command.args(["--host", &format!("host{index}"), "--local-dirs"]).arg(self.scratch(index));
        adjust(&mut command);
        let agent = Process::start(&mut command);
        agent.wait_for_log("offering");
        agent
    }
}

fn master(listen: &str, secret: &str) -> (Process, String) {
    let master = Process::start(command().args(["master", "--listen", listen]).env("FIRESTEEL_SECRET", secret));
    let address = master.wait_for_log("firesteel://");
    (master, address)
}
