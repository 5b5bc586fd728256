//! A result boiled down to a few numbers, so that two programs can be seen to agree. Every byte of it is read.

use std::{
    hash::{BuildHasher, Hash},
    iter::Sum,
};

use firesteel::{Portable, Rdd, Result};
use serde::{Deserialize, Serialize};

/// The base of the polynomial in which an order is kept.
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline]
pub fn hash(value: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(value)
}

/// A hash of values that come in no particular order.
#[inline]
pub fn hash_unordered(values: impl IntoIterator<Item: Hash>) -> u64 {
    Answer::of(values).sum
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    count: u64,
    /// How far from another's the count may be, where it is random or rounded.
    slack: u64,
    sum: u64,
    order: u64,
}

impl Answer {
    /// Of records in any order.
    #[inline]
    pub fn of(records: impl IntoIterator<Item: Hash>) -> Self {
        records.into_iter().fold(Self::default(), Self::with)
    }

    pub fn of_one(value: impl Hash) -> Self {
        Self::of([value])
    }

    /// Of pairs whose keys must come in this order.
    #[inline]
    pub fn of_sorted<'a, K: Hash + 'a, V: Hash + 'a>(pairs: impl IntoIterator<Item = &'a (K, V)>) -> Self {
        pairs.into_iter().fold(Self::default(), Self::with_next)
    }

    /// Of a number that may be this far from another program's.
    pub fn about(count: f64, slack: f64) -> Self {
        Self { count: count as u64, slack: slack.ceil() as u64, ..Self::default() }
    }

    /// Keeps only how many records were drawn at random. Two such counts are within five deviations of each other.
    pub fn drawn(self) -> Self {
        Self::about(self.count as f64, 5.0 * (2.0 * self.count as f64).sqrt())
    }

    #[inline]
    pub fn with(self, record: impl Hash) -> Self {
        Self { count: self.count + 1, sum: self.sum.wrapping_add(hash(record)), ..self }
    }

    #[inline]
    fn with_next<K: Hash, V: Hash>(self, pair: &(K, V)) -> Self {
        Self { order: self.order.wrapping_mul(BASE).wrapping_add(hash(&pair.0)), ..self.with(pair) }
    }

    /// Of these records and then the others.
    pub fn then(self, next: Self) -> Self {
        Self {
            count: self.count + next.count,
            slack: self.slack + next.slack,
            sum: self.sum.wrapping_add(next.sum),
            order: self.order.wrapping_mul(BASE.wrapping_pow(next.count as u32)).wrapping_add(next.order),
        }
    }

    pub fn agrees_with(self, other: Self) -> bool {
        self.count.abs_diff(other.count) <= self.slack && (self.sum, self.order) == (other.sum, other.order)
    }
}

impl Sum for Answer {
    fn sum<I: Iterator<Item = Self>>(answers: I) -> Self {
        answers.fold(Self::default(), Self::then)
    }
}

/// [`Answer::of`] an RDD.
pub fn answer<T: Hash>(rdd: &Rdd<T>) -> Result<Answer> {
    fold(rdd, |answer, record| answer.with(record))
}

/// [`Answer::of_sorted`] an RDD.
pub fn answer_sorted<K: Hash, V: Hash>(rdd: &Rdd<(K, V)>) -> Result<Answer> {
    fold(rdd, Answer::with_next)
}

/// The sum of what `add` makes of each partition.
pub fn fold<T>(rdd: &Rdd<T>, add: impl Fn(Answer, &T) -> Answer + Portable) -> Result<Answer> {
    rdd.aggregate(Answer::default(), move |answer, record| *answer = add(*answer, record), |a, b| *a = a.then(b))
}
