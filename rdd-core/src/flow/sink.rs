//! The receiving end of an operator.

use std::mem::needs_drop;

use firesteel_shuffle::{BATCH_BYTES, codec::prefetch_heap};

use crate::{data::Data, failure::Flow};

/// Receives a partition's records, in order. Only [`push`](Self::push) is needed; the others are for speed.
pub trait Sink<T> {
    /// Takes one record.
    fn push(&mut self, record: T) -> Flow;

    /// Takes all of a batch, and leaves its buffer for the next.
    #[inline]
    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        batch.drain(..).try_for_each(|record| self.push(record))
    }

    /// Takes records that stay where they are, cloning them unless it needs only to look.
    #[inline]
    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        lent.clone_into(self)
    }
}

/// Borrowed records, with the means to clone them for a reader that does not know that it can.
pub struct Lent<'a, T> {
    records: &'a [T],
    clone_one: fn(&T) -> T,
    clone_all: fn(&[T], &mut Vec<T>),
    count_few: fn(&[T]) -> usize,
}

/// How many of `records` make a batch. What they own starts loading, so that their cache misses overlap.
fn count_few<T: Data>(records: &[T]) -> usize {
    let mut room = BATCH_BYTES;
    let is_last = |record: &T| {
        room = room.saturating_sub(prefetch_heap(record));
        room == 0
    };
    let last = if needs_drop::<T>() { records.iter().position(is_last) } else { None };
    last.map_or(records.len(), |last| last + 1)
}

impl<'a, T> Lent<'a, T> {
    pub(super) fn new(records: &'a [T]) -> Self
    where
        T: Data,
    {
        Self { records, clone_one: T::clone, clone_all: <[T]>::clone_into, count_few }
    }

    /// Shows the records a few kilobytes at a time, while the next few are loading.
    pub(super) fn for_each_few(&self, look: &mut dyn FnMut(&[T]) -> Flow) -> Flow {
        let (mut few, mut rest) = self.records.split_at((self.count_few)(self.records));
        while !few.is_empty() {
            let next = rest.split_at((self.count_few)(rest));
            look(few)?;
            (few, rest) = next;
        }
        Ok(())
    }

    /// Whether they are too few to be worth a batch, which flushes each operator after it. Filters leave such scraps.
    pub(super) fn is_scrap(&self) -> bool {
        self.records.len() <= 4
    }

    pub(super) fn clone_into(&self, sink: &mut (impl Sink<T> + ?Sized)) -> Flow {
        if self.is_scrap() {
            return self.records.iter().try_for_each(|record| sink.push((self.clone_one)(record)));
        }
        let mut clones = Vec::new();
        self.for_each_few(&mut |few| {
            (self.clone_all)(few, &mut clones);
            sink.push_all(&mut clones)
        })
    }

    /// The records.
    pub fn records(&self) -> &'a [T] {
        self.records
    }

    /// Some of the records.
    pub(crate) fn part(&self, range: std::ops::Range<usize>) -> Self {
        Self { records: &self.records[range], ..*self }
    }
}

/// A closure as a sink.
pub(crate) struct ByValue<F>(pub F);

impl<T, F: FnMut(T) -> Flow> Sink<T> for ByValue<F> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        self.0(record)
    }
}

/// A closure as a sink that clones nothing.
pub(crate) struct ByReference<F>(pub F);

impl<F> ByReference<F> {
    /// The closure's only caller, so that it is inlined into this loop.
    #[inline(never)]
    fn visit<T>(&mut self, records: &[T]) -> Flow
    where
        F: FnMut(&T) -> Flow,
    {
        for record in records {
            self.0(record)?;
        }
        Ok(())
    }
}

impl<T, F: FnMut(&T) -> Flow> Sink<T> for ByReference<F> {
    fn push(&mut self, record: T) -> Flow {
        self.visit(std::slice::from_ref(&record))
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        let flow = self.visit(batch);
        batch.clear();
        flow
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        self.visit(lent.records)
    }
}

/// A sink whose every call is made through `around`.
pub(crate) struct Around<'a, T> {
    pub sink: &'a mut dyn Sink<T>,
    pub around: &'a mut dyn FnMut(&mut dyn FnMut() -> Flow) -> Flow,
}

impl<T> Sink<T> for Around<'_, T> {
    fn push(&mut self, record: T) -> Flow {
        let mut record = Some(record);
        (self.around)(&mut || record.take().map_or(Ok(()), |record| self.sink.push(record)))
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        (self.around)(&mut || self.sink.push_all(batch))
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        (self.around)(&mut || self.sink.lend(Lent { ..lent }))
    }
}
