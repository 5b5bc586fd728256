//! Groups that need not fit in memory: pairs are sorted by key, and each key's run is read as an iterator.

use std::{cell::RefCell, cmp::Ordering, iter::Peekable, rc::Rc};

use firesteel_shuffle::{Slice, slices};

use super::sort::sorter;
use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    flow::Records,
    kinds::{Shuffle, ShuffledRdd},
    partitioner::{IntoPartitioning, Partitioning},
    rdd::Rdd,
};

/// The values of one key, read as they are asked for. See [`Rdd::group_by_key_streaming`].
///
/// # Panics
/// If it is kept and read after the next key's turn has come.
pub struct Values<K: 'static, V: 'static> {
    first: Option<V>,
    key: Rc<K>,
    groups: Rc<RefCell<Groups<K, V>>>,
}

struct Groups<K: 'static, V: 'static> {
    pairs: Peekable<Records<(K, V)>>,
    /// The key whose values are being read.
    current: Option<Rc<K>>,
}

impl<K: Eq, V> Groups<K, V> {
    /// Passes over what is left of the current key's values, and starts on the next key's.
    fn next(groups: &Rc<RefCell<Self>>) -> Option<Values<K, V>> {
        let Self { pairs, current } = &mut *groups.borrow_mut();
        let finished = current.take();
        let (key, first) = pairs.find(|(key, _)| finished.as_deref() != Some(key))?;
        Some(Values { first: Some(first), key: current.insert(Rc::new(key)).clone(), groups: groups.clone() })
    }
}

impl<K: Eq, V> Iterator for Values<K, V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        let Groups { pairs, current } = &mut *self.groups.borrow_mut();
        assert!(
            current.as_ref().is_some_and(|current| Rc::ptr_eq(current, &self.key)),
            "a key's values were read after its turn had passed. Collect those that must be kept"
        );
        self.first.take().or_else(|| pairs.next_if(|(key, _)| *key == *self.key).map(|(_, value)| value))
    }
}

