//! Counting numbers in buckets. Records of any primitive numeric type are read as `f64`.

use num_traits::AsPrimitive;
use serde::{Deserialize, Serialize};

use super::{arguments::invalid, stats::Stats};
use crate::{call_site::operation, data::Data, error::Result, rdd::Rdd, ship::share};

const MOST_BUCKETS: usize = 1 << 24;

/// How many numbers fall between each pair of edges. A bucket has its lower edge, and the last has its upper one too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// The edges, ascending.
    pub edges: Vec<f64>,
    /// The count in each bucket, of which there is one fewer.
    pub counts: Vec<u64>,
}

/// Two or more edges, ascending, and how many buckets there are on average to a unit.
#[derive(Serialize, Deserialize)]
struct Scale {
    edges: Vec<f64>,
    per_unit: f64,
}

impl Scale {
    /// It searches only if `x` is not where buckets of equal width would have it.
    #[inline]
    fn bucket_of(&self, x: f64) -> Option<usize> {
        let [least, inner @ .., greatest] = &self.edges[..] else { return None };
        let guess = (((x - least) * self.per_unit) as u32 as usize).min(inner.len());
        if (self.edges[guess] <= x) & (x < self.edges[guess + 1]) {
            return Some(guess);
        }
        (*least..=*greatest).contains(&x).then(|| inner.partition_point(|edge| *edge <= x))
    }
}

impl<T: Data + AsPrimitive<f64>> Rdd<T> {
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
            return Err(invalid("it needs two or more edges, in ascending order"));
        }
        let buckets = edges.len() - 1;
        let scale = share(Scale { per_unit: buckets as f64 / (edges[buckets] - edges[0]), edges: edges.clone() });
        let add = move |counts: &mut Vec<u64>, number: &T| {
            if let Some(bucket) = scale.bucket_of(number.as_()) {
                counts[bucket] += 1;
            }
        };
        let merge = |totals: &mut Vec<u64>, counts: Vec<u64>| totals.iter_mut().zip(counts).for_each(|(a, b)| *a += b);
        Ok(Histogram { edges, counts: self.aggregate(vec![0; buckets], add, merge)? })
    }
}
