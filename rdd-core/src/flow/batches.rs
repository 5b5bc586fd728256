//! A sink for readers that work faster on several records at once.

use firesteel_shuffle::Batch;

use super::sink::{Lent, Sink};
use crate::{data::Data, failure::Flow};

/// Gathers records that arrive alone into small batches, which it can bound because it can measure them.
pub(crate) struct Batches<'a, T> {
    waiting: Batch<T>,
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
        let mut batches = Self { waiting: Batch::default(), reader };
        produce(&mut batches)?;
        batches.flush()
    }

    fn flush(&mut self) -> Flow {
        self.waiting.hand_to(&mut |batch| self.reader.read(batch))
    }
}

impl<T: Data> Sink<T> for Batches<'_, T> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        if self.waiting.fills_with(record) { self.flush() } else { Ok(()) }
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        self.flush()?;
        self.reader.read(batch)
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        self.flush()?;
        match &mut self.reader {
            BatchReader::Looks(look) => lent.for_each_few(*look),
            BatchReader::Takes(_) => lent.clone_into(self),
        }
    }
}
