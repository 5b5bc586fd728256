//! Gathering each key's values from several RDDs.

use firesteel_shuffle::{Aggregator, ExternalAggregator, Group, JoinSide, Slot, codec::trimmed, slices};
use serde::{Deserialize, Serialize};

use super::combine::{Combining, default_partitioning, emit_combined};
use crate::{
    call_site::operation,
    data::{Data, Key},
    failure::{Flow, Stop},
    flow::Emitter,
    kinds::{CoGroupedRdd, Side},
    partitioner::IntoPartitioning,
    rdd::Rdd,
    task::TaskContext,
};

type TwoGroups<V, W> = (Vec<V>, Vec<W>);
type Groups<V, W, X> = (Vec<V>, Vec<W>, Vec<X>);

impl<K: Key, V: Data> Rdd<(K, V)> {
    /// For each key of either RDD, its values in each. Those of one key must fit in half of the memory budget.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.cogroup(&right).lookup('a')?, [(vec![1], vec![])]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup<W: Data>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, TwoGroups<V, W>)> {
        let _operation = operation("cogroup");
        self.cogroup_with(other, self.default_partitioning_with(other))
    }

    /// [`cogroup`](Self::cogroup) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.cogroup_with(&right, 3).lookup('b')?, [(vec![2], vec![3])]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup_with<W: Data>(
        &self,
        other: &Rdd<(K, W)>,
        partitioner: impl IntoPartitioning<K>,
    ) -> Rdd<(K, TwoGroups<V, W>)> {
        let _operation = operation("cogroup_with");
        let partitioning = partitioner.into_partitioning();
        let (first, second) = (Side::new(self, &partitioning), Side::new(other, &partitioning));
        let dependencies = vec![first.dependency(), second.dependency()];
        let groups = CoGroupedRdd::new(dependencies, partitioning, move |task, out| {
            let no_third = JoinSide::<(K, ()), _>::Stream(Box::new(|_| Ok(())));
            gather(first.open(task)?, second.open(task)?, no_third, task, out)
        });
        self.context().new_rdd(groups).map_values(|(first, second, _)| (first, second))
    }

    /// For each key of any of three RDDs, its values in each.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.cogroup3(&right, &left).lookup('a')?, [(vec![1], vec![], vec![1])]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup3<W: Data, X: Data>(&self, second: &Rdd<(K, W)>, third: &Rdd<(K, X)>) -> Rdd<(K, Groups<V, W, X>)> {
        let _operation = operation("cogroup3");
        self.cogroup3_with(
            second,
            third,
            default_partitioning(&[self.placement(), second.placement(), third.placement()]),
        )
    }

    /// [`cogroup3`](Self::cogroup3) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (left, right) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('b', 3), ('c', 4)]));
    /// assert_eq!(left.cogroup3_with(&right, &left, 3).count()?, 3);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup3_with<W: Data, X: Data>(
        &self,
        second: &Rdd<(K, W)>,
        third: &Rdd<(K, X)>,
        partitioner: impl IntoPartitioning<K>,
    ) -> Rdd<(K, Groups<V, W, X>)> {
        let _operation = operation("cogroup3_with");
        let partitioning = partitioner.into_partitioning();
        let sides = (Side::new(self, &partitioning), Side::new(second, &partitioning), Side::new(third, &partitioning));
        let dependencies = vec![sides.0.dependency(), sides.1.dependency(), sides.2.dependency()];
        self.context().new_rdd(CoGroupedRdd::new(dependencies, partitioning, move |task, out| {
            gather(sides.0.open(task)?, sides.1.open(task)?, sides.2.open(task)?, task, out)
        }))
    }
}

fn gather<K: Key, V: Data, W: Data, X: Data>(
    first: JoinSide<(K, V), Stop>,
    second: JoinSide<(K, W), Stop>,
    third: JoinSide<(K, X), Stop>,
    task: &TaskContext,
    out: &mut Emitter<(K, Groups<V, W, X>)>,
) -> Flow {
    let space = task.workspace();
    let mut table = ExternalAggregator::new(space, &Gather);
    if let (JoinSide::Stream(_), JoinSide::Stream(_), JoinSide::Stream(_)) = (&first, &second, &third) {
        first.for_each(space, |(key, value)| Ok(table.insert(trimmed(key), OneOf::First(trimmed(value)))?))?;
        second.for_each(space, |(key, value)| Ok(table.insert(trimmed(key), OneOf::Second(trimmed(value)))?))?;
        third.for_each(space, |(key, value)| Ok(table.insert(trimmed(key), OneOf::Third(trimmed(value)))?))?;
        return emit_combined(&mut table, task, out);
    }
    let buckets = [first.into_bucket(space)?, second.into_bucket(space)?, third.into_bucket(space)?];
    slices(space, buckets).try_for_each(|[first, second, third]| {
        first.for_each_pair(|(key, value)| table.insert(key, OneOf::First(value)))?;
        second.for_each_pair(|(key, value)| table.insert(key, OneOf::Second(value)))?;
        third.for_each_pair(|(key, value)| table.insert(key, OneOf::Third(value)))?;
        emit_combined(&mut table, task, out)
    })
}

#[derive(Clone, Serialize, Deserialize)]
enum OneOf<V, W, X> {
    First(V),
    Second(W),
    Third(X),
}

impl<V, W, X> OneOf<V, W, X> {
    #[inline]
    fn join(self, groups: &mut Groups<V, W, X>) {
        match self {
            Self::First(value) => groups.0.push(value),
            Self::Second(value) => groups.1.push(value),
            Self::Third(value) => groups.2.push(value),
        }
    }
}

#[derive(Clone)]
struct Gather;

impl<V, W, X> Aggregator<OneOf<V, W, X>> for Gather {
    type Combiner = Groups<V, W, X>;

    #[inline]
    fn create_combiner(&self, value: OneOf<V, W, X>) -> Self::Combiner {
        let mut groups = Groups::default();
        value.join(&mut groups);
        groups
    }

    #[inline]
    fn merge_value(&self, groups: impl Slot<Self::Combiner>, value: OneOf<V, W, X>) {
        groups.modify(|groups| value.join(groups));
    }

    fn merge_combiners(&self, groups: impl Slot<Self::Combiner>, other: Self::Combiner) {
        groups.modify(|groups| {
            groups.0.extend(other.0);
            groups.1.extend(other.1);
            groups.2.extend(other.2);
        });
    }
}

impl<V: Data, W: Data, X: Data> Combining<OneOf<V, W, X>> for Gather {
    fn make_repeatable(groups: &mut Self::Combiner) {
        <Group as Combining<V>>::make_repeatable(&mut groups.0);
        <Group as Combining<W>>::make_repeatable(&mut groups.1);
        <Group as Combining<X>>::make_repeatable(&mut groups.2);
    }
}
