//! What a whole program prints and leaves behind. Each test runs this binary again, as [`program`].
#![cfg(target_os = "linux")]

use std::{
    env, fs,
    io::{BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
};

use firesteel::EventLogReader;
use serde_json::json;

use crate::site::{Site, column, wait_until};

const ROLE: &str = "FIRESTEEL_TEST_PROGRAM";
const ARGUMENTS: [&str; 4] = ["program::program", "--exact", "--ignored", "--nocapture"];

/// A quick job, and then one whose last task waits for a line on stdin.
#[test]
#[ignore = "the other tests of this module run it"]
fn program() {
    if env::var_os(ROLE).is_some() {
        let sc = firesteel::builder().master("local[1]").build().unwrap();
        sc.range_with(0..3, 3).count().unwrap();
        sc.range_with(0..3, 3).for_each(|n| drop((n == 2).then(|| std::io::stdin().lines().next()))).unwrap();
        println!("the action returned");
    }
}

fn start(command: &mut Command) -> Child {
    command.env(ROLE, "1").env("TERM", "xterm").env("FIRESTEEL_UI", "on").env("FIRESTEEL_UI_PORT", "0");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn on_a_terminal_a_slow_job_has_a_bar_that_is_wiped_before_its_action_returns() {
    let mut script = Command::new("script");
    script.env("PROGRAM", env::current_exe().unwrap()).env("SHELL", "/bin/sh");
    let line = format!("stty rows 24 cols 100; \"$PROGRAM\" {}", ARGUMENTS.join(" "));
    let mut child = start(script.args(["--quiet", "--return", "--command", &line, "/dev/null"]));
    let (mut output, mut drawn) = (child.stdout.take().unwrap(), Vec::new());
    while !drawn.ends_with(b"2/3 tasks") {
        let mut byte = [0];
        output.read_exact(&mut byte).unwrap();
        drawn.extend(byte);
    }
    assert!(String::from_utf8(drawn).unwrap().contains("for_each at program.rs:"));

    child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    let rest = std::io::read_to_string(output).unwrap();
    assert!(child.wait().unwrap().success());
    let (before, after) = rest.split_once("the action returned").unwrap();
    assert!(before.ends_with("\r\x1b[2K") && !after.contains("tasks"), "{rest:?}");
}

#[test]
fn in_a_pipe_only_the_address_is_printed_and_a_kill_leaves_a_log_that_opens() {
    let (logs, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(ARGUMENTS).env("FIRESTEEL_EVENT_LOG", logs.path()).env("FIRESTEEL_LOCAL_DIRS", scratch.path());
    let mut child = start(&mut command);
    let mut printed = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let live = Site { url: printed.next().unwrap().strip_prefix("Firesteel's UI is at ").unwrap().to_owned() };
    wait_until("a bar is overdue", || {
        let (jobs, application) = (live.api("jobs"), live.api("application"));
        jobs[1]["started"]["secs"]
            .as_u64()
            .is_some_and(|started| application["now"]["secs"].as_u64() > Some(started + 2))
    });
    let log = logs.path().read_dir().unwrap().next().unwrap().unwrap().path();
    wait_until("the last task is logged", || fs::read_to_string(&log).unwrap().matches("task_started").count() == 6);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(printed.next(), None);

    let (_ui, history) = Site::replay(EventLogReader::open(&log).unwrap().map(Result::unwrap));
    assert_eq!(column(&history.api("jobs"), "/status"), json!(["succeeded", "unfinished"]));
    assert_eq!(history.api("application")["jobs"]["unfinished"], 1);
    assert_eq!(column(&history.api("stages/1/tasks"), "/status"), json!(["succeeded", "succeeded", "unfinished"]));
}
