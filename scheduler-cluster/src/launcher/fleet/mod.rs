//! Keeping a fixed set of places filled with executors, on a system that starts processes on request.
//!
//! A [`Platform`] knows how to run one [lone agent](crate::agent::lone) and say why it ended. When to start one, when
//! to stop trying and what to tell the user are decided here.

mod attempt;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, sync::Arc, time::Duration};

use attempt::Standing;
pub(super) use attempt::{Attempt, Delay, Platform};
use firesteel_dag_scheduler::ExecutorLoss;
use firesteel_rdd_core::{ClusterSettings, ExecutorId};
use tokio::{
    sync::{
        mpsc::{UnboundedSender, unbounded_channel},
        watch,
    },
    task::JoinSet,
};

use crate::{
    agent::advice,
    clock::Clock,
    driver::DriverLink,
    news::News,
    ticket::{Order, Place},
};

/// A place where this many executors in a row never came up is given a rest.
const LAUNCH_ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);
const REST: Duration = Duration::from_secs(60);

/// The context waits this long for executors that are on their way, so that the first job does not pile its data on
/// the first to come.
const LONGEST_GATHERING: Duration = Duration::from_secs(30);

struct Fleet<P> {
    platform: Arc<P>,
    driver: DriverLink,
    berths: Vec<Berth>,
    /// Each gives the index of its berth, and why it ended.
    attempts: JoinSet<(usize, ExecutorLoss)>,
    delays: UnboundedSender<(ExecutorId, Delay)>,
    last_executor: ExecutorId,
    has_demand: bool,
    warnings: HashSet<String>,
}

/// A place, and how filling it has gone.
struct Berth {
    place: Place,
    state: State,
    failures_in_a_row: u32,
    /// An executor has come, or there is a reason why not.
    has_answered: bool,
}

enum State {
    Due(Duration),
    Taken(Occupant),
}

struct Occupant {
    executor: ExecutorId,
    standing: watch::Sender<Standing>,
    was_ready: bool,
    delay: Option<Delay>,
    /// Why the driver lost it.
    loss: Option<String>,
}

/// Keeps an executor in each place, as far as the settings allow, until the driver stops. Then waits until all are gone.
pub(super) async fn keep(
    platform: Arc<impl Platform>,
    places: Vec<Place>,
    settings: &ClusterSettings,
    driver: DriverLink,
) {
    let berths: Vec<_> = within(settings.max_cores.map_or(u32::MAX, Into::into), places).map(Berth::new).collect();
    let cpus = berths.iter().map(|berth| berth.place.cpus as usize).sum();
    let mut gathering = Some(LONGEST_GATHERING.min(settings.executor_wait / 2));
    let (clock, (delays, mut delayed)) = (Clock::start(), unbounded_channel());
    let (attempts, has_demand, warnings) = Default::default();
    let last_executor = ExecutorId::DRIVER;
    let mut fleet = Fleet { platform, driver, berths, attempts, delays, last_executor, has_demand, warnings };
    loop {
        let deadline = fleet.next_due().into_iter().chain(gathering).min();
        tokio::select! {
            biased;
            news = fleet.driver.news() => match news {
                Some(news) => fleet.hear(news),
                None => break,
            },
            Some((executor, delay)) = delayed.recv() => fleet.delayed(executor, delay),
            Some(ended) = fleet.attempts.join_next() => {
                let (berth, loss) = ended.expect("a platform does not panic");
                fleet.ended(clock.now(), berth, loss);
            }
            () = clock.until(deadline) => fleet.start_due(clock.now()),
        }
        let have_all_answered = || fleet.berths.iter().all(|berth| berth.has_answered);
        if gathering.take_if(|end| *end <= clock.now() || have_all_answered()).is_some() {
            fleet.driver.set_capacity(cpus);
        }
    }
    fleet.berths.clear();
    fleet.attempts.join_all().await;
}

/// The first places, with no more than `cpus` in all.
fn within(mut cpus: u32, places: Vec<Place>) -> impl Iterator<Item = Place> {
    places.into_iter().map_while(move |place| {
        let taken = place.cpus.min(cpus);
        cpus -= taken;
        (taken > 0).then_some(Place { cpus: taken, ..place })
    })
}

impl<P: Platform> Fleet<P> {
    fn next_due(&self) -> Option<Duration> {
        self.berths.iter().filter_map(Berth::due).min().filter(|_| self.has_demand)
    }

