//! Where RDDs start.

use std::ops::Range;

use crate::{
    call_site::operation,
    context::Context,
    data::Data,
    kinds::{self, Integer, ParallelCollectionRdd, RangeRdd},
    rdd::Rdd,
};

/// Far more than any job needs, and few enough that a slip of the keyboard is refused before it fills memory.
const MOST_PARTITIONS: usize = 1 << 24;

impl Context {
    /// An RDD of records that the driver has, in a partition for each core.
    #[track_caller]
    pub fn parallelize<T: Data>(&self, records: impl IntoIterator<Item = T>) -> Rdd<T> {
        let _operation = operation("parallelize");
        self.parallelize_with(records, self.default_parallelism())
    }

    /// An RDD of records that the driver has, cut into `partitions` even slices.
    #[track_caller]
    pub fn parallelize_with<T: Data>(&self, records: impl IntoIterator<Item = T>, partitions: usize) -> Rdd<T> {
        let _operation = operation("parallelize_with");
        self.with_partitions(partitions, || {
            self.new_rdd(ParallelCollectionRdd::new(records.into_iter().collect(), partitions))
        })
    }

    /// The integers of a range, in a partition for each core.
    #[track_caller]
    pub fn range<N: Integer>(&self, range: Range<N>) -> Rdd<N> {
        let _operation = operation("range");
        self.range_with(range, self.default_parallelism())
    }

    /// The integers of a range, cut into `partitions` even slices.
    #[track_caller]
    pub fn range_with<N: Integer>(&self, range: Range<N>, partitions: usize) -> Rdd<N> {
        let _operation = operation("range_with");
        self.range_step_with(range.start, range.end, 1, partitions)
    }

    /// `start`, `start + step` and so on, up or down to `end`, which is left out.
    #[track_caller]
    pub fn range_step_with<N: Integer>(&self, start: N, end: N, step: i64, partitions: usize) -> Rdd<N> {
        let _operation = operation("range_step_with");
        if step == 0 {
            return self.invalid("the step cannot be zero");
        }
        self.with_partitions(partitions, || self.new_rdd(RangeRdd::new(start, end, step, partitions)))
    }

    /// The records of all of `rdds`, whose partitions follow one another. If all of them have one partitioner, the
    /// result has it too, and its partitions are theirs laid together.
    #[track_caller]
    pub fn union<T>(&self, rdds: impl IntoIterator<Item = Rdd<T>>) -> Rdd<T> {
        // The iterator may make RDDs of its own, which keep their own names.
        let rdds = rdds.into_iter().collect();
        let _operation = operation("union");
        kinds::union(self, rdds)
    }

    /// What `make` returns, if `partitions` is a sensible count.
    pub(crate) fn with_partitions<T>(&self, partitions: usize, make: impl FnOnce() -> Rdd<T>) -> Rdd<T> {
        if (1..=MOST_PARTITIONS).contains(&partitions) {
            return make();
        }
        self.invalid(format!("it needs from 1 to {MOST_PARTITIONS} partitions, not {partitions}"))
    }
}
