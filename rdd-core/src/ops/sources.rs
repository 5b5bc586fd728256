//! Where RDDs start.

use std::ops::Range;

use firesteel_shuffle::Layout;

use crate::{
    call_site::operation,
    context::Context,
    data::Data,
    kinds::{self, Integer, ParallelCollectionRdd, RangeRdd},
    rdd::Rdd,
};

/// Far more than any job needs, and few enough that a slip of the keyboard is refused before it fills memory.
const MOST_PARTITIONS: usize = Layout::MOST_REDUCERS;

impl Context {
    /// An RDD of records that the driver has, in a partition for each core.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize(['a', 'b']).collect()?, ['a', 'b']);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn parallelize<T: Data>(&self, records: impl IntoIterator<Item = T>) -> Rdd<T> {
        let _operation = operation("parallelize");
        self.parallelize_with(records, self.default_parallelism())
    }

    /// An RDD of records that the driver has, cut into `partitions` even slices.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize_with([1, 2, 3], 2).glom().collect()?, [vec![1], vec![2, 3]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn parallelize_with<T: Data>(&self, records: impl IntoIterator<Item = T>, partitions: usize) -> Rdd<T> {
        let _operation = operation("parallelize_with");
        self.with_partitions(partitions, || {
            self.new_rdd(ParallelCollectionRdd::new(records.into_iter().collect(), partitions))
        })
    }

    /// The integers of a range, in a partition for each core.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(2..5).collect()?, [2, 3, 4]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn range<N: Integer>(&self, range: Range<N>) -> Rdd<N> {
        let _operation = operation("range");
        self.range_with(range, self.default_parallelism())
    }

    /// The integers of a range, cut into `partitions` even slices.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range_with(0..4, 2).glom().collect()?, [[0, 1], [2, 3]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn range_with<N: Integer>(&self, range: Range<N>, partitions: usize) -> Rdd<N> {
        let _operation = operation("range_with");
        self.range_step_with(range.start, range.end, 1, partitions)
    }

    /// `start`, `start + step` and so on, up or down to `end`, which is left out.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range_step_with(9, 0, -4, 2).collect()?, [9, 5, 1]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn range_step_with<N: Integer>(&self, start: N, end: N, step: i64, partitions: usize) -> Rdd<N> {
        let _operation = operation("range_step_with");
        if step == 0 {
            return self.invalid("the step cannot be zero");
        }
        self.with_partitions(partitions, || self.new_rdd(RangeRdd::new(start, end, step, partitions)))
    }

    /// An RDD with no records and no partitions.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.empty::<i32>().count()?, 0);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn empty<T>(&self) -> Rdd<T> {
        let _operation = operation("empty");
        self.union([])
    }

    /// The records of all of `rdds`, whose partitions follow one another. If all of them have one partitioner, the
    /// result has it too, and its partitions are theirs laid together.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.union((1..4).map(|end| sc.range(0..end))).collect()?, [0, 0, 1, 0, 1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn union<T>(&self, rdds: impl IntoIterator<Item = Rdd<T>>) -> Rdd<T> {
        // The iterator may make RDDs of its own, which keep their own names.
        let rdds = rdds.into_iter().collect();
        let _operation = operation("union");
        kinds::union(self, rdds)
    }

    /// What `make` returns, if `partitions` is a sensible count.
    fn with_partitions<T>(&self, partitions: usize, make: impl FnOnce() -> Rdd<T>) -> Rdd<T> {
        if (1..=MOST_PARTITIONS).contains(&partitions) {
            return make();
        }
        self.invalid(format!("it needs from 1 to {MOST_PARTITIONS} partitions, not {partitions}"))
    }
}
