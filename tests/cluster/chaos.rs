//! Faults at random moments. `FIRESTEEL_TEST_RUNS=50` sets how many times each workload meets each fault.

use std::{
    env,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use firesteel::dag_scheduler::Event;
use rand::seq::IndexedRandom;
use rustix::process::Signal;

use crate::{
    support::{Cluster, Events, local, signal, wait_until},
    workloads::{PARTITIONS, Workload, pagerank, sort},
};

/// Runs each workload on two agents, and calls `strike` just after a randomly chosen task has started.
/// Returns how many executors were lost before their workloads had ended.
fn trials(heartbeat_timeout: Duration, strike: fn(&mut Cluster)) -> usize {
    let runs = env::var("FIRESTEEL_TEST_RUNS").map_or(2, |runs| runs.parse().unwrap());
    let (cluster, mut lost) = (Arc::new(Mutex::new(Cluster::start(2))), 0);
    for (name, workload, stages) in [("pagerank", pagerank as Workload, 7), ("sort", sort, 3)] {
        let expected = workload(&local()).unwrap();
        for run in 0..runs {
            // A job may end without noticing a fault among its last tasks, so one run is struck early.
            let tasks = if run == 0 { PARTITIONS } else { stages * PARTITIONS };
            let (events, moment) = (Events::default(), rand::random_range(0..tasks));
            let (mut started, target) = (0, cluster.clone());
            let has_struck = Arc::new(Mutex::new(false));
            let flag = has_struck.clone();
            let saboteur = move |event: &Event| {
                if matches!(event, Event::TaskStarted { .. }) {
                    if started == moment {
                        thread::sleep(Duration::from_micros(rand::random_range(0..3000)));
                        strike(&mut target.lock().unwrap());
                        *flag.lock().unwrap() = true;
                    }
                    started += 1;
                }
            };
            let builder = cluster.lock().unwrap().builder().listener(events.listener()).listener(saboteur);
            let sc =
                builder.configure(|settings| settings.cluster.heartbeat_timeout = heartbeat_timeout).build().unwrap();
            events.wait_for_executors(2);
            assert_eq!(workload(&sc), Ok(expected), "run {run} of {name}, struck at task {moment}");
            assert!(*has_struck.lock().unwrap(), "{name} ended before task {moment}");
            lost += events.lost().len();
            drop(sc);
            wait_until("executors to go", || cluster.lock().unwrap().executors().is_empty());
        }
        println!("{name}: {runs} right answers in {runs} runs");
    }
    lost
}

const USUAL_TIMEOUT: Duration = Duration::from_secs(30);

fn signal_an_executor(cluster: &Cluster, with: Signal) {
    signal(*cluster.executors().choose(&mut rand::rng()).unwrap(), with);
}

#[test]
fn killed_executor() {
    assert!(trials(USUAL_TIMEOUT, |cluster| signal_an_executor(cluster, Signal::KILL)) > 0);
}

#[test]
fn frozen_executor() {
    assert!(trials(Duration::from_secs(2), |cluster| signal_an_executor(cluster, Signal::STOP)) > 0);
}

#[test]
fn killed_agent() {
    assert!(trials(USUAL_TIMEOUT, |cluster| cluster.restart_agent(rand::random_range(0..2))) > 0);
}

#[test]
fn restarted_master() {
    assert_eq!(trials(USUAL_TIMEOUT, Cluster::restart_master), 0);
}

#[test]
fn restarted_master_that_must_replace_every_executor() {
    let lost = trials(USUAL_TIMEOUT, |cluster| {
        cluster.master.kill();
        cluster.executors().into_iter().for_each(|executor| signal(executor, Signal::KILL));
        cluster.restart_master();
    });
    assert!(lost > 0);
}
