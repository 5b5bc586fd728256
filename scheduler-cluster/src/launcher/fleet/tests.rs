use std::{
    net::Ipv4Addr,
    process::Stdio,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
};

use async_trait::async_trait;
use firesteel_rdd_core::{Context, Result, Settings};
use tokio::process::Command;

use super::*;
use crate::{
    application::{Application, OWN_EXECUTABLE},
    driver::{Launcher, Site},
    ticket::{Budget, TICKET_VARIABLE, Ticket},
};

/// Runs agents as children of the test. A host's name says how it behaves.
struct Children {
    ticket: String,
    starts: Arc<AtomicUsize>,
}

#[async_trait]
impl Platform for Children {
    async fn run(&self, attempt: &Attempt) -> ExecutorLoss {
        self.starts.fetch_add(1, SeqCst);
        let ended = |reason: &str| ExecutorLoss { reason: reason.to_owned(), caused_by_tasks: true };
        match attempt.order.place.host.as_str() {
            "broken" => return ended("it has no power"),
            "full" => attempt.report(Delay::Stuck("there is no room".to_owned())),
            "slow" => attempt.report(Delay::Usual("it is waking up".to_owned())),
            _ => {
                let mut agent = Command::new(OWN_EXECUTABLE);
                agent.args(attempt.order.arguments()).env(TICKET_VARIABLE, &self.ticket).stdin(Stdio::null());
                agent.status().await.unwrap();
                return ended("the platform saw it go");
            }
        }
        attempt.unwanted().await
    }

    fn locate(&self, place: &Place) -> String {
        format!("on {}", place.host)
    }
}

struct Hosts(Vec<Place>, Settings, Arc<AtomicUsize>);

#[async_trait]
impl Launcher for Hosts {
    async fn connect(&mut self) -> Result<Site> {
        Ok(Site { interface: Ipv4Addr::LOCALHOST.into(), own_executors: Some(0) })
    }

    async fn run(self: Box<Self>, application: Application, driver: DriverLink) {
        let Self(places, settings, starts) = *self;
        let platform = Arc::new(Children { ticket: Ticket::line(application, &[]), starts });
        keep(platform, places, &settings.cluster, driver).await;
    }
}

fn place(host: &str, cpus: u32) -> Place {
    Place { host: host.to_owned(), cpus, memory: Budget::Bytes(64 << 20) }
}

/// A context on these hosts, and a count of the executors that it has tried to start.
fn context(hosts: &[&str], executor_wait: u64) -> (Context, Arc<AtomicUsize>) {
    let (mut settings, starts) = (Settings::default(), Arc::new(AtomicUsize::new(0)));
    settings.cluster.executor_wait = Duration::from_secs(executor_wait);
    let launcher = Hosts(hosts.iter().map(|host| place(host, 1)).collect(), settings.clone(), starts.clone());
    let scheduler = Arc::new(crate::start(&settings, launcher, Vec::new()).unwrap());
    (Context::new(settings, scheduler).unwrap(), starts)
}

#[test]
fn jobs_fail_with_the_cause_once_every_place_has_had_its_tries() {
    let (sc, starts) = context(&["broken", "broken"], 600);
    for _ in 0..2 {
        let error = sc.range(0..10u64).count().unwrap_err().to_string();
        assert!(error.contains("could not start on broken: it has no power"), "{error}");
    }
    assert_eq!(starts.load(SeqCst), 6);
}

#[test]
fn a_job_that_waits_too_long_names_the_worst_delay() {
    let error = context(&["slow", "full", "slow"], 1).0.range(0..10u64).count().unwrap_err().to_string();
    assert!(error.contains("no executor for 1s; there is no room"), "{error}");
}

#[test]
fn one_place_that_works_is_enough_and_its_tasks_never_see_the_ticket() {
    let (sc, _) = context(&["broken", "full", "sound"], 600);
    let seen = sc.range_with(0..2u64, 2).map(|_| std::env::var_os(TICKET_VARIABLE).is_some());
    assert_eq!(seen.collect().unwrap(), [false, false]);
}

#[test]
fn an_executor_whose_agent_dies_is_replaced_and_the_platform_says_why() {
    let (sc, starts) = context(&["sound"], 600);
    let killer = sc.range_with(0..1u64, 1).for_each(|_| {
        rustix::process::kill_process(rustix::process::getppid().unwrap(), rustix::process::Signal::KILL).unwrap();
        loop {
            std::thread::park();
        }
    });
    let error = killer.unwrap_err().to_string();
    assert!(error.contains("the platform saw it go"), "{error}");
    assert_eq!(sc.range(0..10u64).count().unwrap(), 10);
    assert_eq!(starts.load(SeqCst), 5);
}

#[test]
fn a_limit_on_cpus_shrinks_one_place_and_drops_the_rest() {
    let places = vec![place("a", 4), place("b", 4), place("c", 4)];
    assert_eq!(within(6, places).collect::<Vec<_>>(), [place("a", 4), place("b", 2)]);
}
