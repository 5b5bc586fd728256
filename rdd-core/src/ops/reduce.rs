//! Actions that boil records down to one value.

use std::iter::Sum;

use serde::{Deserialize, Serialize};

use super::arguments::invalid;
use crate::{
    call_site::operation,
    data::{Data, Portable},
    error::Result,
    failure::{Flow, Stop},
    flow::{Lent, Sink},
    partitioner::Partitioner,
    rdd::Rdd,
    ship::share,
    task::TaskContext,
};

impl<T> Rdd<T> {
    /// How many records there are.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..5).count()?, 5);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count(&self) -> Result<u64> {
        let _operation = operation("count");
        self.aggregate(0, |count, _| *count += 1, |total, count| *total += count)
    }

    /// Folds each partition into a copy of `zero` with `add`, and then those results into another with `merge`.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let add = |(sum, count): &mut (i32, i32), n: &i32| (*sum, *count) = (*sum + n, *count + 1);
    /// assert_eq!(sc.range(1..5).aggregate((0, 0), add, |a, b| *a = (a.0 + b.0, a.1 + b.1))?, (10, 4));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn aggregate<U: Data>(
        &self,
        zero: U,
        add: impl Fn(&mut U, &T) + Portable,
        mut merge: impl FnMut(&mut U, U),
    ) -> Result<U> {
        self.action("aggregate", || {
            let (mut total, zero) = (zero.clone(), share(zero));
            let results =
                self.on_each_partition(move |rdd, task| rdd.aggregate_partition(task, U::clone(&zero), &add))?;
            results.into_iter().for_each(|result| merge(&mut total, result));
            Ok(total)
        })
    }

    /// [`aggregate`](Self::aggregate), merging on the executors in a tree of about `depth` levels, so that the driver
    /// receives only a few results. `zero` must be neutral, and `merge` may be applied in any order.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range_with(1..101, 50).tree_aggregate(0, |sum, n| *sum += n, |a, b| *a += b, 2)?, 5050);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_aggregate<U: Data>(
        &self,
        zero: U,
        add: impl Fn(&mut U, &T) + Portable,
        merge: impl Fn(&mut U, U) + Portable,
        depth: u32,
    ) -> Result<U> {
        let _operation = operation("tree_aggregate");
        let start = share(zero.clone());
        let results = self.derive(false, move |parent, task, out| {
            out.emit(parent.aggregate_partition(task, U::clone(&start), &add)?)
        });
        let merge = move |mut total, result| {
            merge(&mut total, result);
            total
        };
        Ok(results.tree_reduce(merge, depth)?.unwrap_or(zero))
    }

    /// Folds the task's partition into `result`.
    pub(super) fn aggregate_partition<U>(
        &self,
        task: &TaskContext,
        mut result: U,
        add: impl Fn(&mut U, &T),
    ) -> Result<U, Stop> {
        self.read_refs(task.partition(), task, |record| {
            add(&mut result, record);
            Ok(())
        })?;
        Ok(result)
    }
}

impl<T: Data> Rdd<T> {
    /// Merges all of the records with `f`, which must be associative. They keep their order.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..5).reduce(|a, b| a * b)?, Some(24));
    /// assert_eq!(sc.range(0..0).reduce(|a, b| a * b)?, None);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce(&self, f: impl Fn(T, T) -> T + Portable) -> Result<Option<T>> {
        self.action("reduce", || {
            let in_task = f.clone();
            let results = self.on_each_partition(move |rdd, task| rdd.reduce_partition(task, None, &in_task))?;
            Ok(results.into_iter().flatten().reduce(f))
        })
    }

    /// Folds each partition from a copy of `zero`, and then those results from another.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..5).fold(0, |a, b| a + b)?, 10);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn fold(&self, zero: T, f: impl Fn(T, T) -> T + Portable) -> Result<T> {
        self.action("fold", || {
            let (start, in_task) = (share(zero.clone()), f.clone());
            let results =
                self.on_each_partition(move |rdd, task| rdd.reduce_partition(task, Some(T::clone(&start)), &in_task))?;
            Ok(results.into_iter().flatten().fold(zero, f))
        })
    }

    /// The sum of the records. Integers overflow as they do in [`Iterator::sum`].
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..5).sum()?, 10);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sum(&self) -> Result<T>
    where
        T: Sum,
    {
        let _operation = operation("sum");
        self.fold(std::iter::empty().sum(), |a, b| [a, b].into_iter().sum())
    }

    /// [`reduce`](Self::reduce), merging on the executors in a tree of about `depth` levels, so that the driver
    /// receives only a few results. `f` may be applied in any order.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range_with(1..101, 50).tree_reduce(|a, b| a + b, 2)?, Some(5050));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_reduce(&self, f: impl Fn(T, T) -> T + Portable, depth: u32) -> Result<Option<T>> {
        let _operation = operation("tree_reduce");
        if depth == 0 {
            return Err(invalid("the depth must be at least 1"));
        }
        let in_task = f.clone();
        let mut level = self.derive(false, move |parent, task, out| {
            out.emit_all(parent.reduce_partition(task, None, &in_task)?.map(|result| (task.partition(), result)))
        });
        let mut width = self.num_partitions();
        let fan_in = ((width as f64).powf(1.0 / f64::from(depth)).ceil() as usize).max(2);
        // Another level pays only while it saves more merges on the driver than it adds to the longest path.
        while width > fan_in + width.div_ceil(fan_in) {
            width /= fan_in;
            let parents = share(width);
            level = level
                .map(move |(node, result)| (node % *parents, result))
                .reduce_by_key_with(ByIndex(width), f.clone());
        }
        level.values().reduce(f)
    }

    /// Merges the task's partition, after `first` if there is one.
    fn reduce_partition(&self, task: &TaskContext, first: Option<T>, f: impl Fn(T, T) -> T) -> Result<Option<T>, Stop> {
        let mut reducer = Reducer { result: first, f };
        self.compute(task.partition(), task, &mut reducer).map(|()| reducer.result)
    }
}

/// Merges each batch in a plain loop, which the compiler can vectorize.
struct Reducer<T, F> {
    result: Option<T>,
    f: F,
}

impl<T, F: Fn(T, T) -> T> Reducer<T, F> {
    #[inline]
    fn merge(&mut self, mut records: impl Iterator<Item = T>) -> Flow {
        self.result = self.result.take().or_else(|| records.next()).map(|first| records.fold(first, &self.f));
        Ok(())
    }
}

impl<T: Clone, F: Fn(T, T) -> T> Sink<T> for Reducer<T, F> {
    fn push(&mut self, record: T) -> Flow {
        self.merge(std::iter::once(record))
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        self.merge(batch.drain(..))
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        self.merge(lent.records().iter().cloned())
    }
}

/// Takes each key to be the index of its partition.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct ByIndex(usize);

impl Partitioner for ByIndex {
    type Key = usize;

    fn num_partitions(&self) -> usize {
        self.0
    }

    fn partition(&self, index: &usize) -> usize {
        *index
    }
}
