//! Findings, on real jobs. Their times are replaced, so that the machine's load decides nothing.

use std::{collections::HashMap, sync::mpsc, time::Duration};

use firesteel::{Builder, Event, prelude::*};
use serde_json::{Value, json};

use crate::site::{Site, builder, column};

/// The findings, had each task taken a second and another for each thousand shuffled records that it read.
fn findings(builder: Builder, program: impl FnOnce(&Context)) -> Value {
    let (sender, events) = mpsc::channel();
    program(&builder.listener(move |event: &Event| drop(sender.send(event.clone()))).build().unwrap());
    let mut longest: HashMap<_, Duration> = HashMap::new();
    let retime = |mut event| {
        match &mut event {
            Event::StageStarted { time, .. } => *time = Duration::ZERO,
            Event::TaskEnded { time, task, metrics, .. } => {
                (task.launched, *time) = (Duration::ZERO, Duration::from_millis(1_000 + metrics.shuffle_read.records));
                longest.entry(task.stage).and_modify(|longest| *longest = (*time).max(*longest)).or_insert(*time);
            }
            Event::StageEnded { time, stage, .. } => *time = longest[stage],
            _ => {}
        }
        event
    };
    let (_ui, site) = Site::replay(events.try_iter().map(retime));
    site.api("findings")
}

#[test]
fn a_healthy_program_has_none() {
    let found = findings(builder(), |sc| {
        let pairs = sc.range_with(0..8_000u64, 4).map(|n| n + 1).map(|n| (n, n)).cache();
        pairs.take(1).unwrap();
        pairs.count().unwrap();
        pairs.group_by_key_with(4).count().unwrap();
    });
    assert_eq!(found, json!([]));
}

#[test]
fn a_hot_key_is_a_skewed_partition() {
    let found = findings(builder(), |sc| {
        sc.range_with(0..20_000u64, 4)
            .map(|n| (if n < 19_000 { 0 } else { n }, n))
            .group_by_key_with(4)
            .count()
            .unwrap();
    });
    assert_eq!(column(&found, "/kind"), json!(["skew"]));
    assert_eq!(found[0]["stage"], 1);
    assert!(found[0]["evidence"].as_str().unwrap().contains("and read 19,"), "{found}");
}

#[test]
fn a_sort_that_does_not_fit_is_a_heavy_spill() {
    let found = findings(builder().memory(256 << 10), |sc| {
        sc.range_with(0..40_000u64, 2).map(|n| (n % 2, format!("{n:100}"))).sort_by_key_with(2).count().unwrap();
    });
    assert!(column(&found, "/kind").as_array().unwrap().contains(&json!("spill")), "{found}");
}

#[test]
fn only_the_last_rdd_that_is_computed_again_is_worth_caching() {
    let found = findings(builder(), |sc| {
        let shared = sc.range_with(0..100u64, 4).map(|n| n * 2).filter(|n| n % 3 == 0);
        for step in 0..3 {
            shared.map(move |n| n + step).count().unwrap();
        }
    });
    assert_eq!(column(&found, "/kind"), json!(["recomputation"]));
    let title = found[0]["title"].as_str().unwrap();
    assert!(title.starts_with("RDD 2 (filter at findings.rs:") && title.ends_with("was computed 3 times"), "{title}");
}

#[test]
fn the_small_side_of_a_broadcast_join_is_computed_once() {
    let found = findings(builder(), |sc| {
        let pairs = || sc.range_with(0..100u64, 4).map(|n| (n, n));
        pairs().broadcast_join(&pairs()).count().unwrap();
    });
    assert_eq!(found, json!([]));
}

#[test]
fn one_partition_for_two_cores_is_too_few_and_a_loop_hears_it_once() {
    let found = findings(builder(), |sc| {
        for _ in 0..3 {
            sc.range_with(0..100u64, 1).count().unwrap();
        }
    });
    assert_eq!(column(&found, "/kind"), json!(["few_partitions"]));
    assert_eq!(found[0]["evidence"], "It has 1 partition for 2 cores, which left 1 idle for 1.0 s.");
}
