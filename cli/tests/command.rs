//! The `firesteel` command, as an operator first meets it.
#![cfg(target_os = "linux")]

mod pages;

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

fn firesteel(home: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_firesteel"));
    command.args(arguments).env_clear().env("HOME", home).env("TMPDIR", home).stderr(Stdio::piped());
    command
}

struct Running(Child);

impl Running {
    /// What follows `text` on the first line of the log that has it.
    fn logged(&mut self, text: &str) -> String {
        let lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines();
        lines.map(Result::unwrap).find_map(|line| Some(line.split_once(text)?.1.to_owned())).expect(text)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_master_and_an_agent_of_one_user_need_no_set_up() {
    let home = tempfile::tempdir().unwrap();
    let mut master = Running(firesteel(home.path(), &["master", "--listen", "127.0.0.1:0"]).spawn().unwrap());
    let address = master.logged("listening at ");
    let agent = ["agent", "--master", &address, "--cores", "3", "--memory", "1GiB", "--host", "anvil"];
    let _agent = Running(firesteel(home.path(), &agent).spawn().unwrap());
    assert_eq!(master.logged("on anvil joined with "), "3 CPUs and 1.0 GiB");
}

#[test]
fn mistakes_are_named() {
    let home = tempfile::tempdir().unwrap();
    let refusal = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    let master = ["master", "--listen", "127.0.0.1:0"];
    assert!(refusal(&mut firesteel(home.path(), &["agent", "--master", "localhost"])).contains("HOST:PORT"));
    assert!(refusal(&mut firesteel(home.path(), &["agent", "--master", "127.0.0.1:0"])).contains("FIRESTEEL_SECRET"));
    let short = refusal(firesteel(home.path(), &master).env("FIRESTEEL_SECRET", "hunter2"));
    assert!(short.contains("32 characters") && !short.contains("hunter2"), "{short}");
    let unitless = refusal(firesteel(home.path(), &master).env("FIRESTEEL_HEARTBEAT_TIMEOUT", "30"));
    assert!(unitless.contains("FIRESTEEL_HEARTBEAT_TIMEOUT"), "{unitless}");
}
