//! Combining the values of each key.

use firesteel_shuffle::{Combine, Group, Reduce};

use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    partitioner::IntoPartitioning,
    rdd::Rdd,
    ship::share,
};

impl<K: Key, V: Data> Rdd<(K, V)> {
    /// Builds a combiner of each key's values: `create` starts one, `merge_value` adds to it, and `merge_combiners` joins
    /// two. Values and combiners may meet in any order and grouping.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// let sums = pairs.combine_by_key(i64::from, |sum, n| *sum += i64::from(n), |a, b| *a += b);
    /// assert_eq!(sums.take_ordered(9)?, [('a', 3), ('b', 5)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn combine_by_key<C: Data>(
        &self,
        create: impl Fn(V) -> C + Portable,
        merge_value: impl Fn(&mut C, V) + Portable,
        merge_combiners: impl Fn(&mut C, C) + Portable,
    ) -> Rdd<(K, C)> {
        let _operation = operation("combine_by_key");
        self.combine_by_key_with(self.default_partitioning(), create, merge_value, merge_combiners)
    }

    /// [`combine_by_key`](Self::combine_by_key) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// assert_eq!(pairs.combine_by_key_with(3, |_| 1, |count, _| *count += 1, |a, b| *a += b).lookup('a')?, [2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn combine_by_key_with<C: Data>(
        &self,
        partitioner: impl IntoPartitioning<K>,
        create: impl Fn(V) -> C + Portable,
        merge_value: impl Fn(&mut C, V) + Portable,
        merge_combiners: impl Fn(&mut C, C) + Portable,
    ) -> Rdd<(K, C)> {
        let _operation = operation("combine_by_key_with");
        self.combine(partitioner.into_partitioning(), Combine { create, merge_value, merge_combiners })
    }

    /// Merges each key's values with `f`, which may be applied in any order and grouping.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// assert_eq!(pairs.reduce_by_key(|a, b| a + b).take_ordered(9)?, [('a', 3), ('b', 5)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_by_key(&self, f: impl Fn(V, V) -> V + Portable) -> Self {
        let _operation = operation("reduce_by_key");
        self.reduce_by_key_with(self.default_partitioning(), f)
    }

    /// [`reduce_by_key`](Self::reduce_by_key) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// assert_eq!(pairs.reduce_by_key_with(3, i32::max).lookup('a')?, [2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_by_key_with(&self, partitioner: impl IntoPartitioning<K>, f: impl Fn(V, V) -> V + Portable) -> Self {
        let _operation = operation("reduce_by_key_with");
        self.combine(partitioner.into_partitioning(), Reduce(f))
    }

    /// Folds each key's values into copies of `zero` with `add`, and joins those with `merge`.
    ///
    /// Any number of copies may be used for one key, so `zero` must be neutral.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// let sums = pairs.aggregate_by_key(0.0, |sum, n| *sum += f64::from(n), |a, b| *a += b);
    /// assert_eq!(sums.lookup('a')?, [3.0]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn aggregate_by_key<U: Data>(
        &self,
        zero: U,
        add: impl Fn(&mut U, V) + Portable,
        merge: impl Fn(&mut U, U) + Portable,
    ) -> Rdd<(K, U)> {
        let _operation = operation("aggregate_by_key");
        self.aggregate_by_key_with(self.default_partitioning(), zero, add, merge)
    }

    /// [`aggregate_by_key`](Self::aggregate_by_key) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// assert_eq!(pairs.aggregate_by_key_with(3, Vec::new(), Vec::push, Vec::extend).lookup('b')?, [[5]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn aggregate_by_key_with<U: Data>(
        &self,
        partitioner: impl IntoPartitioning<K>,
        zero: U,
        add: impl Fn(&mut U, V) + Portable,
        merge: impl Fn(&mut U, U) + Portable,
    ) -> Rdd<(K, U)> {
        let _operation = operation("aggregate_by_key_with");
        let (zero, add_first) = (share(zero), add.clone());
        let create = move |value| {
            let mut result = U::clone(&zero);
            add_first(&mut result, value);
            result
        };
        self.combine_by_key_with(partitioner, create, add, merge)
    }

    /// Merges `zero`, once, and each key's values with `f`, which may be applied in any order and grouping.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// assert_eq!(pairs.fold_by_key(100, |a, b| a + b).take_ordered(9)?, [('a', 103), ('b', 105)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn fold_by_key(&self, zero: V, f: impl Fn(V, V) -> V + Portable) -> Self {
        let _operation = operation("fold_by_key");
        self.fold_by_key_with(self.default_partitioning(), zero, f)
    }

    /// [`fold_by_key`](Self::fold_by_key) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// assert_eq!(pairs.fold_by_key_with(3, 0, i32::max).lookup('a')?, [2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn fold_by_key_with(
        &self,
        partitioner: impl IntoPartitioning<K>,
        zero: V,
        f: impl Fn(V, V) -> V + Portable,
    ) -> Self {
        let _operation = operation("fold_by_key_with");
        let zero = share(zero);
        self.reduce_by_key_with(partitioner, f.clone()).map_values(move |value| f(V::clone(&zero), value))
    }

    /// Gathers each key's values, in no particular order. Those of one key must fit in half of the memory budget.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// assert_eq!(pairs.group_by_key().map_values(|values| values.len()).take_ordered(9)?, [('a', 2), ('b', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key(&self) -> Rdd<(K, Vec<V>)> {
        let _operation = operation("group_by_key");
        self.group_by_key_with(self.default_partitioning())
    }

    /// [`group_by_key`](Self::group_by_key) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// assert_eq!(pairs.group_by_key_with(3).lookup('b')?, [[5]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key_with(&self, partitioner: impl IntoPartitioning<K>) -> Rdd<(K, Vec<V>)> {
        let _operation = operation("group_by_key_with");
        self.combine(partitioner.into_partitioning(), Group)
    }
}

impl<T: Data> Rdd<T> {
    /// Gathers the records for which `key` gives the same. See [`group_by_key`](Self::group_by_key).
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..4).group_by(|n| n % 2).lookup(0)?, [[2]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by<K: Key>(&self, key: impl Fn(&T) -> K + Portable) -> Rdd<(K, Vec<T>)> {
        let _operation = operation("group_by");
        self.key_by(key).group_by_key()
    }

    /// [`group_by`](Self::group_by) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..9).group_by_with(5, |n| n % 3).count()?, 3);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_with<K: Key>(
        &self,
        partitioner: impl IntoPartitioning<K>,
        key: impl Fn(&T) -> K + Portable,
    ) -> Rdd<(K, Vec<T>)> {
        let _operation = operation("group_by_with");
        self.key_by(key).group_by_key_with(partitioner)
    }
}
