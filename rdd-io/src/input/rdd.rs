//! The RDD of a format's records.

use std::{
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use firesteel_rdd_core::{
    Accumulator, Data, Emitter, Flow, PartitionData, Portable, RddKind, Shared, Stop, TaskContext, Volume, share,
};

use super::{Decoding, Format, Halt, Input, Records, Split};

/// Where skipped records are counted, if they are skipped. This is a trait, not an `Option`, because a kind of RDD can
/// be sent to executors only if each of its fields is a handle or takes no space.
pub(crate) trait Skipping: Portable {
    fn counter(&self) -> Option<&Accumulator<u64>>;
}

impl Skipping for () {
    fn counter(&self) -> Option<&Accumulator<u64>> {
        None
    }
}

impl Skipping for Accumulator<u64> {
    fn counter(&self) -> Option<&Accumulator<u64>> {
        Some(self)
    }
}

pub(crate) struct FileRdd<T, F, S> {
    partitions: PartitionData<Vec<Split>>,
    reading: Shared<(F, Decoding)>,
    skipping: S,
    records: PhantomData<fn() -> T>,
}

impl<T, F: Data, S> FileRdd<T, F, S> {
    pub(crate) fn new(partitions: Vec<Vec<Split>>, format: F, decoding: Decoding, skipping: S) -> Self {
        Self {
            partitions: PartitionData::new(partitions),
            reading: share((format, decoding)),
            skipping,
            records: PhantomData,
        }
    }
}

impl<T, F: Data, S: Clone> Clone for FileRdd<T, F, S> {
    fn clone(&self) -> Self {
        let Self { partitions, reading, skipping, records } = self;
        Self { partitions: partitions.clone(), reading: reading.clone(), skipping: skipping.clone(), records: *records }
    }
}

impl<T: 'static, F: Format<T> + Data, S: Skipping> RddKind for FileRdd<T, F, S> {
    type Item = T;

    fn num_partitions(&self) -> usize {
        self.partitions.num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<T>) -> Flow {
        let ((format, decoding), counter) = (&*self.reading, self.skipping.counter());
        let bytes_read = Arc::new(AtomicU64::new(0));
        let mut records = Records { out, count: 0, skipped: counter.map(|_| 0) };
        let outcome = self.partitions.get(partition)?.iter().try_for_each(|split| {
            task.check().map_err(Halt::Downstream)?;
            format.read(&Input::new(split, decoding, bytes_read.clone())?, &mut records)
        });
        task.count_input(Volume { records: records.count, bytes: bytes_read.load(Relaxed) });
        if let Some((counter, skipped)) = counter.zip(records.skipped) {
            counter.add(skipped);
        }
        outcome.map_err(Stop::from)
    }
}
