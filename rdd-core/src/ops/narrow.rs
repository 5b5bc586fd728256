//! Transformations that need no shuffle, and no iterator over a partition.

use std::sync::atomic::Ordering::Relaxed;

use crate::{
    call_site::operation,
    data::{Data, Portable},
    failure::Flow,
    flow::{Emitter, Lent, Sink},
    kinds::CartesianRdd,
    rdd::Rdd,
    task::TaskContext,
};

impl<T> Rdd<T> {
    /// Replaces each record with what `f` makes of it.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..4).map(|n| n * n).collect()?, [1, 4, 9]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map<U>(&self, f: impl Fn(T) -> U + Portable) -> Rdd<U> {
        let _operation = operation("map");
        self.transform(false, move |record, _, out| out.emit(f(record)))
    }

    /// Keeps the records that `keep` accepts.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..5).filter(|n| n % 2 == 0).collect()?, [2, 4]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn filter(&self, keep: impl Fn(&T) -> bool + Portable) -> Self {
        let _operation = operation("filter");
        self.derive(true, move |parent, task, out| parent.filter_into(task, out, &keep))
    }

    /// Emits those records of the task's partition that `keep` accepts. It sees each once, in order.
    #[inline]
    pub(super) fn filter_into(
        &self,
        task: &TaskContext,
        out: &mut Emitter<T>,
        mut keep: impl FnMut(&T) -> bool,
    ) -> Flow {
        // It may be slow, so a cancelled task, whose output is of no use, does not go on calling it to the end of a batch.
        let cancel = task.workspace().cancel_flag();
        let keep = move |record: &T| !cancel.load(Relaxed) && keep(record);
        self.compute(task.partition(), task, &mut Filter { keep, out, is_lazy: task.is_lazy })?;
        // What is left of a cancelled task's partition must not be cached as the whole.
        task.check()
    }

    /// Replaces each record with what `f` makes of it, if anything.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..3).filter_map(|n| 6i32.checked_div(n)).collect()?, [6, 3]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn filter_map<U>(&self, f: impl Fn(T) -> Option<U> + Portable) -> Rdd<U> {
        let _operation = operation("filter_map");
        self.flat_map(f)
    }

    /// Shows each record to `f` as it passes. A retry may show it again.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let seen = sc.accumulator("seen", 0);
    /// let numbers = sc.range(1..4).inspect(firesteel::capture!(seen => |n| seen.add(*n)));
    /// assert_eq!((numbers.count()?, seen.value()), (3, 6));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn inspect(&self, f: impl Fn(&T) + Portable) -> Self {
        let _operation = operation("inspect");
        self.filter(move |record| {
            f(record);
            true
        })
    }

    /// [`map`](Self::map) with some state, such as a buffer or a connection, that `init` makes for each partition.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let totals = sc.range_with(1..5, 2).map_init(|| 0, |total, n| {
    ///     *total += n;
    ///     *total
    /// });
    /// assert_eq!(totals.collect()?, [1, 3, 3, 7]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_init<S, U>(&self, init: impl Fn() -> S + Portable, f: impl Fn(&mut S, T) -> U + Portable) -> Rdd<U> {
        let _operation = operation("map_init");
        self.try_map_init(move || Ok(init()), move |state, record| Ok(f(state, record)))
    }

    /// Pairs each record with the key that `f` makes of it.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(3..5).key_by(|n| n % 2).collect()?, [(1, 3), (0, 4)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn key_by<K>(&self, f: impl Fn(&T) -> K + Portable) -> Rdd<(K, T)> {
        let _operation = operation("key_by");
        self.map(move |record| (f(&record), record))
    }

    /// Replaces each record with its own items.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([vec![1, 2], vec![3]]).flatten().collect()?, [1, 2, 3]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn flatten(&self) -> Rdd<T::Item>
    where
        T: IntoIterator<Item: 'static>,
    {
        let _operation = operation("flatten");
        self.flat_map(|items| items)
    }

    /// Replaces each record with all of those that `f` makes of it.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..4).flat_map(|n| 0..n).collect()?, [0, 0, 1, 0, 1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map<I: IntoIterator<Item: 'static>>(&self, f: impl Fn(T) -> I + Portable) -> Rdd<I::Item> {
        let _operation = operation("flat_map");
        self.transform(false, move |record, _, out| out.emit_all(f(record)))
    }

    /// Replaces each record with those that `f` pushes. Use it where they are made from borrowed parts of the input.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let lines = sc.parallelize(["to be".to_owned()]);
    /// let words = lines.flat_map_into(|line, out| out.extend(line.split(' ').map(str::to_owned)));
    /// assert_eq!(words.collect()?, ["to", "be"]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map_into<U>(&self, f: impl Fn(T, &mut Emitter<U>) + Portable) -> Rdd<U> {
        let _operation = operation("flat_map_into");
        self.transform(false, move |record, _, out| out.lend_to(|out| f(record, out)))
    }

    /// This RDD's records and then the other's. See [`Context::union`](crate::Context::union).
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..2).union(&sc.range(1..3)).collect()?, [0, 1, 1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn union(&self, other: &Self) -> Self {
        self.context().union([self.clone(), other.clone()])
    }

    /// Every pair of a record of this RDD and one of the other.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize(['a']).cartesian(&sc.range(1..3)).collect()?, [('a', 1), ('a', 2)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn cartesian<U: Data>(&self, other: &Rdd<U>) -> Rdd<(T, U)>
    where
        T: Clone,
    {
        let _operation = operation("cartesian");
        self.context().new_rdd(CartesianRdd { left: self.clone(), right: other.clone() })
    }
}

