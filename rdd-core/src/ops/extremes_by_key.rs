//! Keeping the least or the greatest few values of each key.

use std::cmp::Ordering;

use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    rdd::Rdd,
    ship::share,
};

impl<K: Key, V: Data + Ord> Rdd<(K, V)> {
    /// The `count` least values of each key, ascending.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let laps = sc.parallelize([('a', 63), ('b', 70), ('a', 59), ('a', 61)]);
    /// assert_eq!(laps.take_ordered_by_key(2).take_ordered(9)?, [('a', vec![59, 61]), ('b', vec![70])]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_ordered_by_key(&self, count: usize) -> Rdd<(K, Vec<V>)> {
        let _operation = operation("take_ordered_by_key");
        self.take_ordered_by_key_cmp(count, V::cmp)
    }

    /// The `count` greatest values of each key, descending.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let scores = sc.parallelize([('a', 3), ('b', 5), ('a', 9), ('a', 4)]);
    /// assert_eq!(scores.top_by_key(2).take_ordered(9)?, [('a', vec![9, 4]), ('b', vec![5])]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn top_by_key(&self, count: usize) -> Rdd<(K, Vec<V>)> {
        let _operation = operation("top_by_key");
        self.top_by_key_cmp(count, V::cmp)
    }
}

impl<K: Key, V: Data> Rdd<(K, V)> {
    /// The first `count` values of each key in the order of `compare`. Of values that tie for last place, any may stay.
    ///
    /// It drops the others as it goes, before the shuffle too, so a key may have more values than fit in memory.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let prices = sc.parallelize([('a', 2.5), ('a', 0.5), ('a', 1.5)]);
    /// assert_eq!(prices.take_ordered_by_key_cmp(2, f64::total_cmp).lookup('a')?, [[0.5, 1.5]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_ordered_by_key_cmp(
        &self,
        count: usize,
        compare: impl Fn(&V, &V) -> Ordering + Portable,
    ) -> Rdd<(K, Vec<V>)> {
        let _operation = operation("take_ordered_by_key_cmp");
        let count = share(count);
        let trim = {
            let (count, compare) = (count.clone(), compare.clone());
            move |values: &mut Vec<V>| {
                values.sort_by(&compare);
                values.truncate(*count);
            }
        };
        // Once there are `count` values, the first that many are sorted, and the last of those is the one to beat.
        let add = {
            let trim = trim.clone();
            move |values: &mut Vec<V>, value| {
                let Some(last) = count.checked_sub(1) else { return };
                if values.get(last).is_some_and(|bar| compare(&value, bar).is_ge()) {
                    return;
                }
                values.push(value);
                // Waiting for twice as many spreads the cost of a sort over as many values as it keeps.
                if values.len() == *count || values.len() / 2 > *count {
                    trim(values);
                }
            }
        };
        let merge = {
            let add = add.clone();
            move |values: &mut Vec<V>, others: Vec<V>| others.into_iter().for_each(|value| add(values, value))
        };
        self.combine_by_key(|value| vec![value], add, merge).map_values(move |mut values| {
            trim(&mut values);
            values
        })
    }

    /// The last `count` values of each key in the order of `compare`, the last one first.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let prices = sc.parallelize([('a', 2.5), ('a', 0.5), ('a', 1.5)]);
    /// assert_eq!(prices.top_by_key_cmp(2, f64::total_cmp).lookup('a')?, [[2.5, 1.5]]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn top_by_key_cmp(&self, count: usize, compare: impl Fn(&V, &V) -> Ordering + Portable) -> Rdd<(K, Vec<V>)> {
        let _operation = operation("top_by_key_cmp");
        self.take_ordered_by_key_cmp(count, move |a, b| compare(b, a))
    }
}
