//! A sink for readers that work faster on several records at once.

use std::mem::needs_drop;

use firesteel_shuffle::Batch;

use super::sink::{Lent, Sink};
use crate::{data::Data, failure::Flow};

/// A record fresh from a closure may have any amount of spare capacity, which measuring it does not show.
const MOST_OWNERS: usize = 16;

/// A few kilobytes of records.
pub(crate) enum Few<'a, T> {
    /// The reader may take them.
    Owned(&'a mut Vec<T>),
    /// They stay in the cache.
    Lent(&'a [T]),
}

impl<T: Clone> Few<'_, T> {
    pub(crate) fn records(&self) -> &[T] {
        match self {
            Self::Owned(records) => records,
            Self::Lent(records) => records,
        }
    }

    /// Hands them to a reader that must own them.
    pub(crate) fn give_to(self, take: &mut dyn FnMut(&mut Vec<T>) -> Flow) -> Flow {
        match self {
            Self::Owned(records) => take(records),
            Self::Lent(records) => take(&mut records.to_vec()),
        }
    }
}

/// Gathers records that arrive alone into small batches.
pub(crate) struct Batches<'a, T> {
    batch: Batch<T>,
    reader: &'a mut dyn FnMut(Few<T>) -> Flow,
}

impl<'a, T: Data> Batches<'a, T> {
    /// Runs `produce` with a sink that feeds `reader`.
    pub(crate) fn run(
        reader: &'a mut dyn FnMut(Few<T>) -> Flow,
        produce: impl FnOnce(&mut dyn Sink<T>) -> Flow,
    ) -> Flow {
        let mut batches = Self { batch: Batch::default(), reader };
        produce(&mut batches)?;
        batches.flush()
    }

    fn flush(&mut self) -> Flow {
        self.batch.hand_to(&mut |batch| (self.reader)(Few::Owned(batch)))
    }
}

impl<T: Data> Sink<T> for Batches<'_, T> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        self.batch.push(record, &mut |batch| (self.reader)(Few::Owned(batch)))?;
        if needs_drop::<T>() && self.batch.waiting() >= MOST_OWNERS { self.flush() } else { Ok(()) }
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        self.flush()?;
        let flow = (self.reader)(Few::Owned(batch));
        batch.clear();
        flow
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        if lent.is_scrap() && !needs_drop::<T>() {
            return lent.clone_into(self);
        }
        self.flush()?;
        lent.for_each_few(&mut |records| (self.reader)(Few::Lent(records)))
    }
}
