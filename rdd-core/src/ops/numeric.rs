//! Statistics of numbers. Records of any primitive numeric type are read as `f64`.

use num_traits::AsPrimitive;
use serde::{Deserialize, Serialize};

use crate::{
    call_site::{CallSite, operation},
    error::{Error, Result},
    rdd::Rdd,
    ship::share,
};

const MOST_BUCKETS: usize = 1 << 24;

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

/// How many numbers fall between each pair of edges. A bucket has its lower edge, and the last has its upper one too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// The edges, ascending.
    pub edges: Vec<f64>,
    /// The count in each bucket, of which there is one fewer.
    pub counts: Vec<u64>,
}

impl<T: AsPrimitive<f64>> Rdd<T> {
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
        self.map(|number| Stats::of(number.as_())).reduce(Stats::merge)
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

    /// Counts the numbers in `buckets` of equal width, from the least to the greatest. It reads them twice.
    ///
    /// If they are all equal there is one bucket. NaN or an infinity is an error.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let histogram = sc.parallelize([0, 1, 1, 4]).histogram(2)?.unwrap();
    /// assert_eq!((histogram.edges, histogram.counts), (vec![0.0, 2.0, 4.0], vec![3, 1]));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram(&self, buckets: usize) -> Result<Option<Histogram>> {
        self.action("histogram", || {
            if !(1..=MOST_BUCKETS).contains(&buckets) {
                return Err(invalid(format!("it needs from 1 to {MOST_BUCKETS} buckets, not {buckets}")));
            }
            let Some(Stats { min, max, .. }) = self.stats()? else { return Ok(None) };
            if !((max - min) * buckets as f64).is_finite() {
                return Err(invalid(format!("numbers from {min:e} to {max:e} cannot be cut into equal buckets")));
            }
            let buckets = if min == max { 1 } else { buckets };
            let lower_edges = (0..buckets).map(|index| (min + (max - min) * index as f64 / buckets as f64).min(max));
            self.histogram_with_edges(lower_edges.chain([max])).map(Some)
        })
    }

    /// Counts the numbers between each pair of ascending `edges`. NaN and numbers outside them are left out.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..200).histogram_with_edges([1.0, 10.0, 100.0])?.counts, [9, 91]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram_with_edges(&self, edges: impl IntoIterator<Item = f64>) -> Result<Histogram> {
        let _operation = operation("histogram_with_edges");
        let edges: Vec<_> = edges.into_iter().collect();
        if edges.len() < 2 || !edges.is_sorted() {
            return Err(invalid("it needs two or more edges, in ascending order".to_owned()));
        }
        let (buckets, bounds) = (edges.len() - 1, share(edges.clone()));
        let add = move |counts: &mut Vec<u64>, number: &T| {
            let (x, buckets) = (number.as_(), counts.len());
            if (bounds[0]..=bounds[buckets]).contains(&x) {
                counts[bounds[1..buckets].partition_point(|edge| *edge <= x)] += 1;
            }
        };
        let merge = |totals: &mut Vec<u64>, counts: Vec<u64>| totals.iter_mut().zip(counts).for_each(|(a, b)| *a += b);
        Ok(Histogram { edges, counts: self.aggregate(vec![0; buckets], add, merge)? })
    }
}

fn invalid(reason: String) -> Error {
    Error::Invalid { site: CallSite::current("histogram"), reason }
}
