//! Treating records as members of sets.

use firesteel_shuffle::Reduce;

use crate::{call_site::operation, data::Key, partitioner::IntoPartitioning, rdd::Rdd};

impl<T: Key> Rdd<T> {
    /// Each different record once.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([1, 2, 1]).distinct().take_ordered(9)?, [1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn distinct(&self) -> Self {
        let _operation = operation("distinct");
        self.distinct_with(self.num_partitions())
    }

    /// [`distinct`](Self::distinct) with a number of partitions. Pairs that have a partitioner of that many keep it,
    /// and are not shuffled.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([1, 2, 1]).distinct_with(5).num_partitions(), 5);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn distinct_with(&self, partitions: usize) -> Self {
        let _operation = operation("distinct_with");
        let is_in_place = self.any_partitioner().is_some() && partitions == self.num_partitions();
        let members = self.transform(is_in_place, |record, _, out| out.emit((record, ())));
        let keep_one = Reduce(|(), ()| ());
        let unique = if is_in_place {
            members.combine_in_place(keep_one)
        } else {
            members.combine(partitions.into_partitioning(), keep_one)
        };
        unique.transform(is_in_place, |(record, ()), _, out| out.emit(record))
    }

    /// Each different record that is in both RDDs, once.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([1, 2, 2]).intersection(&sc.parallelize([2, 2, 3])).collect()?, [2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn intersection(&self, other: &Self) -> Self {
        let _operation = operation("intersection");
        self.intersection_with(other, self.num_partitions().max(other.num_partitions()))
    }

    /// [`intersection`](Self::intersection) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..3).intersection_with(&sc.range(2..5), 1).glom().collect()?, [[2]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn intersection_with(&self, other: &Self, partitioner: impl IntoPartitioning<T>) -> Self {
        let _operation = operation("intersection_with");
        let sightings = self.map(|record| (record, (true, false))).union(&other.map(|record| (record, (false, true))));
        sightings
            .reduce_by_key_with(partitioner, |a, b| (a.0 | b.0, a.1 | b.1))
            .filter_map(|(record, (is_here, is_there))| (is_here && is_there).then_some(record))
    }

    /// The records that are not in the other RDD. Those that repeat here still do.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([1, 1, 2]).subtract(&sc.parallelize([2, 3])).collect()?, [1, 1]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract(&self, other: &Self) -> Self {
        let _operation = operation("subtract");
        self.members().subtract_by_key(&other.members()).keys()
    }

    /// [`subtract`](Self::subtract) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..3).subtract_with(&sc.range(1..5), 1).glom().collect()?, [[0]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract_with(&self, other: &Self, partitioner: impl IntoPartitioning<T>) -> Self {
        let _operation = operation("subtract_with");
        self.members().subtract_by_key_with(&other.members(), partitioner).keys()
    }

    fn members(&self) -> Rdd<(T, ())> {
        self.map(|record| (record, ()))
    }
}
