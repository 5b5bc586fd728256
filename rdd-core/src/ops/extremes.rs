//! Actions that find the least or the greatest records.

use std::cmp::Ordering;

use super::gather::ResultGauge;
use crate::{
    call_site::operation,
    data::{Data, Portable},
    error::Result,
    failure::Stop,
    rdd::Rdd,
    ship::share,
    task::TaskContext,
};

impl<T: Data + Ord> Rdd<T> {
    /// The least record.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([2, 1, 3]).min()?, Some(1));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn min(&self) -> Result<Option<T>> {
        let _operation = operation("min");
        self.min_cmp(T::cmp)
    }

    /// The greatest record.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([2, 3, 1]).max()?, Some(3));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn max(&self) -> Result<Option<T>> {
        let _operation = operation("max");
        self.max_cmp(T::cmp)
    }

    /// The `count` least records, ascending.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([3, 1, 4, 2]).take_ordered(2)?, [1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_ordered(&self, count: usize) -> Result<Vec<T>> {
        let _operation = operation("take_ordered");
        self.take_ordered_cmp(count, T::cmp)
    }

    /// The `count` greatest records, descending.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([3, 1, 4, 2]).top(2)?, [4, 3]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn top(&self, count: usize) -> Result<Vec<T>> {
        let _operation = operation("top");
        self.top_cmp(count, T::cmp)
    }
}

impl<T: Data> Rdd<T> {
    /// The least record in the order of `compare`; of several, the first.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([2.5, 0.5]).min_cmp(f64::total_cmp)?, Some(0.5));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn min_cmp(&self, compare: impl Fn(&T, &T) -> Ordering + Portable) -> Result<Option<T>> {
        let _operation = operation("min_cmp");
        self.best(move |record, best| compare(record, best).is_lt())
    }

    /// The greatest record in the order of `compare`; of several, the last.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([2.5, 0.5]).max_cmp(f64::total_cmp)?, Some(2.5));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn max_cmp(&self, compare: impl Fn(&T, &T) -> Ordering + Portable) -> Result<Option<T>> {
        let _operation = operation("max_cmp");
        self.best(move |record, best| compare(record, best).is_ge())
    }

    /// The first `count` records in the order of `compare`.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([2.5, 0.5, 1.5]).take_ordered_cmp(2, f64::total_cmp)?, [0.5, 1.5]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_ordered_cmp(&self, count: usize, compare: impl Fn(&T, &T) -> Ordering + Portable) -> Result<Vec<T>> {
        self.action("take_ordered_cmp", || {
            let (wanted, in_task) = (share(count), compare.clone());
            let partitions = if count == 0 { 0 } else { self.num_partitions() };
            let found = self.run_tasks(0..partitions, false, move |rdd, task| rdd.least(task, *wanted, &in_task))?;
            let mut least: Vec<_> = found.into_iter().flatten().collect();
            keep_least(&mut least, count, &compare);
            least.sort_by(compare);
            Ok(least)
        })
    }

    /// The last `count` records in the order of `compare`, the last one first.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([2.5, 0.5, 1.5]).top_cmp(2, f64::total_cmp)?, [2.5, 1.5]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn top_cmp(&self, count: usize, compare: impl Fn(&T, &T) -> Ordering + Portable) -> Result<Vec<T>> {
        let _operation = operation("top_cmp");
        self.take_ordered_cmp(count, move |a, b| compare(b, a))
    }

    /// The last record that `beats` the best before it. Only those that do are cloned.
    #[track_caller]
    fn best(&self, beats: impl Fn(&T, &T) -> bool + Portable) -> Result<Option<T>> {
        let offer = move |best: &mut Option<T>, record: &T| {
            if best.as_ref().is_none_or(|best| beats(record, best)) {
                *best = Some(record.clone());
            }
        };
        self.aggregate(None, offer.clone(), |best, other| other.iter().for_each(|record| offer(best, record)))
    }

    /// The `count` least of the task's partition, in no order. It holds twice that many, and then drops the worse half.
    fn least(&self, task: &TaskContext, count: usize, compare: impl Fn(&T, &T) -> Ordering) -> Result<Vec<T>, Stop> {
        let (mut least, mut has_bar, mut gauge) = (Vec::new(), false, ResultGauge::default());
        self.read_refs(task.partition(), task, |record| {
            if has_bar && compare(record, &least[count - 1]).is_ge() {
                return Ok(());
            }
            if least.len() < count {
                gauge.add(std::slice::from_ref(record), task)?;
            }
            least.push(record.clone());
            if least.len() / 2 >= count {
                keep_least(&mut least, count, &compare);
                has_bar = true;
            }
            Ok(())
        })?;
        keep_least(&mut least, count, &compare);
        Ok(least)
    }
}

/// Drops all but the `count` least. If any go, the greatest of the rest is left last.
fn keep_least<T>(records: &mut Vec<T>, count: usize, compare: &impl Fn(&T, &T) -> Ordering) {
    if records.len() > count {
        records.select_nth_unstable_by(count - 1, compare);
        records.truncate(count);
    }
}
