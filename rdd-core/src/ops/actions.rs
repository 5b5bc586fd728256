//! Actions that bring records, or what is made of them, to the driver.

use firesteel_shuffle::codec::memory_size;

use crate::{
    call_site::operation,
    data::{Data, Portable},
    error::Result,
    failure::{Flow, Stop},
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

    /// How many records there are.
    #[track_caller]
    pub fn count(&self) -> Result<u64> {
        let _operation = operation("count");
        self.aggregate(0, |count, _| *count += 1, |total, count| *total += count)
    }

    /// Folds each partition into a copy of `zero` with `add`, and then those results into another with `merge`.
    #[track_caller]
    pub fn aggregate<U: Data>(
        &self,
        zero: U,
        add: impl Fn(&mut U, &T) + Portable,
        mut merge: impl FnMut(&mut U, U),
    ) -> Result<U> {
        self.action("aggregate", || {
            let (mut total, zero) = (zero.clone(), share(zero));
            let results = self.on_each_partition(move |rdd, task| {
                let mut result = U::clone(&zero);
                rdd.read_refs(task.partition(), task, |record| {
                    add(&mut result, record);
                    Ok(())
                })?;
                Ok(result)
            })?;
            results.into_iter().for_each(|result| merge(&mut total, result));
            Ok(total)
        })
    }

    /// Calls `f` on each record, on the executors. A retry may call it again.
    #[track_caller]
    pub fn for_each(&self, f: impl Fn(T) + Portable) -> Result<()> {
        let _operation = operation("for_each");
        let visit_all = self.on_each_partition(move |rdd, task| {
            rdd.read(task.partition(), task, |record| task.check().map(|()| f(record)))
        });
        visit_all.map(drop)
    }
}

impl<T: Data> Rdd<T> {
    /// All of the records, partition by partition.
    #[track_caller]
    pub fn collect(&self) -> Result<Vec<T>> {
        self.action("collect", || {
            let partitions = self.on_each_partition(|rdd, task| rdd.gather(task, usize::MAX))?;
            let mut records = Vec::with_capacity(partitions.iter().map(Vec::len).sum());
            partitions.into_iter().for_each(|partition| records.extend(partition));
            Ok(records)
        })
    }

    /// The first `count` records. It looks at one partition, then at more and more, and computes no record that it
    /// does not need from any of them.
    #[track_caller]
    pub fn take(&self, count: usize) -> Result<Vec<T>> {
        self.action("take", || {
            // Even with nothing to look at, an RDD that was given bad arguments says so.
            self.lineage().prepare_all()?;
            let (mut records, mut next) = (Vec::new(), 0);
            while records.len() < count && next < self.num_partitions() {
                let (missing, end) = (share(count - records.len()), (4 * next).clamp(1, self.num_partitions()));
                let found = self.run_tasks(next..end, true, move |rdd, task| rdd.gather(&task.lazily(), *missing))?;
                records.extend(found.into_iter().flatten().take(count - records.len()));
                next = end;
            }
            Ok(records)
        })
    }

    /// Folds each partition from a copy of `zero`, and then those results from another.
    #[track_caller]
    pub fn fold(&self, zero: T, f: impl Fn(T, T) -> T + Portable) -> Result<T> {
        self.action("fold", || {
            let (start, in_task) = (share(zero.clone()), f.clone());
            let results = self.on_each_partition(move |rdd, task| {
                let mut result = Some(T::clone(&start));
                rdd.read(task.partition(), task, |record| {
                    result = result.take().map(|result| in_task(result, record));
                    Ok(())
                })?;
                Ok(result)
            })?;
            Ok(results.into_iter().flatten().fold(zero, f))
        })
    }

    /// Up to `most` of the task's partition, which is at least one, within the limit on results.
    pub(super) fn gather(&self, task: &TaskContext, most: usize) -> Result<Vec<T>, Stop> {
        const COUNT_EVERY: usize = 1 << 16;
        let (mut records, mut uncounted) = (Vec::new(), 0);
        let flow: Flow = self.read(task.partition(), task, |record| {
            uncounted += memory_size(&record);
            if uncounted > COUNT_EVERY {
                task.count_result(std::mem::take(&mut uncounted))?;
            }
            records.push(record);
            if records.len() < most { Ok(()) } else { Err(Stop::enough()) }
        });
        flow.or_else(Stop::ignore_enough).map(|()| records)
    }
}
