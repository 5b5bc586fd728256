//! Gathering a partition's records for the driver, within the limit on results.

use firesteel_shuffle::codec::{memory_size, trimmed};

use crate::{
    data::Data,
    failure::{Flow, Stop},
    flow::{Lent, Sink},
    rdd::Rdd,
    task::TaskContext,
};

impl<T: Data> Rdd<T> {
    /// Up to `most` of the task's partition, which is at least one.
    pub(super) fn gather(&self, task: &TaskContext, most: usize) -> Result<Vec<T>, Stop> {
        let mut gatherer = Gatherer { records: Vec::new(), most, gauge: ResultGauge::default(), task };
        self.compute(task.partition(), task, &mut gatherer).or_else(Stop::ignore_enough).map(|()| gatherer.records)
    }
}

struct Gatherer<'a, T> {
    records: Vec<T>,
    most: usize,
    gauge: ResultGauge,
    task: &'a TaskContext,
}

impl<T: Data> Gatherer<'_, T> {
    /// Counts as many of `offered` as are still wanted, and says how many those are.
    #[inline]
    fn admit(&mut self, offered: &[T]) -> Result<usize, Stop> {
        let wanted = offered.len().min(self.most - self.records.len());
        self.gauge.add(&offered[..wanted], self.task).map(|()| wanted)
    }

    #[inline]
    fn wants_more(&self) -> Flow {
        if self.records.len() < self.most { Ok(()) } else { Err(Stop::enough()) }
    }
}

impl<T: Data> Sink<T> for Gatherer<'_, T> {
    fn push(&mut self, record: T) -> Flow {
        if self.admit(std::slice::from_ref(&record))? == 1 {
            self.records.push(trimmed(record));
        }
        self.wants_more()
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        let wanted = self.admit(batch)?;
        batch.truncate(wanted);
        self.records.append(batch);
        self.wants_more()
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        let wanted = self.admit(lent.records())?;
        self.records.extend_from_slice(&lent.records()[..wanted]);
        self.wants_more()
    }
}

/// Counts records toward the limit on results, many at a time.
#[derive(Default)]
pub(super) struct ResultGauge {
    uncounted: usize,
}

impl ResultGauge {
    const COUNT_EVERY: usize = 1 << 16;

    #[inline]
    pub(super) fn add(&mut self, records: &[impl Data], task: &TaskContext) -> Flow {
        self.uncounted += records.iter().map(memory_size).sum::<usize>();
        if self.uncounted > Self::COUNT_EVERY { task.count_result(std::mem::take(&mut self.uncounted)) } else { Ok(()) }
    }
}
