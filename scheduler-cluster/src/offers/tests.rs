use std::{assert_matches, collections::BTreeMap, time::Duration};

use firesteel_rdd_core::ExecutorId;

use super::*;
use crate::news::News;

const GIB: u64 = 1 << 30;
const LIFETIME: Duration = Duration::from_secs(10);
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(30);
const A: DriverId = DriverId(1);
const B: DriverId = DriverId(2);

fn resources(cpus: u32, gib: u64) -> Resources {
    Resources { cpus, memory: gib * GIB }
}

fn shaped(cpus: u32, gib: u64) -> Appetite {
    Appetite { executor_cpus: Some(cpus), executor_memory: Some(gib * GIB), max_cpus: None }
}

/// A master on a virtual clock. Drivers with a bidder answer for themselves; the test speaks for any other.
struct Cluster {
    now: Duration,
    master: OfferMaster,
    bidders: BTreeMap<DriverId, Bidder>,
    launches: Vec<(AgentId, Launch)>,
    heard: Vec<(DriverId, ToDriver)>,
    notices: Vec<BidderCommand>,
}

impl Cluster {
    fn new() -> Self {
        let master = OfferMaster::new(LIFETIME, OfferId(0));
        Self { now: Duration::ZERO, master, bidders: [].into(), launches: vec![], heard: vec![], notices: vec![] }
    }

    fn event(&mut self, event: MasterEvent) {
        self.master.handle(self.now, event);
        self.settle();
    }

    fn bid(&mut self, driver: DriverId, event: BidderEvent) {
        self.bidders.get_mut(&driver).unwrap().handle(self.now, event);
        self.settle();
    }

    fn settle(&mut self) {
        loop {
            let from_bidder = self.bidders.iter_mut().find_map(|(&id, bidder)| Some((id, bidder.poll_command()?)));
            match from_bidder {
                Some((id, BidderCommand::ToMaster(message))) => {
                    self.master.handle(self.now, MasterEvent::FromDriver(id, message));
                }
                Some((_, notice)) => self.notices.push(notice),
                None => match self.master.poll_command() {
                    Some(MasterCommand::ToAgent(agent, launch)) => self.launches.push((agent, launch)),
                    Some(MasterCommand::ToDriver(id, message)) => match self.bidders.get_mut(&id) {
                        Some(bidder) => bidder.handle(self.now, BidderEvent::FromMaster(message)),
                        None => self.heard.push((id, message)),
                    },
                    None => return,
                },
            }
        }
    }

    fn agent(&mut self, id: u64, total: Resources) {
        let running = self.launches.iter().filter(|(agent, _)| agent.0 == id);
        let executors = running.map(|(_, launch)| (launch.key, launch.resources)).collect();
        let host = format!("host{id}");
        self.event(MasterEvent::FromAgent(AgentId(id), AgentMessage::Register { host, total, executors }));
    }

    fn bidder(&mut self, id: DriverId, appetite: Appetite) {
        self.bidders.insert(id, Bidder::new(format!("driver{id}"), Opaque::default(), appetite, LAUNCH_TIMEOUT));
        self.bid(id, BidderEvent::Connected);
        self.bid(id, BidderEvent::FromDriver(News::Demand(true)));
    }

    fn scripted(&mut self, id: DriverId) {
        self.say(id, DriverMessage::Register { name: String::new(), application: Opaque::default() });
        self.say(id, DriverMessage::Revive);
    }

    fn say(&mut self, id: DriverId, message: DriverMessage) {
        self.event(MasterEvent::FromDriver(id, message));
    }

    fn end(&mut self, key: ExecutorKey, reason: &str) {
        let (agent, _) = self.launches.remove(self.launches.iter().position(|(_, l)| l.key == key).unwrap());
        self.event(MasterEvent::FromAgent(agent, AgentMessage::ExecutorEnded { key, reason: reason.into() }));
    }

    fn advance(&mut self, time: Duration) {
        self.now += time;
        self.event(MasterEvent::Tick);
    }

    fn offer(&self) -> Option<(DriverId, OfferId)> {
        self.master.snapshot().offers.first().map(|offer| (offer.driver, offer.id))
    }

    fn executors_of(&self, driver: DriverId) -> Vec<Resources> {
        self.launches.iter().filter(|(_, launch)| launch.key.driver == driver).map(|(_, l)| l.resources).collect()
    }
}

fn key(driver: DriverId, executor: u32) -> ExecutorKey {
    ExecutorKey { driver, executor: ExecutorId(executor) }
}

#[test]
fn dominant_shares_come_out_equal() {
    let mut cluster = Cluster::new();
    cluster.bidder(A, shaped(1, 4));
    cluster.bidder(B, shaped(3, 1));
    cluster.agent(1, resources(9, 18));
    assert_eq!((cluster.executors_of(A).len(), cluster.executors_of(B).len()), (3, 2));
    assert!(cluster.master.snapshot().drivers.iter().all(|driver| (driver.dominant_share - 2.0 / 3.0).abs() < 1e-9));
}

