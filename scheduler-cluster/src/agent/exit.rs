//! Saying why an executor's process ended.

use std::{fs, os::unix::process::ExitStatusExt, process::ExitStatus};

/// How many processes the kernel has killed for lack of memory, on this machine or in any of its containers.
pub(super) fn out_of_memory_kills() -> Option<u64> {
    fs::read_to_string("/proc/vmstat").ok()?.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

/// Makes an executor the kernel's first choice when memory runs out, ahead of its agent and of any driver.
pub(super) fn volunteer_for_out_of_memory_kill(pid: u32) {
    let _ = fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
}

/// `ran_out_of_memory` is whether the kernel killed any process for that reason while this one lived.
pub(super) fn describe(status: ExitStatus, ran_out_of_memory: bool, last_words: &str) -> String {
    let cause = match status.signal() {
        Some(libc::SIGKILL) if ran_out_of_memory => {
            "it was killed (SIGKILL), and its machine or container has run out of memory. Lower FIRESTEEL_MEMORY or \
             FIRESTEEL_EXECUTOR_CORES, or have closures hold less at once"
                .to_owned()
        }
        Some(libc::SIGKILL) => "it was killed (SIGKILL), by a person or by a limit such as one on memory".to_owned(),
        Some(libc::SIGABRT) => "it aborted (SIGABRT)".to_owned(),
        Some(libc::SIGSEGV) => "it crashed (SIGSEGV)".to_owned(),
        _ => format!("it ended with {status}"),
    };
    let advice = advice(last_words);
    if last_words.is_empty() { cause } else { format!("{cause}. It last printed:\n{last_words}{advice}") }
}

/// What to do about a program that printed this and ended, on a line of its own, or nothing.
pub(crate) fn advice(last_words: &str) -> &'static str {
    if last_words.contains("GLIBC_") {
        "\nThat machine's glibc is older than the one this program was built with. Build on that machine, or with \
         cargo-zigbuild for its glibc"
    } else {
        ""
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kill_is_put_down_to_memory_only_if_the_kernel_ran_out() {
        let describe = |signal, ran_out| describe(ExitStatus::from_raw(signal), ran_out, "");
        assert!(describe(libc::SIGKILL, true).contains("has run out of memory"));
        assert!(!describe(libc::SIGKILL, false).contains("has run out of memory"));
        assert!(!describe(libc::SIGABRT, true).contains("memory"));
    }
}
