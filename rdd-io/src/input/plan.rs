//! What the driver does for a source: list its files, cut them up, and make the RDD.

use std::sync::Arc;

use firesteel_rdd_core::{Context, Data, Portable, Rdd, Result, share};

use super::{FileRdd, Format, Halt, Input, Paths, ReadOptions, Split, splits};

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
        let partitions = splits::partitions(files, options.min_partitions, context.default_parallelism(), can_split);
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
