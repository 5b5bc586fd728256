//! Reading a range of keys, from only the partitions that can hold them.

use std::ops::{Bound, RangeBounds};

use firesteel_shuffle::stable_hash;

use super::order::descending;
use crate::{call_site::operation, data::Key, rdd::Rdd, ship::share};

impl<K: Key + Ord, V> Rdd<(K, V)> {
    /// Keeps the pairs whose keys are in `range`. If they are sorted by key, partitions outside it are not computed.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sorted = sc.parallelize([('c', 3), ('a', 1), ('b', 2)]).sort_by_key();
    /// assert_eq!(sorted.filter_by_range('b'..='z').collect()?, [('b', 2), ('c', 3)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn filter_by_range(&self, range: impl RangeBounds<K>) -> Self {
        let _operation = operation("filter_by_range");
        let range = share((range.start_bound().cloned(), range.end_bound().cloned()));
        let (ranges, is_descending) = match self.partitioner() {
            Some(ranges) if ranges.has_ranges_by(K::cmp) => (ranges, share(false)),
            Some(ranges) if ranges.has_ranges_by(descending::<K>) => (ranges, share(true)),
            _ => return self.filter(move |(key, _)| range.contains(key)),
        };
        self.derive(false, move |parent, task, out| {
            let partition_of = |bound: &Bound<K>| match bound {
                Bound::Included(key) | Bound::Excluded(key) => ranges.locate(key, stable_hash(key)).map(Some),
                Bound::Unbounded => Ok(None),
            };
            let (first, last) = if *is_descending { (&range.1, &range.0) } else { (&range.0, &range.1) };
            let partitions = partition_of(first)?.unwrap_or(0)..=partition_of(last)?.unwrap_or(usize::MAX);
            if !partitions.contains(&task.partition()) {
                return Ok(());
            }
            parent.filter_into(task, out, |(key, _)| range.contains(key))
        })
    }
}
