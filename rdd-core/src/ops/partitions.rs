//! Transformations of whole partitions, and changing how many there are.

use firesteel_shuffle::{
    Purpose, Slice,
    codec::{memory_size, trimmed},
};

use crate::{
    call_site::operation,
    data::{Data, Portable},
    flow::{Few, Records},
    kinds::{CoalescedRdd, Shuffle, ShuffledRdd, emit_unordered},
    partitioner::IntoPartitioning,
    rdd::Rdd,
    task::TaskContext,
};

impl<T> Rdd<T> {
    /// Replaces each partition's records with what `f` makes of them. They stream through, in and out.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range_with(0..6, 2).map_partitions(|numbers| numbers.skip(1)).collect()?, [1, 2, 4, 5]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions<I>(&self, f: impl Fn(Records<T>) -> I + Portable) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("map_partitions");
        self.map_partitions_with_context(move |_, records| f(records))
    }

    /// [`map_partitions`](Self::map_partitions) with the partition's index.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let tagged = sc.range_with(0..3, 2).map_partitions_with_index(|index, numbers| numbers.map(move |n| (index, n)));
    /// assert_eq!(tagged.collect()?, [(0, 0), (1, 1), (1, 2)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions_with_index<I>(&self, f: impl Fn(usize, Records<T>) -> I + Portable) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("map_partitions_with_index");
        self.map_partitions_with_context(move |task, records| f(task.partition(), records))
    }

    /// [`map_partitions`](Self::map_partitions) with the task's context.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let tasks = sc.range_with(0..9, 2).map_partitions_with_context(|task, _| [(task.partition(), task.attempt())]);
    /// assert_eq!(tasks.collect()?, [(0, 0), (1, 0)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions_with_context<I>(&self, f: impl Fn(&TaskContext, Records<T>) -> I + Portable) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("map_partitions_with_context");
        self.derive(false, move |parent, task, out| out.emit_all(f(task, parent.records(task.partition(), task))))
    }

    /// Merges neighbouring partitions, with no shuffle, until there are at most this many. Records keep their order.
    ///
    /// The work above it, back to the last shuffle, then runs in that few tasks.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range_with(0..4, 4).coalesce(2).glom().collect()?, [[0, 1], [2, 3]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn coalesce(&self, partitions: usize) -> Self {
        let _operation = operation("coalesce");
        if partitions == 0 {
            return self.context().invalid("it needs at least one partition");
        }
        self.context().new_rdd(CoalescedRdd::new(self, partitions))
    }
}

impl<K, V> Rdd<(K, V)> {
    /// [`map_partitions_with_context`](Self::map_partitions_with_context), keeping the partitioner.
    ///
    /// Each key that `f` gives must belong in the partition that it was called for, as those that it reads do.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let placed = sc.parallelize([('a', 1), ('b', 2)]).partition_by(2);
    /// let doubled = placed.map_partitions_preserving(|_, pairs| pairs.map(|(key, n)| (key, 2 * n)));
    /// assert_eq!(doubled.partitioner(), placed.partitioner());
    /// assert_eq!(doubled.lookup('b')?, [4]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions_preserving<W, I>(
        &self,
        f: impl Fn(&TaskContext, Records<(K, V)>) -> I + Portable,
    ) -> Rdd<(K, W)>
    where
        I: IntoIterator<Item = (K, W)>,
    {
        let _operation = operation("map_partitions_preserving");
        self.derive(true, move |parent, task, out| out.emit_all(f(task, parent.records(task.partition(), task))))
    }
}

impl<T: Data> Rdd<T> {
    /// Each partition as one `Vec`, which must fit in half of the memory budget.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range_with(0..3, 2).glom().collect()?, [vec![0], vec![1, 2]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn glom(&self) -> Rdd<Vec<T>> {
        let _operation = operation("glom");
        self.derive(false, |parent, task, out| {
            let budget = task.workspace().budget();
            let (mut records, mut size, mut memory) = (Vec::new(), 0, budget.reservation(Purpose::Work));
            parent.read_few(task, &mut |few| {
                size += few.records().iter().map(memory_size).sum::<usize>();
                if size > budget.value_limit() {
                    return Err(task.fail_for_good(
                        "a partition does not fit in memory. Stream it with `map_partitions`, use more partitions, or \
                         raise FIRESTEEL_MEMORY",
                    ));
                }
                if size > memory.bytes() {
                    memory.set(size + size / 8);
                }
                match few {
                    Few::Owned(batch) => records.extend(batch.drain(..).map(trimmed)),
                    Few::Lent(lent) => records.extend_from_slice(lent),
                }
                Ok(())
            })?;
            out.emit(records)
        })
    }

    /// Deals the records out evenly into this many partitions, with a shuffle.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sizes = sc.range_with(0..9, 1).repartition(3).map_partitions(|records| [records.count()]);
    /// assert_eq!(sizes.collect()?, [3, 3, 3]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn repartition(&self, partitions: usize) -> Self {
        let _operation = operation("repartition");
        let shuffle = Shuffle::round_robin(self, partitions);
        let dealt = ShuffledRdd::of(self, shuffle, partitions.into_partitioning(), |bucket, task, out| {
            let bucket = Slice::whole(task.workspace(), bucket);
            emit_unordered(task, out, |out| bucket.for_each(|_| 0, |record: T| out.emit(((), record))))
        });
        dealt.values()
    }
}