    fn start_due(&mut self, now: Duration) {
        let is_due = |berth: &Berth| self.has_demand && berth.due().is_some_and(|due| due <= now);
        for (index, berth) in self.berths.iter_mut().enumerate().filter(|(_, berth)| is_due(berth)) {
            self.last_executor.0 += 1;
            let executor = self.last_executor;
            let (standing, watched) = watch::channel(Standing::default());
            let attempt = Attempt::new(Order { executor, place: berth.place.clone() }, watched, self.delays.clone());
            berth.state = State::Taken(Occupant { executor, standing, was_ready: false, delay: None, loss: None });
            self.driver.watch_over(executor);
            self.driver.hope_again();
            let platform = self.platform.clone();
            self.attempts.spawn(async move { (index, platform.run(&attempt).await) });
        }
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Demand(has_demand) => self.has_demand = has_demand,
            News::ExecutorStarting(executor) => {
                self.update(executor, |occupant| occupant.standing.send_modify(|it| it.has_been_in_touch = true));
            }
            News::ExecutorReady(executor) => self.update(executor, |occupant| occupant.was_ready = true),
            News::ExecutorGone { executor, reason } => self.update(executor, |occupant| {
                occupant.loss = Some(reason);
                occupant.standing.send_modify(|it| it.is_gone = true);
            }),
        }
    }

    fn delayed(&mut self, executor: ExecutorId, delay: Delay) {
        if let Delay::Stuck(reason) = &delay {
            self.warn(reason);
        }
        self.update(executor, |occupant| occupant.delay = Some(delay));
        let awaited = self.berths.iter().filter_map(Berth::occupant).filter(|occupant| !occupant.was_ready);
        if let Some(Delay::Usual(reason) | Delay::Stuck(reason)) = awaited.filter_map(|it| it.delay.as_ref()).max() {
            self.driver.explain_wait(reason);
        }
    }

    fn ended(&mut self, now: Duration, index: usize, loss: ExecutorLoss) {
        let berth = &mut self.berths[index];
        let State::Taken(occupant) = std::mem::replace(&mut berth.state, State::Due(now)) else { return };
        self.driver.executor_lost(occupant.executor, loss.clone());
        if occupant.was_ready || !self.has_demand {
            berth.failures_in_a_row = 0;
            return;
        }
        (berth.failures_in_a_row, berth.has_answered) = (berth.failures_in_a_row + 1, true);
        berth.state = State::Due(now + if berth.is_resting() { REST } else { PAUSE });
        let is_first_failure = berth.failures_in_a_row == 1;

        let reason = occupant.loss.unwrap_or_else(|| format!("{}{}", loss.reason, advice(&loss.reason)));
        let reason = format!("an executor could not start {}: {reason}", self.platform.locate(&berth.place));
        if is_first_failure {
            self.warn(&reason);
        }
        if self.berths.iter().all(Berth::is_resting) {
            self.driver.give_up(&reason);
        } else {
            self.driver.explain_wait(&reason);
        }
    }

    fn update(&mut self, executor: ExecutorId, change: impl FnOnce(&mut Occupant)) {
        let holds_it = |berth: &&mut Berth| berth.occupant().is_some_and(|occupant| occupant.executor == executor);
        if let Some(Berth { state: State::Taken(occupant), has_answered, .. }) = self.berths.iter_mut().find(holds_it) {
            change(occupant);
            *has_answered |= occupant.was_ready || matches!(occupant.delay, Some(Delay::Stuck(_)));
        }
    }

    /// A hundred executors with one trouble make one warning.
    fn warn(&mut self, trouble: &str) {
        if self.warnings.insert(trouble.to_owned()) {
            self.driver.warn(trouble);
        }
    }
}

impl Berth {
    fn new(place: Place) -> Self {
        Self { place, state: State::Due(Duration::ZERO), failures_in_a_row: 0, has_answered: false }
    }

    fn due(&self) -> Option<Duration> {
        if let State::Due(time) = self.state { Some(time) } else { None }
    }

    fn occupant(&self) -> Option<&Occupant> {
        if let State::Taken(occupant) = &self.state { Some(occupant) } else { None }
    }

    fn is_resting(&self) -> bool {
        self.failures_in_a_row >= LAUNCH_ATTEMPTS && self.due().is_some()
    }
}
