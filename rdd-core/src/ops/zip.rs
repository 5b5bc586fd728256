//! Pairing records with their positions, or with those of another RDD at the same positions.
//!
//! All of these read their parents in a repeatable order, so a partition that is computed again pairs them alike.

use crate::{
    call_site::operation,
    data::Portable,
    error::Result,
    failure::Stop,
    flow::Records,
    handles::Deferred,
    kinds::{MapPartitionsRdd, PreparedRdd, ZippedPartitionsRdd},
    rdd::Rdd,
    task::TaskContext,
};

impl<T> Rdd<T> {
    /// Pairs each record with the other RDD's at the same position.
    ///
    /// The two must have as many partitions, and as many records in each, as when one is a `map` of the other.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let numbers = sc.range(1..4);
    /// assert_eq!(numbers.zip(&numbers.map(|n| n * n)).collect()?, [(1, 1), (2, 4), (3, 9)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn zip<U>(&self, other: &Rdd<U>) -> Rdd<(T, U)> {
        let _operation = operation("zip");
        let (left, right) = (self.clone(), other.clone());
        ZippedPartitionsRdd::of(self, vec![other.one_to_one()], move |task, out| {
            let unequal = || task.fail_for_good("its inputs have unequal numbers of records in this partition");
            let mut partners = right.records(task.partition(), task);
            left.read_into(task, out, |record, out| out.emit((record, partners.next().ok_or_else(unequal)?)))?;
            partners.next().map_or(Ok(()), |_| Err(unequal()))
        })
    }

    /// What `f` makes of each partition together with the other RDD's of the same index.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let both = sc.range_with(0..2, 2).zip_partitions(&sc.range_with(10..14, 2), |left, right| left.chain(right));
    /// assert_eq!(both.collect()?, [0, 10, 11, 1, 12, 13]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_partitions<U, I>(
        &self,
        other: &Rdd<U>,
        f: impl Fn(Records<T>, Records<U>) -> I + Portable,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("zip_partitions");
        let (left, right) = (self.clone(), other.clone());
        ZippedPartitionsRdd::of(self, vec![other.one_to_one()], move |task, out| {
            out.emit_all(f(left.records(task.partition(), task), right.records(task.partition(), task)))
        })
    }

    /// [`zip_partitions`](Self::zip_partitions) of three RDDs.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let numbers = sc.range_with(0..2, 2);
    /// let thrice = numbers.zip_partitions3(&numbers, &numbers, |a, b, c| a.chain(b).chain(c));
    /// assert_eq!(thrice.collect()?, [0, 0, 0, 1, 1, 1]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_partitions3<U, V, I>(
        &self,
        second: &Rdd<U>,
        third: &Rdd<V>,
        f: impl Fn(Records<T>, Records<U>, Records<V>) -> I + Portable,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static>,
    {
        let _operation = operation("zip_partitions3");
        let (a, b, c) = (self.clone(), second.clone(), third.clone());
        ZippedPartitionsRdd::of(self, vec![second.one_to_one(), third.one_to_one()], move |task, out| {
            let partition = task.partition();
            out.emit_all(f(a.records(partition, task), b.records(partition, task), c.records(partition, task)))
        })
    }

    /// Pairs each record with its position in the whole RDD.
    ///
    /// The first action on the result also counts this RDD's partitions, so cache it if it is costly.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize(['a', 'b', 'c']).zip_with_index().collect()?, [('a', 0), ('b', 1), ('c', 2)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_with_index(&self) -> Rdd<(T, u64)> {
        let _operation = operation("zip_with_index");
        let rdd = self.clone();
        // Nothing follows the last partition, so its size does not matter.
        let boundaries = Deferred::new(move || rdd.boundaries(rdd.num_partitions().saturating_sub(1)));
        let starts = boundaries.clone();
        let indexed = MapPartitionsRdd::new(self, None, move |parent, task, out| {
            let (mut index, end) = (starts[task.partition()], starts.get(task.partition() + 1).copied());
            parent.read_into(&task.in_repeatable_order(), out, |record, out| {
                if end == Some(index) {
                    return Err(size_changed(task));
                }
                index += 1;
                out.emit((record, index - 1))
            })?;
            if end.is_none_or(|end| end == index) { Ok(()) } else { Err(size_changed(task)) }
        });
        self.context().new_rdd(PreparedRdd::new(indexed, boundaries, None))
    }

    /// Pairs each record with a number that no other has. It leaves gaps, and so needs no job to count first.
    ///
    /// Of `n` partitions, partition `p` gives `p`, `p + n`, `p + 2n` and so on.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let letters = sc.parallelize_with(['a', 'b', 'c'], 2);
    /// assert_eq!(letters.zip_with_unique_id().collect()?, [('a', 0), ('b', 1), ('c', 3)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_with_unique_id(&self) -> Rdd<(T, u64)> {
        let _operation = operation("zip_with_unique_id");
        self.derive(false, |parent, task, out| {
            let (mut id, step) = (task.partition() as u64, parent.num_partitions() as u64);
            parent.read_into(&task.in_repeatable_order(), out, |record, out| {
                id += step;
                out.emit((record, id - step))
            })
        })
    }

    /// Zero, and then the position in the whole RDD at which each of the first `partitions` ends.
    pub(super) fn boundaries(&self, partitions: usize) -> Result<Vec<u64>> {
        let sizes = self.run_tasks(0..partitions, false, |rdd, task| {
            rdd.aggregate_partition(&task.in_repeatable_order(), 0u64, |size, _| *size += 1)
        })?;
        let mut boundaries = vec![0];
        sizes.iter().enumerate().for_each(|(partition, size)| boundaries.push(boundaries[partition] + size));
        Ok(boundaries)
    }
}

/// For a partition that does not match its [`Rdd::boundaries`].
#[cold]
pub(super) fn size_changed(task: &TaskContext) -> Stop {
    task.fail_for_good(
        "its input has changed size since it was counted. Seed whatever is random above it, or `checkpoint` the input",
    )
}