impl<K, V> Rdd<(K, V)> {
    /// Replaces each value with what `f` makes of it, and keeps the partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 1)]).map_values(|n| n + 1).collect()?, [('a', 2)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_values<W>(&self, f: impl Fn(V) -> W + Portable) -> Rdd<(K, W)> {
        let _operation = operation("map_values");
        self.transform(true, move |(key, value), _, out| out.emit((key, f(value))))
    }

    /// Replaces each value with all of those that `f` makes of it, and keeps the partitioner.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 2)]).flat_map_values(|n| 0..n).collect()?, [('a', 0), ('a', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map_values<I>(&self, f: impl Fn(V) -> I + Portable) -> Rdd<(K, I::Item)>
    where
        K: Clone,
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("flat_map_values");
        self.transform(true, move |(key, value), _, out| {
            out.emit_all(f(value).into_iter().map(|value| (key.clone(), value)))
        })
    }

    /// The key of each pair.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 1), ('b', 2)]).keys().collect()?, ['a', 'b']);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn keys(&self) -> Rdd<K> {
        let _operation = operation("keys");
        self.map(|(key, _)| key)
    }

    /// The value of each pair.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 1), ('b', 2)]).values().collect()?, [1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn values(&self) -> Rdd<V> {
        let _operation = operation("values");
        self.map(|(_, value)| value)
    }
}

/// Passes records on in the form that they came in, so that borrowed ones stay borrowed.
struct Filter<'a, 'b, T, F> {
    keep: F,
    out: &'a mut Emitter<'b, T>,
    /// Whether the reader may stop at any record, in which case `keep` must not have seen the next.
    is_lazy: bool,
}

impl<T, F: FnMut(&T) -> bool> Sink<T> for Filter<'_, '_, T, F> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        if (self.keep)(&record) {
            self.out.emit(record)?;
        }
        self.out.pace()
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        if self.is_lazy {
            return batch.drain(..).try_for_each(|record| self.push(record));
        }
        batch.retain(&mut self.keep);
        if batch.is_empty() { Ok(()) } else { self.out.push_all(batch) }
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        let (records, mut start) = (lent.records(), 0);
        while let Some(passed_over) = records[start..].iter().position(&mut self.keep) {
            start += passed_over;
            let candidates = if self.is_lazy { &[] } else { &records[start + 1..] };
            let refused = candidates.iter().position(|record| !(self.keep)(record));
            let end = start + 1 + refused.unwrap_or(candidates.len());
            self.out.lend(lent.part(start..end))?;
            start = end + usize::from(refused.is_some());
        }
        Ok(())
    }
}
