//! The benchmark suite: nine workloads, written as a user would write them. See `docs/benchmarks.md`.
//!
//! `cargo run --release --example suite -- WORKLOAD SCALE SEED WORDS_FILE REPEATS`

mod workloads;

use std::time::Instant;

use anyhow::{Context as _, bail};

fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [workload, scale, seed, words, repeats] = &args[..] else {
        bail!("usage: suite WORKLOAD SCALE SEED WORDS_FILE REPEATS");
    };
    let suite = workloads::Suite {
        scale: scale.parse().context("SCALE must be a number")?,
        seed: seed.parse().context("SEED must be a whole number")?,
        words: words.clone(),
        sc: firesteel::context()?,
    };
    for _ in 0..repeats.parse::<u32>().context("REPEATS must be a whole number")? {
        let start = Instant::now();
        let checksum = suite.run(workload)?;
        println!(r#"{{"seconds": {}, "checksum": {}}}"#, start.elapsed().as_secs_f64(), checksum as i64);
    }
    Ok(())
}
