//! The sending end of an operator.

use std::{
    mem::needs_drop,
    panic::{self, AssertUnwindSafe},
};

use firesteel_shuffle::BATCH_BYTES;

use super::sink::{Lent, Sink};
use crate::{
    data::Data,
    failure::{Flow, Stop},
    task::TaskContext,
};

/// How many plain records cross to the next operator at a time.
const fn batch_len<T>() -> usize {
    match size_of::<T>() {
        ..=16 => BATCH_BYTES / 16,
        size if size <= BATCH_BYTES => BATCH_BYTES / size,
        _ => 1,
    }
}

/// How many pushes a closed emitter ignores before it concludes that the closure will not stop by itself.
const MOST_IGNORED: usize = 1 << 16;

/// Unwinds a closure that keeps pushing to the closed emitter at this address.
struct Closed(usize);

/// Where an operator puts its records.
///
/// A closure uses [`push`](Self::push) and [`extend`](Self::extend). A kind of RDD uses [`emit`](Self::emit) and its
/// kin, which say when to stop.
pub struct Emitter<'a, T> {
    sink: &'a mut dyn Sink<T>,
    task: &'a TaskContext,
    batch: Vec<T>,
    /// The batch goes when it is this long. It starts at one, so that a reader who stops early wastes little.
    limit: usize,
    /// Inputs since the batch last went, or pushes since the emitter closed.
    waited: usize,
    stopped: Option<Stop>,
}

impl<'a, T> Emitter<'a, T> {
    /// Runs `produce` with an emitter to `sink`. What it emits arrives even if it then fails.
    pub(crate) fn run(
        sink: &'a mut dyn Sink<T>,
        task: &'a TaskContext,
        produce: &mut dyn FnMut(&mut Self) -> Flow,
    ) -> Flow {
        let mut emitter = Self { sink, task, batch: Vec::new(), limit: 1, waited: 0, stopped: None };
        let address = std::ptr::from_ref(&emitter).addr();
        let flow = panic::catch_unwind(AssertUnwindSafe(|| produce(&mut emitter))).unwrap_or_else(|payload| {
            let is_own = payload.downcast_ref().is_some_and(|closed: &Closed| closed.0 == address);
            if is_own { Ok(()) } else { panic::resume_unwind(payload) }
        });
        // If the reader has not stopped, it was `produce` that had had enough, and its partition simply ends there.
        emitter.flush().and(flow.or_else(Stop::ignore_enough))
    }

    /// Emits a record.
    #[inline(always)]
    pub fn emit(&mut self, record: T) -> Flow {
        if needs_drop::<T>() {
            return self.deliver(|sink, _| sink.push(record));
        }
        self.batch.push(record);
        if self.batch.len() >= self.limit { self.flush() } else { Ok(()) }
    }

    /// Emits each record in turn, and asks for no more once the reader has stopped.
    #[inline(always)]
    pub fn emit_all(&mut self, records: impl IntoIterator<Item = T>) -> Flow {
        records.into_iter().try_for_each(|record| self.emit(record))
    }

    /// Like [`emit_all`](Self::emit_all) for a long run, which fills each batch in a loop that can be vectorized.
    #[inline]
    pub(crate) fn emit_run(&mut self, mut records: impl Iterator<Item = T>) -> Flow {
        if needs_drop::<T>() {
            return self.emit_all(records);
        }
        loop {
            self.batch.extend(records.by_ref().take(self.limit.saturating_sub(self.batch.len())));
            if self.batch.len() < self.limit {
                return Ok(());
            }
            self.flush()?;
        }
    }

    /// Emits all of a batch of a few kilobytes, and leaves its buffer for the next.
    pub(crate) fn emit_batch(&mut self, batch: &mut Vec<T>) -> Flow {
        if self.task.is_lazy { self.emit_all(batch.drain(..)) } else { self.push_all(batch) }
    }

    /// Emits records that stay where they are. They are cloned only for a reader that needs to own them.
    pub fn emit_borrowed(&mut self, records: &[T]) -> Flow
    where
        T: Data,
    {
        records.chunks(batch_len::<T>()).try_for_each(|chunk| self.lend(Lent::new(chunk)))
    }

    /// Emits a record, or drops it if no more are wanted.
    ///
    /// A closure that goes on pushing for long after that is unwound, so that an endless loop cannot hang the task.
    #[inline]
    pub fn push(&mut self, record: T) {
        if self.emit(record).is_err() {
            self.ignore();
        }
    }

    /// Emits each record in turn, and asks for no more once none are wanted.
    #[inline(always)]
    pub fn extend(&mut self, records: impl IntoIterator<Item = T>) {
        if self.emit_all(records).is_err() {
            self.ignore();
        }
    }

    /// Whether more records are wanted.
    pub fn is_open(&self) -> bool {
        self.stopped.is_none()
    }

    #[cold]
    fn ignore(&mut self) {
        self.waited += 1;
        if self.waited > MOST_IGNORED && cfg!(panic = "unwind") {
            panic::resume_unwind(Box::new(Closed(std::ptr::from_ref(self).addr())));
        }
    }

    /// Runs a closure that uses [`push`](Self::push), and says whether to go on.
    #[inline]
    pub(crate) fn lend_to<R>(&mut self, closure: impl FnOnce(&mut Self) -> R) -> Result<R, Stop> {
        let result = closure(self);
        self.stopped.clone().map_or(Ok(result), Err)
    }

    /// Marks the end of one lone input, so that a rare output does not wait for ever for its batch to fill.
    #[inline]
    pub(crate) fn pace(&mut self) -> Flow {
        if needs_drop::<T>() {
            return Ok(());
        }
        self.waited += 1;
        if self.waited >= batch_len::<u8>() { self.flush() } else { Ok(()) }
    }

    /// Sends what is waiting, and says whether to go on.
    #[inline(never)]
    pub(crate) fn flush(&mut self) -> Flow {
        let flow = self.deliver(|sink, batch| if batch.is_empty() { Ok(()) } else { sink.push_all(batch) });
        self.batch.clear();
        if flow.is_ok() {
            self.waited = 0;
            self.limit = if self.task.is_lazy { 1 } else { (self.limit * 4).min(batch_len::<T>()) };
        }
        flow
    }

    #[inline(always)]
    fn deliver(&mut self, send: impl FnOnce(&mut dyn Sink<T>, &mut Vec<T>) -> Flow) -> Flow {
        if self.stopped.is_some() || self.task.is_interrupted() {
            return self.close(Ok(()));
        }
        let flow = send(self.sink, &mut self.batch);
        if flow.is_ok() { flow } else { self.close(flow) }
    }

    /// Keeps the first reason to stop, and returns it.
    #[cold]
    fn close(&mut self, reason: Flow) -> Flow {
        (self.stopped, self.limit) = (self.stopped.take().or_else(|| reason.and(self.task.check()).err()), 0);
        self.stopped.clone().map_or(Ok(()), Err)
    }

    fn flush_if_waiting(&mut self) -> Flow {
        if self.batch.is_empty() { Ok(()) } else { self.flush() }
    }
}

/// Passes a parent's records on as they are.
impl<T> Sink<T> for Emitter<'_, T> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        self.emit(record)
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        self.flush_if_waiting()?;
        self.deliver(|sink, _| sink.push_all(batch))
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        self.flush_if_waiting()?;
        self.deliver(|sink, _| sink.lend(lent))
    }
}
