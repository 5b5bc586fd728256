//! Programs that misbehave at the other end of a pipe.
#![cfg(unix)]

use std::{assert_matches, sync::mpsc::channel};

use firesteel::{Error, prelude::*};
use rustix::process::{Pid, test_kill_process};

use crate::{PATIENCE, assert_fails, strict};

fn through_shell(records: u64, script: &str) -> Rdd<String> {
    strict().range_with(0..records, 1).pipe(["sh", "-c", script])
}

fn is_running(pid: &str) -> bool {
    test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok()
}

#[test]
fn far_more_than_a_pipe_holds_streams_through() {
    let numbers = strict().range_with(0..200_000, 2);
    assert_eq!(numbers.pipe(["cat"]).try_map(|line| Ok(line.parse::<i32>()?)).collect(), numbers.collect());
}

#[test]
fn an_error_status_fails_the_task_with_standard_error() {
    let failing = through_shell(100_000, "echo partial; echo 'no such table' >&2; exit 3");
    assert_fails(failing.collect(), "`sh` ended with exit status: 3. Its standard error: no such table");
    assert_fails(through_shell(1, "kill -9 $$").collect(), "SIGKILL");
    assert_fails(strict().range(0..1).pipe(["no-such-program"]).collect(), "cannot run `no-such-program`");
}

#[test]
fn output_that_is_not_text_fails_the_task() {
    assert_fails(through_shell(1, r"printf 'caf\351\n'").collect(), "`sh` printed a line that is not text");
}

#[test]
fn a_flood_of_standard_error_blocks_nothing_and_only_its_end_is_quoted() {
    let flood = "head -c 5000000 /dev/zero | tr '\\0' x >&2";
    assert_eq!(through_shell(100_000, &format!("{flood}; cat")).count(), Ok(100_000));
    let error = through_shell(1, &format!("{flood}; echo last words >&2; false")).count().unwrap_err().to_string();
    assert!(error.ends_with("xlast words") && error.len() < 5000, "{} bytes", error.len());
}

#[test]
fn a_program_may_stop_reading_an_endless_input() {
    assert_eq!(through_shell(u64::MAX, "head -n 2").collect().unwrap(), ["0", "1"]);
}

#[test]
fn a_program_whose_output_is_not_read_to_its_end_is_killed() {
    for script in ["echo $$; exec cat", "echo $$; exec yes", "echo $$; exec sleep 1000"] {
        for records in [1, u64::MAX] {
            assert!(!is_running(&through_shell(records, script).first().unwrap().unwrap()), "{script}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_killed_program_started_is_killed_too() {
    let pid = through_shell(u64::MAX, "sleep 1000 & echo $!; wait").first().unwrap().unwrap();
    // It is not this process's child, so it may linger unreaped.
    let has_ended = || std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "));
    let deadline = std::time::Instant::now() + PATIENCE;
    while !has_ended() {
        assert!(std::time::Instant::now() < deadline, "process {pid} is still there");
        std::thread::yield_now();
    }
}

#[test]
fn a_program_whose_input_fails_never_sees_it_end() {
    let folder = tempfile::tempdir().unwrap();
    let committed = folder.path().join("committed");
    let failing = strict().range_with(0..100_000, 1).try_inspect(|n| {
        anyhow::ensure!(*n < 90_000, "a bad record");
        Ok(())
    });
    let script = "while read -r line; do :; done; : > \"$0\"";
    assert_fails(failing.pipe(["sh", "-c", script, committed.to_str().unwrap()]).count(), "a bad record");
    assert!(!committed.exists());
}

#[test]
fn cancelling_kills_a_program_that_hangs() {
    let sc = firesteel::builder().master("local[1]").build().unwrap();
    for script in ["echo $$; exec sleep 1000", "echo $$; exec sleep 1000 >&- <&-"] {
        let (sender, pids) = channel();
        let lines = sc.range_with(0..u64::MAX, 1).pipe(["sh", "-c", script]);
        let job = lines.spawn(|lines| lines.for_each(move |pid| sender.send(pid).unwrap()));
        let pid = pids.recv_timeout(PATIENCE).unwrap();
        assert!(is_running(&pid));
        job.cancel();
        assert_matches!(job.wait(), Err(Error::Cancelled { .. }));
        // The only core is free once the cancelled task has ended.
        sc.range_with(0..2, 2).count().unwrap();
        assert!(!is_running(&pid));
    }
}

#[test]
fn arguments_stay_text_and_lines_end_as_people_end_them() {
    let echoed = strict().range_with(0..1, 1).pipe(["echo", "$HOME; `id` *"]);
    assert_eq!(echoed.collect().unwrap(), ["$HOME; `id` *"]);
    assert_eq!(through_shell(0, r"printf 'a\r\n\nb'").collect().unwrap(), ["a", "", "b"]);
    assert_fails(
        firesteel::builder().memory(1 << 20).build().unwrap().range_with(0..1, 1).pipe(["cat", "/dev/zero"]).count(),
        "a line that does not fit",
    );
}
