//! Actions that bring records to the driver, or visit them where they are.

use std::collections::HashMap;

use firesteel_shuffle::{codec::memory_size, stable_hash};

use crate::{
    call_site::{CallSite, operation},
    data::{Data, Key, Portable},
    error::{Error, Result},
    failure::Stop,
    flow::Records,
    handover::Handover,
    rdd::Rdd,
    ship::share,
    task::TaskContext,
};

impl<T> Rdd<T> {
    /// Runs `func` on every partition.
    #[track_caller]
    pub(super) fn on_each_partition<R: Data>(
        &self,
        func: impl Fn(&Self, &TaskContext) -> Result<R, Stop> + Portable,
    ) -> Result<Vec<R>> {
        self.run_tasks(0..self.num_partitions(), false, func)
    }

    /// Whether there are no records. It stops at the first that it finds.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert!(sc.range(0..9).filter(|n| *n > 9).is_empty()?);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn is_empty(&self) -> Result<bool> {
        let _operation = operation("is_empty");
        Ok(self.map(drop).first()?.is_none())
    }

    /// Calls `f` on each record, on the executors. A retry may call it again.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let total = sc.accumulator("total", 0);
    /// sc.range(1..5).for_each(firesteel::capture!(total => |n| total.add(n)))?;
    /// assert_eq!(total.value(), 10);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each(&self, f: impl Fn(T) + Portable) -> Result<()> {
        let _operation = operation("for_each");
        self.try_for_each(move |record| {
            f(record);
            Ok(())
        })
    }

    /// [`for_each`](Self::for_each) with a closure that can fail.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert!(sc.range(0..300).try_for_each(|n| Ok(u8::try_from(n).map(drop)?)).is_err());
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_for_each(&self, f: impl Fn(T) -> anyhow::Result<()> + Portable) -> Result<()> {
        let _operation = operation("try_for_each");
        let visit_all = self.on_each_partition(move |rdd, task| {
            rdd.read(task.partition(), task, |record| {
                task.check()?;
                f(record).map_err(|error| task.fail(error))
            })
        });
        visit_all.map(drop)
    }

    /// Calls `f` on each partition, on the executors. A retry may call it again.
    ///
    /// The records end early if the task is failing. To commit only a whole partition, use [`run_job`](Self::run_job)
    /// and ask [`TaskContext::is_interrupted`] first.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let batches = sc.accumulator("batches", 0);
    /// sc.range_with(0..9, 3).for_each_partition(firesteel::capture!(batches => |_| batches.add(1)))?;
    /// assert_eq!(batches.value(), 3);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_partition(&self, f: impl Fn(Records<T>) + Portable) -> Result<()> {
        let _operation = operation("for_each_partition");
        self.try_for_each_partition(move |records| {
            f(records);
            Ok(())
        })
    }

    /// [`for_each_partition`](Self::for_each_partition) with a closure that can fail.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// use std::io::Write;
    ///
    /// sc.range(0..9).try_for_each_partition(|mut numbers| {
    ///     let mut connection = std::io::sink();
    ///     Ok(numbers.try_for_each(|n| writeln!(connection, "{n}"))?)
    /// })?;
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_for_each_partition(&self, f: impl Fn(Records<T>) -> anyhow::Result<()> + Portable) -> Result<()> {
        let _operation = operation("try_for_each_partition");
        self.run_job(move |_, records| f(records)).map(drop)
    }
}

impl<T: Data> Rdd<T> {
    /// All of the records, partition by partition.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..3).collect()?, [0, 1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn collect(&self) -> Result<Vec<T>> {
        self.action("collect", || self.on_each_partition(|rdd, task| rdd.gather(task, usize::MAX)).map(concatenate))
    }

    /// The first record.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(5..9).first()?, Some(5));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn first(&self) -> Result<Option<T>> {
        let _operation = operation("first");
        Ok(self.take(1)?.pop())
    }

    /// The first `count` records. It looks at one partition, then at more and more, and stops each as soon as it has
    /// enough. An error in a later record is not raised.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..u64::MAX).take(3)?, [0, 1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take(&self, count: usize) -> Result<Vec<T>> {
        self.action("take", || {
            // Even with nothing to look at, an RDD that was given bad arguments says so.
            self.lineage().prepare_all()?;
            let (mut records, mut next, mut handover) = (Vec::new(), 0, Handover::default());
            let (mut is_careful, mut size, limit) = (false, 0, self.context().max_result_size());
            while records.len() < count && next < self.num_partitions() {
                let end = if is_careful { next + 1 } else { (4 * next).clamp(1, self.num_partitions()) };
                let missing = share(count - records.len());
                let found = self.run_tasks(next..end, true, move |rdd, task| rdd.gather(&task.lazily(), *missing));
                // The failure may lie beyond the records that are wanted, so go on a partition at a time and see.
                if matches!(found, Err(Error::TaskFailed { .. } | Error::ResultTooLarge { .. })) && end > next + 1 {
                    is_careful = true;
                    continue;
                }
                let found = found?;
                handover.check(self.lineage())?;
                let kept = records.len();
                records = concatenate([records].into_iter().chain(found).collect());
                records.truncate(count);
                // Each job is within the limit, but together they may not be.
                size += records[kept..].iter().map(memory_size).sum::<usize>() as u64;
                if size > limit {
                    return Err(Error::ResultTooLarge { action: CallSite::current("take"), limit });
                }
                next = end;
            }
            Ok(records)
        })
    }

    pub(super) fn collect_partition(&self, partition: usize) -> Result<Vec<T>> {
        Ok(self.run_tasks([partition], false, |rdd, task| rdd.gather(task, usize::MAX))?.swap_remove(0))
    }
}

/// Moves each part's records onto the end of the first that has any.
fn concatenate<T>(parts: Vec<Vec<T>>) -> Vec<T> {
    let total: usize = parts.iter().map(Vec::len).sum();
    let mut parts = parts.into_iter();
    let mut records = parts.find(|part| !part.is_empty()).unwrap_or_default();
    records.reserve(total - records.len());
    parts.for_each(|part| records.extend(part));
    records
}

impl<K: Key, V: Data> Rdd<(K, V)> {
    /// All of the pairs, as a map. Where a key repeats, its last value stays.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 1), ('b', 2)]).collect_as_map()?[&'b'], 2);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn collect_as_map(&self) -> Result<HashMap<K, V>> {
        self.action("collect_as_map", || Ok(self.collect()?.into_iter().collect()))
    }

    /// The values of one key. If there is a partitioner, only that key's partition is computed.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 1), ('b', 2), ('a', 3)]).lookup('a')?, [1, 3]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn lookup(&self, key: K) -> Result<Vec<V>> {
        self.action("lookup", || {
            // A range partitioner has no bounds until then.
            self.lineage().prepare_all()?;
            let partitioning = self.partitioner().filter(|partitioning| partitioning.num_partitions() > 0);
            let home = partitioning.and_then(|partitioning| partitioning.locate(&key, stable_hash(&key)).ok());
            let wanted = share(key);
            let values = self.filter(move |(key, _)| *key == *wanted).values();
            match home {
                Some(partition) => values.collect_partition(partition),
                None => values.collect(),
            }
        })
    }
}
