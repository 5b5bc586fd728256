//! Running the current test again in a process of its own.

use std::{env, process::Command};

const ROLE: &str = "FIRESTEEL_TEST_CHILD";

/// In the child, what its parent passed to [`command`].
pub fn argument() -> Option<String> {
    env::var(ROLE).ok()
}

/// Runs only the calling test, after the words of `wrapper`.
pub fn command(wrapper: &[&str], argument: &str) -> Command {
    let executable = env::current_exe().unwrap();
    let words: Vec<_> = wrapper.iter().copied().chain(executable.to_str()).collect();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).env(ROLE, argument);
    // The UI's history would count as the engine's memory.
    command.env("FIRESTEEL_UI", "off");
    command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    command
}

/// Runs `body` in a child, and fails if that does.
pub fn alone(wrapper: &[&str], body: impl FnOnce()) {
    if argument().is_some() {
        return body();
    }
    let output = command(wrapper, "alone").output().unwrap();
    let printed = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
    assert!(output.status.success() && printed.contains("1 passed"), "{}\n{printed}", output.status);
}

/// The memory of this process that no file backs, in bytes.
pub fn anonymous_memory() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB"));
    kibibytes.unwrap().parse::<u64>().unwrap() << 10
}
