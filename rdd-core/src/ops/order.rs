//! The forms of sorting.

use std::cmp::Ordering;

use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    partitioner::{IntoPartitioning, Partitioning},
    rdd::Rdd,
};

pub(super) fn descending<K: Ord>(a: &K, b: &K) -> Ordering {
    b.cmp(a)
}

impl<T: Data> Rdd<T> {
    /// Sorts records by what `key` makes of them, ascending. The sort is not stable.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([-3, 1, 2]).sort_by(|n: &i32| n.abs()).collect()?, [1, 2, -3]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by<K: Data + Ord>(&self, key: impl Fn(&T) -> K + Portable) -> Self {
        let _operation = operation("sort_by");
        self.key_by(key).sort_by_key().values()
    }

    /// [`sort_by`](Self::sort_by) with a number of partitions.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([3, 1, 2]).sort_by_with(1, |n| *n).glom().collect()?, [[1, 2, 3]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_with<K: Data + Ord>(&self, partitions: usize, key: impl Fn(&T) -> K + Portable) -> Self {
        let _operation = operation("sort_by_with");
        self.key_by(key).sort_by_key_with(partitions).values()
    }

    /// [`sort_by`](Self::sort_by), descending.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([1, 3, 2]).sort_by_desc(|n| *n).collect()?, [3, 2, 1]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_desc<K: Data + Ord>(&self, key: impl Fn(&T) -> K + Portable) -> Self {
        let _operation = operation("sort_by_desc");
        self.key_by(key).sort_by_key_desc().values()
    }

    /// [`sort_by_desc`](Self::sort_by_desc) with a number of partitions.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([1, 3, 2]).sort_by_desc_with(1, |n| *n).glom().collect()?, [[3, 2, 1]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_desc_with<K: Data + Ord>(&self, partitions: usize, key: impl Fn(&T) -> K + Portable) -> Self {
        let _operation = operation("sort_by_desc_with");
        self.key_by(key).sort_by_key_desc_with(partitions).values()
    }

    /// Sorts records in the order of `compare`. The sort is not stable.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([2.5, -1.0, 0.5]).sort_by_cmp(f64::total_cmp).collect()?, [-1.0, 0.5, 2.5]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_cmp(&self, compare: impl Fn(&T, &T) -> Ordering + Portable) -> Self {
        let _operation = operation("sort_by_cmp");
        self.sort_by_cmp_with(self.default_ranges(), compare)
    }

    /// [`sort_by_cmp`](Self::sort_by_cmp) with a number of partitions.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([2.5, 0.5]).sort_by_cmp_with(1, f64::total_cmp).glom().collect()?, [[0.5, 2.5]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_cmp_with(&self, partitions: usize, compare: impl Fn(&T, &T) -> Ordering + Portable) -> Self {
        let _operation = operation("sort_by_cmp_with");
        self.map(|record| (record, ())).sort_by_key_cmp_with(partitions, compare).keys()
    }

    fn default_ranges(&self) -> usize {
        self.num_partitions().max(1)
    }
}

impl<K: Data, V: Data> Rdd<(K, V)> {
    /// Sorts pairs by key in the order of `compare`. The sort is not stable.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([(2.5, 'a'), (0.5, 'b')]);
    /// assert_eq!(pairs.sort_by_key_cmp(f64::total_cmp).collect()?, [(0.5, 'b'), (2.5, 'a')]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_cmp(&self, compare: impl Fn(&K, &K) -> Ordering + Portable) -> Self {
        let _operation = operation("sort_by_key_cmp");
        self.sort_by_key_cmp_with(self.default_ranges(), compare)
    }

    /// Moves each pair to its key's partition, and sorts each partition by key in the order of `compare`.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sorted = sc.parallelize([('a', 1), ('b', 2)]).repartition_and_sort_within_partitions_cmp(1, |a, b| b.cmp(a));
    /// assert_eq!(sorted.collect()?, [('b', 2), ('a', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn repartition_and_sort_within_partitions_cmp(
        &self,
        partitioner: impl IntoPartitioning<K>,
        compare: impl Fn(&K, &K) -> Ordering + Portable,
    ) -> Self
    where
        K: Key,
    {
        let _operation = operation("repartition_and_sort_within_partitions_cmp");
        self.sort_within(partitioner.into_partitioning(), move |a, b| compare(&a.0, &b.0))
    }
}

impl<K: Data + Ord, V: Data> Rdd<(K, V)> {
    /// Sorts pairs by key, ascending. The sort is not stable.
    ///
    /// The first action on the result also samples this RDD, to choose a range of keys for each partition.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('b', 1), ('a', 2)]).sort_by_key().collect()?, [('a', 2), ('b', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key(&self) -> Self {
        let _operation = operation("sort_by_key");
        self.sort_by_key_with(self.default_ranges())
    }

    /// Sorts pairs by key, ascending, into `partitions` ranges. The sort is not stable.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('b', 1), ('a', 2)]).sort_by_key_with(2).glom().collect()?, [[('a', 2)], [('b', 1)]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_with(&self, partitions: usize) -> Self {
        let _operation = operation("sort_by_key_with");
        self.sort_by_key_cmp_with(partitions, K::cmp)
    }

    /// [`sort_by_key`](Self::sort_by_key), descending.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 1), ('b', 2)]).sort_by_key_desc().collect()?, [('b', 2), ('a', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_desc(&self) -> Self {
        let _operation = operation("sort_by_key_desc");
        self.sort_by_key_desc_with(self.default_ranges())
    }

    /// [`sort_by_key_desc`](Self::sort_by_key_desc) with a number of partitions.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 1), ('b', 2)]).sort_by_key_desc_with(3).first()?, Some(('b', 2)));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_desc_with(&self, partitions: usize) -> Self {
        let _operation = operation("sort_by_key_desc_with");
        self.sort_by_key_cmp_with(partitions, descending::<K>)
    }

    /// Moves each pair to its key's partition, and sorts each partition by key.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sorted = sc.parallelize([('b', 1), ('a', 2)]).repartition_and_sort_within_partitions(1);
    /// assert_eq!(sorted.collect()?, [('a', 2), ('b', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn repartition_and_sort_within_partitions(&self, partitioner: impl IntoPartitioning<K>) -> Self
    where
        K: Key,
    {
        let _operation = operation("repartition_and_sort_within_partitions");
        self.sort_within(partitioner.into_partitioning(), |a, b| a.0.cmp(&b.0))
    }

    /// A partitioner that cuts keys into ascending ranges, with about as many of this RDD's in each.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.range(0..100).map(|n| (n, n));
    /// assert_eq!(pairs.partition_by(pairs.range_partitioner(2)).run_job(|_, pairs| Ok(pairs.count()))?, [50, 50]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn range_partitioner(&self, partitions: usize) -> Partitioning<K> {
        let _operation = operation("range_partitioner");
        self.range_partitioner_cmp(partitions, K::cmp)
    }
}
