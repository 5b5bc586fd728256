//! Joins, which build one side and stream the other.

use firesteel_shuffle::{JoinKind, join};

use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    kinds::{CoGroupedRdd, Side},
    partitioner::{IntoPartitioning, Partitioning},
    rdd::Rdd,
    ship::share,
};

type OneOrBoth<V, W> = (Option<V>, Option<W>);

impl<K: Key, V: Data> Rdd<(K, V)> {
    /// A pair of values for each pair of records, one from each RDD, with equal keys.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.join(&right).collect()?, [('b', (2, 3))]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn join<W: Data>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (V, W))> {
        let _operation = operation("join");
        self.join_with(other, self.default_partitioning_with(other))
    }

    /// [`join`](Self::join) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.join_with(&right, 3).lookup('b')?, [(2, 3)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn join_with<W: Data>(&self, other: &Rdd<(K, W)>, partitioner: impl IntoPartitioning<K>) -> Rdd<(K, (V, W))> {
        let _operation = operation("join_with");
        self.join_as(JoinKind::INNER, other, partitioner.into_partitioning(), Option::zip)
    }

    /// [`join`](Self::join), and each pair of this RDD whose key the other lacks.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// let rows = left.left_outer_join(&right).values();
    /// assert_eq!(rows.take_ordered(9)?, [(1, None), (2, Some(3))]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn left_outer_join<W: Data>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (V, Option<W>))> {
        let _operation = operation("left_outer_join");
        self.left_outer_join_with(other, self.default_partitioning_with(other))
    }

    /// [`left_outer_join`](Self::left_outer_join) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.left_outer_join_with(&right, 3).lookup('a')?, [(1, None)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn left_outer_join_with<W: Data>(
        &self,
        other: &Rdd<(K, W)>,
        partitioner: impl IntoPartitioning<K>,
    ) -> Rdd<(K, (V, Option<W>))> {
        let _operation = operation("left_outer_join_with");
        self.join_as(JoinKind::LEFT_OUTER, other, partitioner.into_partitioning(), |v, w| Some((v?, w)))
    }

    /// [`join`](Self::join), and each pair of the other RDD whose key this one lacks.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// let rows = left.right_outer_join(&right).values();
    /// assert_eq!(rows.take_ordered(9)?, [(None, 4), (Some(2), 3)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn right_outer_join<W: Data>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (Option<V>, W))> {
        let _operation = operation("right_outer_join");
        self.right_outer_join_with(other, self.default_partitioning_with(other))
    }

    /// [`right_outer_join`](Self::right_outer_join) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.right_outer_join_with(&right, 3).lookup('c')?, [(None, 4)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn right_outer_join_with<W: Data>(
        &self,
        other: &Rdd<(K, W)>,
        partitioner: impl IntoPartitioning<K>,
    ) -> Rdd<(K, (Option<V>, W))> {
        let _operation = operation("right_outer_join_with");
        self.join_as(JoinKind::RIGHT_OUTER, other, partitioner.into_partitioning(), |v, w| Some((v, w?)))
    }

    /// [`join`](Self::join), and each pair of either RDD whose key the other lacks.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// let rows = left.full_outer_join(&right).values();
    /// assert_eq!(rows.take_ordered(9)?, [(None, Some(4)), (Some(1), None), (Some(2), Some(3))]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn full_outer_join<W: Data>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, OneOrBoth<V, W>)> {
        let _operation = operation("full_outer_join");
        self.full_outer_join_with(other, self.default_partitioning_with(other))
    }

    /// [`full_outer_join`](Self::full_outer_join) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.full_outer_join_with(&right, 3).lookup('a')?, [(Some(1), None)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn full_outer_join_with<W: Data>(
        &self,
        other: &Rdd<(K, W)>,
        partitioner: impl IntoPartitioning<K>,
    ) -> Rdd<(K, OneOrBoth<V, W>)> {
        let _operation = operation("full_outer_join_with");
        self.join_as(JoinKind::FULL_OUTER, other, partitioner.into_partitioning(), |v, w| Some((v, w)))
    }

    /// The pairs whose keys the other RDD lacks. It keeps this RDD's partitioner, or else its number of partitions.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.subtract_by_key(&right).collect()?, [('a', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract_by_key<W>(&self, other: &Rdd<(K, W)>) -> Self {
        let _operation = operation("subtract_by_key");
        if self.num_partitions() == 0 {
            return self.clone();
        }
        self.subtract_by_key_with(other, self.default_partitioning())
    }

    /// [`subtract_by_key`](Self::subtract_by_key) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.subtract_by_key_with(&right, 1).glom().collect()?, [[('a', 1)]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract_by_key_with<W>(&self, other: &Rdd<(K, W)>, partitioner: impl IntoPartitioning<K>) -> Self {
        let _operation = operation("subtract_by_key_with");
        self.join_as(JoinKind::LEFT_ANTI, &other.map_values(drop), partitioner.into_partitioning(), |v, _| v)
    }

    /// The rows that `kind` asks for, each as `shape` makes it. `shape` may decline rows that `kind` never gives.
    fn join_as<W: Data, X: Data>(
        &self,
        kind: JoinKind,
        other: &Rdd<(K, W)>,
        partitioning: Partitioning<K>,
        shape: impl Fn(Option<V>, Option<W>) -> Option<X> + Portable,
    ) -> Rdd<(K, X)> {
        let (kind, left, right) = (share(kind), Side::new(self, &partitioning), Side::new(other, &partitioning));
        let dependencies = vec![left.dependency(), right.dependency()];
        self.context().new_rdd(CoGroupedRdd::new(dependencies, partitioning, move |task, out| {
            join(task.workspace(), *kind, left.open(task)?, right.open(task)?, |key, v, w| {
                shape(v, w).map_or(Ok(()), |row| out.emit((key, row)))
            })
        }))
    }
}
