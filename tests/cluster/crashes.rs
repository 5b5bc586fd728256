//! However an executor ends, the job's error says how, and the context goes on.

use std::{hint::black_box, num::NonZero};

use firesteel::prelude::*;

use crate::support::{assert_mentions, die, local_cluster, numbers};

#[track_caller]
fn assert_fails_with(job: fn(&Rdd<u64>) -> Rdd<u64>, parts: &[&str]) {
    let sc = local_cluster(1).configure(|settings| settings.cluster.task_attempts = NonZero::new(2)).build().unwrap();
    let error = job(&numbers(&sc, 1, 1)).collect().unwrap_err();
    assert_mentions(&error, &["collect at crashes.rs", "partition 0"]);
    assert_mentions(&error, parts);
    assert_eq!(numbers(&sc, 5, 2).count(), Ok(5));
}

#[allow(unconditional_recursion)]
fn bottomless(depth: u64) -> u64 {
    black_box([depth; 64])[0] + bottomless(depth + 1)
}

#[test]
fn a_panic() {
    assert_fails_with(
        |rdd| rdd.map(|_| panic!("no good")),
        &["panicked at tests/cluster/crashes.rs", "no good", "attempt 2"],
    );
}

#[test]
fn an_abort() {
    assert_fails_with(|rdd| rdd.map(|_| std::process::abort()), &["aborted (SIGABRT)"]);
}

#[test]
fn an_exit() {
    assert_fails_with(|rdd| rdd.map(|_| std::process::exit(17)), &["exit status: 17"]);
}

#[test]
fn a_stack_overflow() {
    assert_fails_with(|rdd| rdd.map(bottomless), &["overflowed its stack"]);
}

#[test]
fn a_stack_overflow_upstream_of_an_iterator() {
    assert_fails_with(
        |rdd| rdd.map(bottomless).map_partitions(|records| records.map(|n| n + 1)),
        &["overflowed its stack"],
    );
}

#[test]
fn an_allocation_that_fails() {
    assert_fails_with(|rdd| rdd.map(|_| black_box(vec![1u8; 1 << 60]).len() as u64), &["memory allocation of"]);
}

#[test]
fn a_kill() {
    assert_fails_with(|rdd| rdd.map(|n| (die(), n).1), &["killed (SIGKILL)", "memory"]);
}
