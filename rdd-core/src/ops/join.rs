//! Joins, which build one side and stream the other.

use firesteel_shuffle::{JoinKind, join};

use super::combine::default_partitioning;
use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    kinds::{CoGroupedRdd, Side},
    partitioner::{IntoPartitioning, Partitioning},
    rdd::Rdd,
    ship::share,
};

impl<K: Key, V: Data> Rdd<(K, V)> {
    /// A pair of values for each pair of records, one from each RDD, with equal keys.
    #[track_caller]
    pub fn join<W: Data>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (V, W))> {
        let _operation = operation("join");
        self.join_with(other, default_partitioning(&[self.placement(), other.placement()]))
    }

    /// [`join`](Self::join) with a number of partitions or a partitioner.
    #[track_caller]
    pub fn join_with<W: Data>(&self, other: &Rdd<(K, W)>, partitioner: impl IntoPartitioning<K>) -> Rdd<(K, (V, W))> {
        let _operation = operation("join_with");
        self.join_as(JoinKind::INNER, other, partitioner.into_partitioning(), Option::zip)
    }

    /// The rows that `kind` asks for, each as `shape` makes it. `shape` may decline rows that `kind` never gives.
    pub(super) fn join_as<W: Data, X: Data>(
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
