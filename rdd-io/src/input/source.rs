//! The RDD of a format's records.

use std::{
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use firesteel_rdd_core::{
    Accumulator, Context, Data, Emitter, Flow, PartitionData, Portable, Rdd, RddKind, Result, Shared, Stop,
    TaskContext, Volume, share,
};

use super::{Decoding, Format, Halt, Input, Paths, ReadOptions, Records, Split, plan};

/// The files of a source, cut into partitions.
pub(crate) struct Plan<'a> {
    context: &'a Context,
    options: ReadOptions,
    pub(crate) partitions: Vec<Vec<Split>>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new<T, F: Format<T>>(context: &'a Context, paths: Paths, options: ReadOptions) -> Result<Self> {
        options.decoding.check()?;
        let files = paths.list(options.is_recursive)?;
        let can_split = |file: &_| F::can_split(file, &options.decoding);
        let partitions = plan::partitions(files, options.min_partitions, context.default_parallelism(), can_split);
        Ok(Self { context, options, partitions })
    }

    /// Runs a job that looks at each split which is only part of its file, and returns what it saw, in order.
    #[track_caller]
    pub(crate) fn survey<R: Data>(&self, look: impl Fn(&Input) -> Result<R, Halt> + Portable) -> Result<Vec<R>> {
        let splits = Vec::from_iter(self.partitions.iter().flatten().filter(|split| !split.is_whole()).cloned());
        if splits.is_empty() {
            return Ok(Vec::new());
        }
        let (count, decoding) = (splits.len(), share(self.options.decoding.clone()));
        let sights = self.context.parallelize_with(splits, count).transform(false, move |split, _, out| {
            let input = Input::new(&split, &decoding, Arc::default()).map_err(Halt::Failed)?;
            out.emit(look(&input)?)
        });
        sights.collect()
    }

    #[track_caller]
    pub(crate) fn into_rdd<T: 'static, F: Format<T> + Data>(self, format: F) -> Rdd<T> {
        let ReadOptions { decoding, skipped, .. } = self.options;
        match skipped {
            Some(count) => self.context.new_rdd(FileRdd::new(self.partitions, format, decoding, count)),
            None => self.context.new_rdd(FileRdd::new(self.partitions, format, decoding, ())),
        }
    }
}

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
