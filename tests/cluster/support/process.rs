//! Processes that a test starts, watches and ends.

use std::{
    env, fs,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::wait_for;

const DRIVER_VARIABLE: &str = "FIRESTEEL_TEST_IS_DRIVER";

/// A child whose output is kept. It is killed on drop.
pub struct Process {
    child: Child,
    outputs: [NamedTempFile; 2],
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let outputs = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = outputs.each_ref().map(|file| file.reopen().unwrap());
        let child = command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")), outputs }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(&self.outputs[0]).unwrap())
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(&self.outputs[1]).unwrap())
    }

    /// The rest of the first whole line of standard error that has this text.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) -> String {
        wait_for(text, || Some(self.stderr().split_once(text)?.1.split_once('\n')?.0.to_owned()))
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("a process to end", || self.child.try_wait().unwrap())
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            eprintln!("--- process {} printed:\n{}{}", self.id(), self.stdout(), self.stderr());
        }
    }
}

/// A command that runs the calling test again in a new process, where this call runs `driver` and exits.
pub fn driver_process(driver: impl FnOnce()) -> Command {
    if env::var_os(DRIVER_VARIABLE).is_some() {
        driver();
        std::process::exit(0);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    command.env(DRIVER_VARIABLE, "1");
    command
}

/// A process's state letter and parent.
fn status(pid: u32) -> Option<(String, u32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.to_owned(), fields.next()?.parse().ok()?))
}

pub fn is_alive(pid: u32) -> bool {
    status(pid).is_some_and(|(state, _)| state != "Z")
}

pub fn children(parent: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| status(pid).is_some_and(|(state, of)| of == parent && state != "Z")).collect()
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// `kill -9` of the calling process.
pub fn die() {
    signal(std::process::id(), Signal::KILL);
}