#[test]
fn a_capped_driver_takes_a_matching_part_of_the_memory_and_stops_asking() {
    let mut cluster = Cluster::new();
    cluster.agent(1, resources(4, 8));
    cluster.agent(2, resources(4, 8));
    cluster.bidder(A, Appetite { max_cpus: Some(5), ..Appetite::default() });
    assert_eq!(cluster.executors_of(A), [resources(4, 8), resources(1, 2)]);
    assert!(!cluster.master.snapshot().drivers[0].wants_offers);
    cluster.bidder(B, Appetite::default());
    assert_eq!(cluster.executors_of(B), [resources(3, 6)]);
}

#[test]
fn drivers_that_keep_declining_do_not_starve_one_with_a_larger_share() {
    let mut cluster = Cluster::new();
    let hungry = DriverId(100);
    cluster.agent(1, resources(8, 8));
    cluster.bidder(hungry, Appetite::default());
    (1..=5).for_each(|id| cluster.scripted(DriverId(id)));
    cluster.agent(2, resources(1, 1));
    for _ in 1..=5 {
        let (driver, offer) = cluster.offer().unwrap();
        // Each answers so slowly that the filters of the others have run out.
        cluster.advance(Duration::from_secs(1));
        cluster.say(driver, DriverMessage::Decline { offer, refuse_for: Duration::ZERO });
    }
    assert_eq!(cluster.executors_of(hungry), [resources(8, 8), resources(1, 1)]);
}

#[test]
fn a_filter_holds_until_it_expires_is_revived_or_more_comes_free() {
    let mut cluster = Cluster::new();
    cluster.agent(1, resources(4, 4));
    cluster.bidder(B, Appetite { max_cpus: Some(1), ..Appetite::default() });
    cluster.scripted(A);
    let decline = |cluster: &mut Cluster| {
        let (_, offer) = cluster.offer().expect("an offer");
        cluster.say(A, DriverMessage::Decline { offer, refuse_for: Duration::from_secs(5) });
        cluster.advance(Duration::from_secs(4));
        assert_eq!(cluster.offer(), None);
    };
    decline(&mut cluster);
    assert_eq!(cluster.master.next_deadline(), Some(Duration::from_secs(5)));
    cluster.advance(Duration::from_secs(1));
    decline(&mut cluster);
    cluster.say(A, DriverMessage::Revive);
    decline(&mut cluster);
    cluster.bid(B, BidderEvent::FromDriver(News::Demand(false)));
    cluster.end(key(B, 1), "it was dismissed");
    assert_eq!(cluster.master.snapshot().offers[0].resources, resources(4, 4));
}

#[test]
fn an_unanswered_offer_expires_and_goes_to_another_driver() {
    let mut cluster = Cluster::new();
    cluster.agent(1, resources(2, 2));
    cluster.scripted(A);
    let (_, offer) = cluster.offer().unwrap();
    cluster.bidder(B, Appetite::default());
    assert!(cluster.launches.is_empty());
    cluster.advance(LIFETIME);
    assert_eq!(cluster.heard.last(), Some(&(A, ToDriver::Rescind(offer))));
    cluster.say(A, DriverMessage::Accept { offer, executor: ExecutorId(1), resources: resources(2, 2) });
    assert_eq!(cluster.heard.last(), Some(&(A, ToDriver::LaunchDropped(ExecutorId(1)))));
    assert_eq!((cluster.executors_of(A).len(), cluster.executors_of(B).len()), (0, 1));
}

#[test]
fn an_offer_cannot_be_overdrawn_stolen_or_taken_twice() {
    let mut cluster = Cluster::new();
    cluster.agent(1, resources(2, 2));
    cluster.scripted(A);
    let accept = |offer, cpus| DriverMessage::Accept { offer, executor: ExecutorId(1), resources: resources(cpus, 1) };
    cluster.say(A, accept(cluster.offer().unwrap().1, 3));
    let (_, offer) = cluster.offer().unwrap();
    cluster.scripted(B);
    cluster.say(B, accept(offer, 1));
    assert!(cluster.launches.is_empty());
    cluster.heard.clear();
    cluster.say(A, accept(offer, 1));
    cluster.say(A, accept(offer, 1));
    assert_eq!(cluster.launches.len(), 1);
    assert!(!cluster.heard.contains(&(A, ToDriver::LaunchDropped(ExecutorId(1)))));
}

#[test]
fn nothing_is_remembered_of_agents_and_drivers_that_have_gone() {
    let mut cluster = Cluster::new();
    (1..=3).for_each(|id| cluster.agent(id, resources(2, 2)));
    cluster.bidder(B, shaped(2, 4));
    cluster.scripted(A);
    let (_, offer) = cluster.offer().unwrap();
    cluster.event(MasterEvent::AgentLost(AgentId(1)));
    assert!(cluster.heard.contains(&(A, ToDriver::Rescind(offer))));
    cluster.event(MasterEvent::DriverLost(A));
    cluster.event(MasterEvent::AgentLost(AgentId(2)));
    cluster.event(MasterEvent::DriverLost(B));
    cluster.event(MasterEvent::AgentLost(AgentId(3)));
    assert_eq!((cluster.master.snapshot(), cluster.master.next_deadline()), (MasterSnapshot::default(), None));
}