impl<K: Key + Ord, V: Data> Rdd<(K, V)> {
    /// Hands each key's values to `f` as an iterator, and pairs the key with each record that `f` gives back.
    ///
    /// Keys and values come in no particular order. The values stream through, so one key may have more than fit in memory.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 5), ('a', 2)]);
    /// let sums = pairs.group_by_key_streaming(|_key, values| [values.sum::<i32>()]);
    /// assert_eq!(sums.take_ordered(9)?, [('a', 3), ('b', 5)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key_streaming<I>(&self, f: impl Fn(&K, Values<K, V>) -> I + Portable) -> Rdd<(K, I::Item)>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("group_by_key_streaming");
        self.group_by_key_streaming_with(self.default_partitioning(), f)
    }

    /// [`group_by_key_streaming`](Self::group_by_key_streaming) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('b', 5), ('a', 1), ('a', 2)]);
    /// assert_eq!(pairs.group_by_key_streaming_with(1, |_, values| values.max()).lookup('a')?, [2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key_streaming_with<I>(
        &self,
        partitioner: impl IntoPartitioning<K>,
        f: impl Fn(&K, Values<K, V>) -> I + Portable,
    ) -> Rdd<(K, I::Item)>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("group_by_key_streaming_with");
        self.sort_into_runs(partitioner.into_partitioning(), |a, b| a.0.cmp(&b.0)).map_runs(f)
    }

    /// The secondary sort: [`group_by_key_streaming`](Self::group_by_key_streaming) with each key's values ascending.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let visits = sc.parallelize([('a', 30), ('b', 5), ('a', 10), ('a', 20)]);
    /// let earliest = visits.group_by_key_sorted(|_user, times| times.take(2));
    /// assert_eq!(earliest.lookup('a')?, [10, 20]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key_sorted<I>(&self, f: impl Fn(&K, Values<K, V>) -> I + Portable) -> Rdd<(K, I::Item)>
    where
        V: Ord,
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("group_by_key_sorted");
        self.group_by_key_sorted_cmp(V::cmp, f)
    }

    /// [`group_by_key_sorted`](Self::group_by_key_sorted) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('b', 5), ('a', 2), ('a', 1)]);
    /// assert_eq!(pairs.group_by_key_sorted_with(1, |_, values| values).lookup('a')?, [1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key_sorted_with<I>(
        &self,
        partitioner: impl IntoPartitioning<K>,
        f: impl Fn(&K, Values<K, V>) -> I + Portable,
    ) -> Rdd<(K, I::Item)>
    where
        V: Ord,
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("group_by_key_sorted_with");
        self.group_by_key_sorted_cmp_with(partitioner, V::cmp, f)
    }

    /// [`group_by_key_sorted`](Self::group_by_key_sorted) with the values in the order of `compare`.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let scores = sc.parallelize([('a', 0.5), ('a', 2.5)]);
    /// let best = scores.group_by_key_sorted_cmp(|a, b| f64::total_cmp(b, a), |_, scores| scores.take(1));
    /// assert_eq!(best.collect()?, [('a', 2.5)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key_sorted_cmp<I>(
        &self,
        compare: impl Fn(&V, &V) -> Ordering + Portable,
        f: impl Fn(&K, Values<K, V>) -> I + Portable,
    ) -> Rdd<(K, I::Item)>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("group_by_key_sorted_cmp");
        self.group_by_key_sorted_cmp_with(self.default_partitioning(), compare, f)
    }

    /// [`group_by_key_sorted_cmp`](Self::group_by_key_sorted_cmp) with a number of partitions or a partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('a', 2)]);
    /// assert_eq!(pairs.group_by_key_sorted_cmp_with(3, |a, b| b.cmp(a), |_, values| values).lookup('a')?, [2, 1]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key_sorted_cmp_with<I>(
        &self,
        partitioner: impl IntoPartitioning<K>,
        compare: impl Fn(&V, &V) -> Ordering + Portable,
        f: impl Fn(&K, Values<K, V>) -> I + Portable,
    ) -> Rdd<(K, I::Item)>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("group_by_key_sorted_cmp_with");
        let by_key_then_value = move |a: &(K, V), b: &(K, V)| a.0.cmp(&b.0).then_with(|| compare(&a.1, &b.1));
        self.sort_into_runs(partitioner.into_partitioning(), by_key_then_value).map_runs(f)
    }

    /// Brings each key's pairs together, in the order of `compare`. The keys need no order, so it sorts a slice at a
    /// time, within the CPU's cache.
    fn sort_into_runs(
        &self,
        partitioning: Partitioning<K>,
        compare: impl Fn(&(K, V), &(K, V)) -> Ordering + Portable,
    ) -> Self {
        if self.is_placed_by(&partitioning) {
            return self.sort_within(partitioning, compare);
        }
        ShuffledRdd::of(self, Shuffle::by_key(self, &partitioning, true), partitioning, move |bucket, task, out| {
            let mut sorter = sorter(task, &compare);
            let mut emit_sorted = |slice: Slice| {
                slice.for_each_pair(|pair| sorter.insert(pair))?;
                sorter.drain_batches(&mut |batch| out.emit_batch(batch))
            };
            // Where the slices are cut depends on memory.
            if task.needs_repeatable_order {
                return emit_sorted(Slice::whole(task.workspace(), bucket));
            }
            slices(task.workspace(), [bucket]).try_for_each(|[slice]| emit_sorted(slice))
        })
    }

    /// Hands `f` each run of pairs with one key.
    fn map_runs<I>(&self, f: impl Fn(&K, Values<K, V>) -> I + Portable) -> Rdd<(K, I::Item)>
    where
        I: IntoIterator<Item: 'static>,
    {
        self.derive(true, move |sorted, task, out| {
            let pairs = sorted.records(task.partition(), task).peekable();
            let groups = Rc::new(RefCell::new(Groups { pairs, current: None }));
            while let Some(values) = Groups::next(&groups) {
                let key = values.key.clone();
                out.emit_all(f(&key, values).into_iter().map(|record| (K::clone(&key), record)))?;
            }
            Ok(())
        })
    }
}
