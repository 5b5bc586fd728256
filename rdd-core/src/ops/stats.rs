//! Statistics of numbers. Records of any primitive numeric type are read as `f64`.

use num_traits::AsPrimitive;
use serde::{Deserialize, Serialize};

use crate::{call_site::operation, data::Data, error::Result, rdd::Rdd};

/// A summary of one or more numbers. If any of them is NaN, so is all but the count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// How many there are.
    pub count: u64,
    /// Their sum.
    pub sum: f64,
    /// Their mean.
    pub mean: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// Summed as deviations from a running mean, which stays accurate where a sum of squares would cancel.
    squared_deviations: f64,
}

impl Stats {
    fn of(x: f64) -> Self {
        Self {
            count: 1,
            sum: x,
            mean: x,
            min: x,
            max: x,
            squared_deviations: if x.is_finite() { 0.0 } else { f64::NAN },
        }
    }

    /// One pass with no division in it. Deviations are taken from the first number, which lies among the rest, so
    /// their squares hardly cancel.
    fn of_all(numbers: impl ExactSizeIterator<Item = f64> + Clone) -> Option<Self> {
        let (count, first) = (numbers.len() as u64, numbers.clone().next()?);
        let (mut sum, mut min, mut max, mut deviations, mut squares) = (0.0, first, first, 0.0, 0.0);
        for x in numbers.clone() {
            sum += x;
            (min, max) = (if x < min { x } else { min }, if x > max { x } else { max });
            deviations += x - first;
            squares += (x - first) * (x - first);
        }
        if !squares.is_finite() {
            return numbers.map(Self::of).reduce(Self::merge);
        }
        let shift = deviations / count as f64;
        Some(Self { count, sum, mean: first + shift, min, max, squared_deviations: squares - shift * deviations })
    }

    #[inline]
    fn merge(self, other: Self) -> Self {
        let (count, sum) = (self.count + other.count, self.sum + other.sum);
        let (gap, weight) = (other.mean - self.mean, other.count as f64 / count as f64);
        let between = gap * gap * weight * self.count as f64;
        Self {
            count,
            sum,
            mean: if gap.is_finite() { self.mean + gap * weight } else { sum / count as f64 },
            min: if other.min < self.min || other.min.is_nan() { other.min } else { self.min },
            max: if other.max > self.max || other.max.is_nan() { other.max } else { self.max },
            squared_deviations: self.squared_deviations + other.squared_deviations + between,
        }
    }

    /// The variance of the population.
    pub fn variance(&self) -> f64 {
        self.squared_deviations / self.count as f64
    }

    /// The variance estimated from a sample, which divides by one less than the count.
    pub fn sample_variance(&self) -> f64 {
        self.squared_deviations / (self.count as f64 - 1.0)
    }

    /// The standard deviation of the population.
    pub fn stdev(&self) -> f64 {
        self.variance().sqrt()
    }

    /// The standard deviation estimated from a sample.
    pub fn sample_stdev(&self) -> f64 {
        self.sample_variance().sqrt()
    }
}

impl<T: Data + AsPrimitive<f64>> Rdd<T> {
    /// The count, sum, mean, variance and extremes, in one pass.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let stats = sc.parallelize([1, 3, 5, 7]).stats()?.unwrap();
    /// assert_eq!((stats.count, stats.mean, stats.variance(), stats.max), (4, 4.0, 5.0, 7.0));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn stats(&self) -> Result<Option<Stats>> {
        let _operation = operation("stats");
        let of_batches = self.derive(false, |parent, task, out| {
            parent.read_slices(task, &mut |batch| out.emit_all(Stats::of_all(batch.iter().map(|number| number.as_()))))
        });
        of_batches.reduce(Stats::merge)
    }

    /// The mean.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..5).mean()?, Some(2.5));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn mean(&self) -> Result<Option<f64>> {
        let _operation = operation("mean");
        Ok(self.stats()?.map(|stats| stats.mean))
    }
}
