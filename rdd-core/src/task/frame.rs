//! Telling which RDD's closure is adding to an accumulator.
//!
//! To count each partition once, updates are kept apart by the RDD that makes them. Each RDD computes in a frame of
//! its own, and steps out of it while the records that it emits go downstream.

use std::{
    any::Any,
    cell::RefCell,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use firesteel_shuffle::Record;

use super::{
    payload::Payload,
    report::{AccumulatorUpdate, UpdateOrigin},
};
use crate::ids::ValueId;

thread_local! {
    static CURRENT: RefCell<Option<Frame>> = const { RefCell::new(None) };
}

static LIVE_ACCUMULATORS: AtomicUsize = AtomicUsize::new(0);

/// Held by each accumulator, so that a process with none need not switch frames.
pub(crate) struct AccumulatorPresence(());

impl AccumulatorPresence {
    pub(crate) fn new() -> Self {
        LIVE_ACCUMULATORS.fetch_add(1, Relaxed);
        Self(())
    }

    pub(crate) fn any() -> bool {
        LIVE_ACCUMULATORS.load(Relaxed) > 0
    }
}

impl Drop for AccumulatorPresence {
    fn drop(&mut self) {
        LIVE_ACCUMULATORS.fetch_sub(1, Relaxed);
    }
}

trait Sum: Any {
    fn into_payload(self: Box<Self>) -> Payload;
}

impl<T: Record + Send + 'static> Sum for T {
    fn into_payload(self: Box<Self>) -> Payload {
        Payload::new(*self)
    }
}

/// What has been added to each accumulator.
#[derive(Default)]
pub(crate) struct Frame(Vec<(ValueId, Box<dyn Sum>)>);

impl Frame {
    /// Exchanges the thread's frame for the one in `held`.
    #[inline]
    pub(crate) fn swap(held: &mut Option<Self>) {
        CURRENT.with_borrow_mut(|current| std::mem::swap(current, held));
    }

    pub(super) fn into_updates(
        self,
        origin: UpdateOrigin,
        partition: usize,
        is_complete: bool,
    ) -> impl Iterator<Item = AccumulatorUpdate> {
        self.0.into_iter().map(move |(accumulator, sum)| {
            let value = sum.into_payload();
            AccumulatorUpdate { accumulator, origin, partition, is_complete, value }
        })
    }
}

pub(crate) fn is_in_task() -> bool {
    CURRENT.with(|current| current.try_borrow().map_or(true, |frame| frame.is_some()))
}

/// Adds to the thread's frame, or gives the value back if the thread is running no task.
#[inline]
pub(crate) fn add_to_frame<T: Record + Send + 'static>(
    id: ValueId,
    value: T,
    merge: impl FnOnce(&mut T, T),
) -> Option<T> {
    CURRENT.with_borrow_mut(|current| {
        let Some(Frame(sums)) = current else { return Some(value) };
        match sums.iter_mut().find(|(accumulator, _)| *accumulator == id) {
            Some((_, sum)) => merge((&mut **sum as &mut dyn Any).downcast_mut().expect("a sum keeps its type"), value),
            None => sums.push((id, Box::new(value))),
        }
        None
    })
}
