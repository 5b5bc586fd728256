//! Bringing any number of records to the driver, a piece at a time.

use std::{cell::Cell, panic::Location};

use firesteel_shuffle::{Route, Slice, codec::memory_size};

use crate::{
    call_site::operation_at,
    data::Data,
    error::{Error, Result},
    handover::Handover,
    kinds::{Shuffle, ShuffledRdd},
    partitioner::IntoPartitioning,
    rdd::Rdd,
    ship::share,
};

impl<T: Data> Rdd<T> {
    /// All of the records, with one partition in the driver at a time. Each is an action, run when it is reached.
    /// One that is too large for the driver is cut into pages first.
    ///
    /// An error is the last item.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let mut sum = 0;
    /// for n in sc.range_with(1..5, 3).to_local_iter() {
    ///     sum += n?;
    /// }
    /// assert_eq!(sum, 10);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn to_local_iter(&self) -> impl Iterator<Item = Result<T>> + Send + use<T> {
        let (caller, mut held) = (Location::caller(), Vec::new().into_iter());
        let mut pieces = Some(Pieces { partitions: Cursor::over(self.clone()), pages: None, handover: <_>::default() });
        std::iter::from_fn(move || {
            while held.len() == 0 {
                held = Vec::new().into_iter();
                let _operation = operation_at("to_local_iter", caller);
                let source = pieces.as_mut()?;
                match source.partitions.rdd.clone().action("to_local_iter", || source.next()).transpose()? {
                    Ok(records) => held = records.into_iter(),
                    Err(error) => return pieces.take().map(|_| Err(error)),
                }
            }
            held.next().map(Ok)
        })
    }

    /// One partition's records in order, as partitions of at most about half of the limit on results.
    fn paginate(&self, partition: usize) -> Result<Self> {
        let page_bytes = (self.context().max_result_size() / 2).max(1);
        let bytes = self.run_tasks([partition], false, |rdd, task| {
            let mut bytes = 0;
            rdd.read_refs(task.partition(), task, |record| {
                bytes += memory_size(record) as u64;
                Ok(())
            })?;
            Ok(bytes)
        })?[0];
        let pages = (bytes / page_bytes + 1) as usize;
        let plan = share((partition, page_bytes, pages));
        let numbered = self.derive(false, move |parent, task, out| {
            let ((partition, page_bytes, pages), passed) = (*plan, Cell::new(0));
            if task.partition() != partition {
                return Ok(());
            }
            parent.read_into(&task.in_repeatable_order(), out, |record, out| {
                let before = passed.replace(passed.get() + memory_size(&record) as u64);
                out.emit((((before / page_bytes) as usize).min(pages - 1), record))
            })
        });
        // With one map task that writes anything, and no slices, each bucket keeps its order.
        let shuffle = Shuffle::routed(&numbered, pages, false, |&(page, _)| Ok(Route { reducer: page, position: 0 }));
        let paged = ShuffledRdd::of(&numbered, shuffle, pages.into_partitioning(), |bucket, task, out| {
            Slice::whole(task.workspace(), bucket).for_each_pair(|pair: (usize, T)| out.emit(pair))
        });
        Ok(paged.values())
    }
}

/// An RDD, and the partition to collect next.
struct Cursor<T: 'static> {
    rdd: Rdd<T>,
    next: usize,
}

impl<T: Data> Cursor<T> {
    fn over(rdd: Rdd<T>) -> Self {
        Self { rdd, next: 0 }
    }

    fn collect_next(&mut self) -> Result<Option<Vec<T>>> {
        let Self { rdd, next } = self;
        if *next == rdd.num_partitions() {
            return Ok(None);
        }
        *next += 1;
        rdd.collect_partition(*next - 1).map(Some)
    }
}

struct Pieces<T: 'static> {
    partitions: Cursor<T>,
    pages: Option<Cursor<T>>,
    handover: Handover,
}

impl<T: Data> Pieces<T> {
    fn next(&mut self) -> Result<Option<Vec<T>>> {
        if let Some(pages) = &mut self.pages
            && let Some(page) = pages.collect_next()?
        {
            return self.handover.check(pages.rdd.lineage()).map(|()| Some(page));
        }
        self.pages = None;
        match self.partitions.collect_next() {
            Err(Error::ResultTooLarge { .. }) => {
                self.pages = Some(Cursor::over(self.partitions.rdd.paginate(self.partitions.next - 1)?));
                self.next()
            }
            Ok(Some(records)) => self.handover.check(self.partitions.rdd.lineage()).map(|()| Some(records)),
            end_or_error => end_or_error,
        }
    }
}
