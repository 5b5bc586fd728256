//! A sink for readers that work faster on several records at once.

use std::mem::needs_drop;

use firesteel_shuffle::Batch;

use super::sink::{Lent, Sink};
use crate::{data::Data, failure::Flow};

/// A record fresh from a closure may have any amount of spare capacity, which measuring it does not show.
const MOST_OWNERS: usize = 16;

/// Gathers records that arrive alone into small batches.
pub(crate) struct Batches<'a, T> {
    batch: Batch<T>,
    reader: BatchReader<'a, T>,
}

pub(crate) enum BatchReader<'a, T> {
    Takes(&'a mut dyn FnMut(&mut Vec<T>) -> Flow),
    Looks(&'a mut dyn FnMut(&[T]) -> Flow),
}

impl<T> BatchReader<'_, T> {
    fn read(&mut self, batch: &mut Vec<T>) -> Flow {
        let flow = match self {
            Self::Takes(take) => take(batch),
            Self::Looks(look) => look(batch),
        };
        batch.clear();
        flow
    }
}

impl<'a, T: Data> Batches<'a, T> {
    /// Runs `produce` with a sink that feeds `reader`.
    pub(crate) fn run(reader: BatchReader<'a, T>, produce: impl FnOnce(&mut dyn Sink<T>) -> Flow) -> Flow {
        let mut batches = Self { batch: Batch::default(), reader };
        produce(&mut batches)?;
        batches.flush()
    }

    fn flush(&mut self) -> Flow {
        self.batch.hand_to(&mut |batch| self.reader.read(batch))
    }
}

impl<T: Data> Sink<T> for Batches<'_, T> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        self.batch.push(record, &mut |batch| self.reader.read(batch))?;
        if needs_drop::<T>() && self.batch.waiting() >= MOST_OWNERS { self.flush() } else { Ok(()) }
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        self.flush()?;
        self.reader.read(batch)
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        let BatchReader::Looks(look) = &mut self.reader else { return lent.clone_into(self) };
        self.batch.hand_to(&mut |batch| look(batch))?;
        lent.for_each_few(*look)
    }
}
