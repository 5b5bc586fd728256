//! Combining the values of each key.

use firesteel_shuffle::{Combine, Group, Reduce};

use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    partitioner::IntoPartitioning,
    rdd::Rdd,
};

impl<K: Key, V: Data> Rdd<(K, V)> {
    /// Builds a combiner of each key's values with Spark's three functions.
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
    #[track_caller]
    pub fn reduce_by_key(&self, f: impl Fn(V, V) -> V + Portable) -> Self {
        let _operation = operation("reduce_by_key");
        self.reduce_by_key_with(self.default_partitioning(), f)
    }

    /// [`reduce_by_key`](Self::reduce_by_key) with a number of partitions or a partitioner.
    #[track_caller]
    pub fn reduce_by_key_with(&self, partitioner: impl IntoPartitioning<K>, f: impl Fn(V, V) -> V + Portable) -> Self {
        let _operation = operation("reduce_by_key_with");
        self.combine(partitioner.into_partitioning(), Reduce(f))
    }

    /// Gathers each key's values, in no particular order. Those of one key must fit in half of the memory budget.
    #[track_caller]
    pub fn group_by_key(&self) -> Rdd<(K, Vec<V>)> {
        let _operation = operation("group_by_key");
        self.group_by_key_with(self.default_partitioning())
    }

    /// [`group_by_key`](Self::group_by_key) with a number of partitions or a partitioner.
    #[track_caller]
    pub fn group_by_key_with(&self, partitioner: impl IntoPartitioning<K>) -> Rdd<(K, Vec<V>)> {
        let _operation = operation("group_by_key_with");
        self.combine(partitioner.into_partitioning(), Group)
    }
}