#[test]
fn a_restarted_master_learns_what_is_running_from_its_agents() {
    let mut cluster = Cluster::new();
    cluster.agent(1, resources(4, 4));
    cluster.bidder(A, Appetite { max_cpus: Some(3), ..Appetite::default() });
    cluster.bid(A, BidderEvent::FromDriver(News::ExecutorReady(ExecutorId(1))));
    let before = cluster.master.snapshot();
    cluster.master = OfferMaster::new(LIFETIME, OfferId(1 << 32));
    cluster.bid(A, BidderEvent::Disconnected);
    cluster.agent(1, resources(4, 4));
    cluster.bid(A, BidderEvent::Connected);
    assert_eq!(cluster.master.snapshot(), before);
    assert_eq!(cluster.launches.len(), 1);
}

#[test]
fn a_lost_executor_is_replaced_under_a_new_id() {
    let mut cluster = Cluster::new();
    cluster.agent(1, resources(2, 2));
    cluster.bidder(A, Appetite::default());
    for id in 1..=10 {
        cluster.bid(A, BidderEvent::FromDriver(News::ExecutorReady(ExecutorId(id))));
        cluster.bid(
            A,
            BidderEvent::FromDriver(News::ExecutorGone { executor: ExecutorId(id), reason: "it crashed".into() }),
        );
        cluster.end(key(A, id), "it crashed");
    }
    assert_eq!(cluster.launches[0].1.key, key(A, 11));
    assert_eq!(cluster.bidders[&A].cpus(), 2);
}

#[test]
fn an_executable_that_starts_nowhere_is_hopeless_only_after_every_agent_has_tried() {
    let mut cluster = Cluster::new();
    (1..=2).for_each(|id| cluster.agent(id, resources(1, 1)));
    cluster.bidder(A, Appetite::default());
    let mut attempts = 0;
    while let Some((_, launch)) = cluster.launches.first() {
        assert!(!cluster.notices.iter().any(|notice| matches!(notice, BidderCommand::Hopeless(_))));
        cluster.end(launch.key, "wrong architecture");
        attempts += 1;
    }
    assert_eq!(attempts, 6);
    let verdict = "an executor could not start on host2: wrong architecture";
    assert_eq!(cluster.notices.last(), Some(&BidderCommand::Hopeless(verdict.into())));
}

/// A driver for which the only agent has failed to start an executor until it was shunned.
fn hopeless() -> Cluster {
    let mut cluster = Cluster::new();
    cluster.agent(1, resources(1, 1));
    cluster.bidder(A, Appetite::default());
    (1..=3).for_each(|id| cluster.end(key(A, id), "no room"));
    assert_matches!(cluster.notices.last(), Some(BidderCommand::Hopeless(_)));
    cluster
}

#[test]
fn each_failed_launch_is_warned_of_but_not_one_that_is_no_longer_wanted() {
    let mut cluster = hopeless();
    cluster.agent(2, resources(1, 1));
    cluster.bid(A, BidderEvent::FromDriver(News::Demand(false)));
    cluster.end(key(A, 4), "its driver has finished");
    cluster.notices.retain(|notice| matches!(notice, BidderCommand::Warn(_)));
    assert_eq!(cluster.notices, vec![BidderCommand::Warn("an executor could not start on host1: no room".into()); 3]);
}

#[test]
fn hope_returns_with_a_new_agent_or_when_a_shunned_one_is_due_another_try() {
    let mut cluster = hopeless();
    cluster.bid(A, BidderEvent::FromDriver(News::Demand(false)));
    assert!(!cluster.notices.contains(&BidderCommand::Hopeful));
    cluster.agent(2, resources(1, 1));
    assert!(cluster.notices.contains(&BidderCommand::Hopeful));

    let mut cluster = hopeless();
    cluster.now = cluster.bidders[&A].next_deadline().unwrap();
    cluster.bid(A, BidderEvent::Tick);
    assert_eq!((cluster.now.as_secs(), cluster.notices.last()), (300, Some(&BidderCommand::Hopeful)));
    assert_eq!(cluster.bidders[&A].next_deadline(), None);
}

#[test]
fn a_launch_that_nobody_confirms_is_given_up_and_dismissed_if_it_comes_after_all() {
    let mut cluster = Cluster::new();
    (1..=2).for_each(|id| cluster.agent(id, resources(1, 1)));
    cluster.bidder(A, Appetite { max_cpus: Some(1), ..Appetite::default() });
    assert_eq!(cluster.bidders[&A].next_deadline(), Some(LAUNCH_TIMEOUT));
    cluster.now = LAUNCH_TIMEOUT;
    cluster.bid(A, BidderEvent::Tick);
    assert_eq!(cluster.launches.len(), 2);
    cluster.bid(A, BidderEvent::FromDriver(News::ExecutorStarting(ExecutorId(1))));
    assert_eq!(cluster.notices.last(), Some(&BidderCommand::Dismiss(ExecutorId(1))));
    assert_eq!(cluster.bidders[&A].cpus(), 1);
}
