//! The queued tasks of one stage, and delay scheduling.
//!
//! A task stands in several queues at once: one for each place that it prefers, and one for wherever else. Taking it
//! from one voids its ticket, and the other queues drop it when they come to it, so no step searches.

use std::{collections::VecDeque, time::Duration};

use firesteel_rdd_core::ExecutorId;

use super::slots::{Avoid, Place, Slots};
use crate::{collections::Map, event::Locality, ids::JobId};

/// Where a task should run.
pub(crate) enum Wish {
    /// At one of these places, or anywhere if there are none.
    Near(Vec<Place>),
    /// Before the others, and away from these.
    Retry(Vec<Avoid>),
}

/// A task, by its index in its stage, matched with a free executor.
pub(super) type Match = (usize, ExecutorId, Locality);

pub(super) struct TaskSet {
    pub(super) job: JobId,
    tickets: Tickets,
    retries: VecDeque<(Ticket, Vec<Avoid>)>,
    by_place: Map<Place, VecDeque<Ticket>>,
    /// Every free place that has a queue, as of `turn_seen`, and perhaps others.
    candidates: VecDeque<Place>,
    turn_seen: u64,
    /// Tasks with no place to wait for.
    anywhere: VecDeque<Ticket>,
    /// Tasks that go elsewhere only once the wait is over.
    choosy: VecDeque<Ticket>,
    /// When the wait ends that began when a free slot was turned down.
    wait_ends: Option<Duration>,
}

#[derive(Clone, Copy)]
struct Ticket {
    index: usize,
    number: u32,
    has_preference: bool,
}

struct Tickets {
    /// The number of each task's valid ticket, or zero if it is not queued.
    valid: Vec<u32>,
    issued: u32,
    count: usize,
}

impl Tickets {
    fn issue(&mut self, index: usize, has_preference: bool) -> Ticket {
        self.void(index);
        self.issued += 1;
        self.count += 1;
        self.valid[index] = self.issued;
        Ticket { index, number: self.issued, has_preference }
    }

    fn void(&mut self, index: usize) {
        self.count -= usize::from(std::mem::take(&mut self.valid[index]) != 0);
    }

    fn is_valid(&self, ticket: Ticket) -> bool {
        self.valid[ticket.index] == ticket.number
    }

    fn first_valid(&self, queue: &mut VecDeque<Ticket>) -> Option<Ticket> {
        while queue.pop_front_if(|ticket| !self.is_valid(*ticket)).is_some() {}
        queue.front().copied()
    }
}

impl TaskSet {
    pub(super) fn new(job: JobId, partitions: usize, slots: &Slots) -> Self {
        Self {
            job,
            tickets: Tickets { valid: vec![0; partitions], issued: 0, count: 0 },
            retries: VecDeque::new(),
            by_place: Map::default(),
            candidates: VecDeque::new(),
            turn_seen: slots.next_turn(),
            anywhere: VecDeque::new(),
            choosy: VecDeque::new(),
            wait_ends: None,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.tickets.count
    }

    /// Queues a task, in place of any earlier wish.
    pub(super) fn push(&mut self, index: usize, wish: Wish, slots: &Slots) {
        let places = match wish {
            Wish::Retry(avoid) => return self.retries.push_back((self.tickets.issue(index, false), avoid)),
            Wish::Near(places) => places,
        };
        let ticket = self.tickets.issue(index, !places.is_empty());
        let can_wait = places.iter().any(|place| slots.is_usable(place));
        if can_wait { &mut self.choosy } else { &mut self.anywhere }.push_back(ticket);
        for place in places {
            let queue = self.by_place.entry(place).or_insert_with_key(|place| {
                self.candidates.push_back(place.clone());
                VecDeque::new()
            });
            queue.push_back(ticket);
        }
    }

    pub(super) fn withdraw(&mut self, index: usize) {
        self.tickets.void(index);
    }

    /// Stops the tasks that prefer a place from waiting for it.
    pub(super) fn give_up_on(&mut self, place: &Place) {
        self.anywhere.extend(self.by_place.get(place).into_iter().flatten());
    }

    /// Finds a task for a free slot, for the caller to withdraw.
    pub(super) fn find(&mut self, slots: &Slots, now: Duration, wait: Duration) -> Option<Match> {
        if let Some(found) = self.find_retry(slots) {
            return Some(found);
        }
        let is_wait_over = self.wait_ends.is_some_and(|end| end <= now);
        if let Some(found) = self.find_local(slots) {
            // With more tasks queued than there are slots, a new wait would only leave the other hosts idle.
            if is_wait_over && self.len() <= slots.total() {
                self.wait_ends = None;
            }
            return Some(found);
        }
        let executor = slots.first_free()?;
        if let Some(ticket) = self.tickets.first_valid(&mut self.anywhere) {
            let locality = if ticket.has_preference { Locality::Remote } else { Locality::NoPreference };
            return Some((ticket.index, executor, locality));
        }
        let ticket = self.tickets.first_valid(&mut self.choosy)?;
        (*self.wait_ends.get_or_insert(now + wait) <= now).then_some((ticket.index, executor, Locality::Remote))
    }

    /// When the set would take a slot that it turns down now.
    pub(super) fn wait_ends(&self, now: Duration) -> Option<Duration> {
        self.wait_ends.filter(|&end| end > now)
    }

    fn find_retry(&mut self, slots: &Slots) -> Option<Match> {
        while self.retries.pop_front_if(|(ticket, _)| !self.tickets.is_valid(*ticket)).is_some() {}
        let (ticket, avoid) = self.retries.front()?;
        Some((ticket.index, slots.free_avoiding(avoid)?, Locality::NoPreference))
    }

    fn find_local(&mut self, slots: &Slots) -> Option<Match> {
        let turn = std::mem::replace(&mut self.turn_seen, slots.next_turn());
        if self.by_place.is_empty() {
            return None;
        }
        self.candidates.extend(slots.freed_since(turn).filter(|place| self.by_place.contains_key(place)));
        while let Some(place) = self.candidates.pop_front() {
            let (Some(executor), Some(queue)) = (slots.free_at(&place), self.by_place.get_mut(&place)) else {
                continue;
            };
            let Some(ticket) = self.tickets.first_valid(queue) else {
                self.by_place.remove(&place);
                continue;
            };
            let locality = if matches!(place, Place::Executor(_)) { Locality::Executor } else { Locality::Host };
            self.candidates.push_back(place);
            return Some((ticket.index, executor, locality));
        }
        None
    }
}
