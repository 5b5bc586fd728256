//! A seeded simulation of a cluster: the real scheduler, bidder and offer master, on a virtual clock.
//!
//! Agents, executors and the network are models. For a while they crash, stall, lose data and repeat themselves; then
//! the storm ends, and every job from there on must succeed. Each command is checked as it comes out, each job's results
//! against a sequential run, and at the end every table and every executor must be empty.
//!
//! `SEEDS=0..100000` runs other seeds than the first thousand. A failure prints its seed, and a range of one, such as
//! `SEEDS=7..8`, prints all that happens in it.
#![cfg(target_os = "linux")]

mod audit;
mod driver;
mod executor;
mod faults;
mod network;
mod offers;
mod planner;
mod program;
mod world;

use std::{collections::BTreeMap, ops::Range, panic::catch_unwind};

use world::World;

/// How often each thing of note has happened.
type Tally = BTreeMap<&'static str, u64>;

/// What a run of many seeds must have gone through, or it shows little.
const MUST_HAPPEN: [&str; 14] = [
    "job succeeded",
    "job succeeded after recovery",
    "job failed",
    "job cancelled",
    "stage skipped",
    "fetch failed",
    "hidden shuffle needed",
    "readers redone",
    "speculative task",
    "task in driver",
    "host excluded",
    "executor lost",
    "master restarted",
    "message repeated",
];

fn simulate(seeds: Range<u64>) -> Tally {
    let is_traced = seeds.end == seeds.start + 1;
    let mut total = Tally::new();
    for seed in seeds {
        let Ok(tally) = catch_unwind(|| World::new(seed, is_traced).run()) else { panic!("seed {seed} failed") };
        tally.into_iter().for_each(|(name, count)| *total.entry(name).or_default() += count);
    }
    total
}

#[test]
fn every_seed_keeps_every_invariant() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..1000".to_owned());
    let range = seeds.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    let range = range.expect("SEEDS is a range, such as 0..1000");
    let tally = simulate(range.clone());
    println!("{tally:#?}");
    if range.count() >= 1_000 {
        MUST_HAPPEN.iter().for_each(|name| assert!(tally.contains_key(name), "no seed led to `{name}`"));
    }
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(simulate(0..20), simulate(0..20));
}
