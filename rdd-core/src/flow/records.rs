//! Pushed records as an iterator.

use std::{iter::FusedIterator, sync::atomic::Ordering::Relaxed, vec};

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::{
    sink::Sink,
    stack::{StackPermit, new_stack},
};
use crate::{
    failure::{Flow, Stop, TaskFailure},
    task::TaskContext,
};

/// The records of one partition, computed as they are asked for.
///
/// If computing them fails, the iterator ends early and the task fails with that error, whatever its reader does next.
pub struct Records<T: 'static> {
    batch: vec::IntoIter<T>,
    producer: Option<(Producer<T>, StackPermit)>,
    /// Still set afterwards if the producer panicked.
    is_producing: bool,
    task: TaskContext,
}

type Producer<T> = Coroutine<Wanted, Handover<T>, Flow>;

#[derive(PartialEq)]
enum Wanted {
    More,
    NoMore,
}

enum Handover<T> {
    One(T),
    Batch(Vec<T>),
}

struct Suspend<'a, T>(&'a Yielder<Wanted, Handover<T>>);

impl<T> Suspend<'_, T> {
    #[inline]
    fn hand_over(&self, records: Handover<T>) -> Flow {
        if self.0.suspend(records) == Wanted::More { Ok(()) } else { Err(Stop::enough()) }
    }
}

impl<T> Sink<T> for Suspend<'_, T> {
    fn push(&mut self, record: T) -> Flow {
        self.hand_over(Handover::One(record))
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        self.hand_over(Handover::Batch(std::mem::replace(batch, Vec::with_capacity(batch.len()))))
    }
}

impl<T> Records<T> {
    pub(crate) fn new(
        task: &TaskContext,
        produce: impl FnOnce(&TaskContext, &mut dyn Sink<T>) -> Flow + 'static,
    ) -> Self {
        let ahead = task.ahead_of_reader();
        let run = move |yielder: &Yielder<_, _>, _| produce(&ahead, &mut Suspend(yielder));
        let stack = new_stack(task).map_err(|stop| task.halt(stop)).ok();
        let producer = stack.map(|(stack, permit)| (Coroutine::with_stack(stack, run), permit));
        Self { batch: Vec::new().into_iter(), producer, is_producing: false, task: task.clone() }
    }

    #[inline(never)]
    fn resume(&mut self) -> Option<T> {
        self.halt_if_panicked();
        while let Some((producer, _)) = &mut self.producer {
            self.is_producing = true;
            let step = producer.resume(Wanted::More);
            self.is_producing = false;
            match step {
                CoroutineResult::Yield(Handover::One(record)) => return Some(record),
                CoroutineResult::Yield(Handover::Batch(batch)) => self.batch = batch.into_iter(),
                CoroutineResult::Return(flow) => {
                    self.producer = None;
                    flow.unwrap_or_else(|stop| self.task.halt(stop));
                }
            }
            if let Some(record) = self.batch.next() {
                return Some(record);
            }
        }
        None
    }

    /// A panic that is still unwinding will fail the task by itself, and with its own message.
    #[inline]
    fn halt_if_panicked(&mut self) {
        if self.is_producing && self.producer.take().is_some() && !std::thread::panicking() {
            self.task.halt(TaskFailure::User("a panic in a partition's input was caught by its reader".into()).into());
        }
    }
}

impl<T> Iterator for Records<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        // The reader may be slow, so cancellation does not wait for the end of the batch.
        if self.task.workspace().cancel_flag().load(Relaxed) {
            halt_as_cancelled(&self.task);
            return None;
        }
        self.batch.next().or_else(|| self.resume())
    }

    #[inline]
    fn fold<B, F: FnMut(B, T) -> B>(mut self, mut total: B, mut f: F) -> B {
        let task = self.task.clone();
        let cancel = task.workspace().cancel_flag();
        while let Some(first) = self.next() {
            total = f(total, first);
            if self.batch.len() > 0 {
                total = std::mem::take(&mut self.batch).take_while(|_| !cancel.load(Relaxed)).fold(total, &mut f);
            }
        }
        total
    }
}

#[cold]
fn halt_as_cancelled(task: &TaskContext) {
    task.halt(firesteel_shuffle::Error::Cancelled.into());
}

impl<T> FusedIterator for Records<T> {}

/// Lets the producer return in the ordinary way, so that it cleans up without unwinding.
impl<T> Drop for Records<T> {
    fn drop(&mut self) {
        self.halt_if_panicked();
        if let Some((producer, _)) = &mut self.producer {
            while producer.started() && !producer.done() {
                producer.resume(Wanted::NoMore);
            }
        }
    }
}
