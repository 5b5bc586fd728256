//! Counting keys and different records.

use std::{collections::HashMap, hash::Hash};

use firesteel_shuffle::stable_hash;
use hyperloglockless::{HyperLogLog, precision_for_error};

use super::arguments::invalid;
use crate::{call_site::operation, data::Key, error::Result, rdd::Rdd};

impl<T: Hash> Rdd<T> {
    /// How often each different record occurs.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize(['a', 'b', 'a']).count_by_value()?, [('a', 2), ('b', 1)].into());
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count_by_value(&self) -> Result<HashMap<T, u64>>
    where
        T: Key,
    {
        let _operation = operation("count_by_value");
        self.map(|record| (record, ())).count_by_key()
    }

    /// About how many different records there are, in one pass and with no shuffle.
    ///
    /// `relative_error` is the standard deviation to allow, from 0.0021 up. Spark's default is 0.05.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let estimate = sc.range(0..10_000).map(|n| n % 1000).count_approx_distinct(0.01)?;
    /// assert!((950..1050).contains(&estimate));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count_approx_distinct(&self, relative_error: f64) -> Result<u64> {
        let _operation = operation("count_approx_distinct");
        let empty = empty_sketch(relative_error).map_err(invalid)?;
        Ok(estimate(self.aggregate(empty, |sketch, record| sketch.insert_hash(stable_hash(record)), merge)?))
    }
}

impl<K: Key, V> Rdd<(K, V)> {
    /// How many pairs each key has.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 5), ('b', 6), ('a', 7)]).count_by_key()?, [('a', 2), ('b', 1)].into());
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count_by_key(&self) -> Result<HashMap<K, u64>> {
        let _operation = operation("count_by_key");
        self.map_values(|_| 1).reduce_by_key(|a, b| a + b).collect_as_map()
    }

    /// About how many different values each key has. See [`count_approx_distinct`](Self::count_approx_distinct).
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let visits = sc.parallelize([('a', 1), ('a', 2), ('a', 1)]);
    /// assert_eq!(visits.count_approx_distinct_by_key(0.05).collect()?, [('a', 2)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count_approx_distinct_by_key(&self, relative_error: f64) -> Rdd<(K, u64)>
    where
        V: Hash,
    {
        let _operation = operation("count_approx_distinct_by_key");
        let hashes = self.map_values(|value| stable_hash(&value));
        match empty_sketch(relative_error) {
            Ok(empty) => hashes.aggregate_by_key(empty, HyperLogLog::insert_hash, merge).map_values(estimate),
            Err(reason) => self.context().invalid(reason),
        }
    }
}

fn empty_sketch(relative_error: f64) -> Result<HyperLogLog, String> {
    if !(0.0021..1.0).contains(&relative_error) {
        return Err(format!("the relative error must be at least 0.0021 and below 1, not {relative_error}"));
    }
    Ok(HyperLogLog::seeded(precision_for_error(relative_error).max(4), 0))
}

fn merge(sketch: &mut HyperLogLog, other: HyperLogLog) {
    sketch.union(&other).expect("sketches that start alike can be merged");
}

fn estimate(sketch: HyperLogLog) -> u64 {
    sketch.raw_count().round() as u64
}
