//! Random samples.
//!
//! Each partition draws from a generator seeded by its index, and reads its records in a repeatable order. So a
//! partition that is computed again gives the same sample, and the parts of a split never overlap.

use std::{collections::HashMap, iter::repeat_n, ops::Range};

use firesteel_shuffle::stable_hash;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Generator, seq::index};
use rand_distr::Poisson;

use super::zip::size_changed;
use crate::{
    call_site::{CallSite, operation},
    data::{Data, Key, Portable},
    error::{Error, Result},
    failure::Stop,
    handles::PartitionData,
    rdd::Rdd,
    ship::share,
    task::TaskContext,
};

/// The largest fraction to sample with replacement.
const MOST_COPIES: f64 = 1e12;

fn generator(seed: u64, task: &TaskContext) -> Generator {
    Generator::seed_from_u64(stable_hash(&(seed, task.partition())))
}

/// How often a record appears in a sample.
trait Draw: Fn(f64, &mut Generator) -> usize + Portable {}

impl<F: Fn(f64, &mut Generator) -> usize + Portable> Draw for F {}

fn at_most_once(fraction: f64, generator: &mut Generator) -> usize {
    usize::from(generator.random::<f64>() < fraction)
}

fn any_number_of_times(fraction: f64, generator: &mut Generator) -> usize {
    // Of the fractions that are allowed, only zero has no distribution.
    Poisson::new(fraction).map_or(0, |copies| generator.sample::<f64, _>(copies) as usize)
}

fn check_fraction(fraction: f64, most: f64) -> Result<(), String> {
    if (0.0..=most).contains(&fraction) {
        Ok(())
    } else {
        Err(format!("a fraction must be from 0 to {most}, not {fraction}"))
    }
}

impl<T> Rdd<T> {
    /// Keeps each record with a chance of `fraction`. The same seed gives the same sample.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sample = sc.range(0..1000).sample(0.1, 7);
    /// assert!((50..150).contains(&sample.count()?));
    /// assert_eq!(sample.collect()?, sample.collect()?);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sample(&self, fraction: f64, seed: u64) -> Self {
        let _operation = operation("sample");
        match check_fraction(fraction, 1.0) {
            Ok(()) => self.with_lots_in(0.0..fraction, seed),
            Err(reason) => self.context().invalid(reason),
        }
    }

    /// Repeats each record a random number of times, `fraction` on average.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert!((1800..2200).contains(&sc.range(0..1000).sample_with_replacement(2.0, 7).count()?));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sample_with_replacement(&self, fraction: f64, seed: u64) -> Self
    where
        T: Clone,
    {
        let _operation = operation("sample_with_replacement");
        if let Err(reason) = check_fraction(fraction, MOST_COPIES) {
            return self.context().invalid(reason);
        }
        let fraction = share(fraction);
        self.draw_each(seed, any_number_of_times, move |_, _| Ok(*fraction))
    }

    /// Puts each record into exactly one of several RDDs, with chances in proportion to `weights`.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let parts = sc.range(0..1000).random_split(&[0.8, 0.2], 7);
    /// let (training, test) = (parts[0].count()?, parts[1].count()?);
    /// assert!(training > test && training + test == 1000);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn random_split(&self, weights: &[f64], seed: u64) -> Vec<Self> {
        let _operation = operation("random_split");
        let total: f64 = weights.iter().sum();
        if !(total > 0.0 && total.is_finite() && weights.iter().all(|weight| *weight >= 0.0)) {
            let reason = format!("the weights must be finite, not negative and not all zero, but are {weights:?}");
            return vec![self.context().invalid(reason); weights.len().max(1)];
        }
        let mut passed = 0.0;
        let part = |weight: &f64| {
            let start = passed / total;
            passed += weight;
            self.with_lots_in(start..passed / total, seed)
        };
        weights.iter().map(part).collect()
    }

    /// Draws a lot below one for each record, and keeps those whose lot is in the range.
    fn with_lots_in(&self, lots: Range<f64>, seed: u64) -> Self {
        let plan = share((lots, seed));
        self.derive(true, move |parent, task, out| {
            let (lots, mut generator) = (plan.0.clone(), generator(plan.1, task));
            parent.filter_into(&task.in_repeatable_order(), out, |_| lots.contains(&generator.random::<f64>()))
        })
    }

    fn draw_each(
        &self,
        seed: u64,
        draw: impl Draw,
        fraction_of: impl Fn(&T, &TaskContext) -> Result<f64, Stop> + Portable,
    ) -> Self
    where
        T: Clone,
    {
        let seed = share(seed);
        self.derive(true, move |parent, task, out| {
            let mut generator = generator(*seed, task);
            parent.read_into(&task.in_repeatable_order(), out, |record, out| {
                let copies = draw(fraction_of(&record, task)?, &mut generator);
                out.emit_all(repeat_n(record, copies))
            })
        })
    }
}

impl<K: Key, V: Clone> Rdd<(K, V)> {
    /// Keeps each pair with the chance that `fractions` gives for its key. A key that it lacks is an error.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 2), ('a', 3)]);
    /// assert_eq!(pairs.sample_by_key([('a', 1.0), ('b', 0.0)], 7).collect()?, [('a', 1), ('a', 3)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sample_by_key(&self, fractions: impl IntoIterator<Item = (K, f64)>, seed: u64) -> Self {
        let _operation = operation("sample_by_key");
        self.draw_by_key(fractions.into_iter().collect(), 1.0, seed, at_most_once)
    }

    /// Repeats each pair a random number of times, whose mean `fractions` gives for its key.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 2)]);
    /// let counts = pairs.sample_by_key_with_replacement([('a', 100.0), ('b', 0.0)], 7).count_by_key()?;
    /// assert!(counts[&'a'] > 50 && counts.len() == 1);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sample_by_key_with_replacement(&self, fractions: impl IntoIterator<Item = (K, f64)>, seed: u64) -> Self {
        let _operation = operation("sample_by_key_with_replacement");
        self.draw_by_key(fractions.into_iter().collect(), MOST_COPIES, seed, any_number_of_times)
    }

    fn draw_by_key(&self, fractions: HashMap<K, f64>, most: f64, seed: u64, draw: impl Draw) -> Self {
        if let Err(reason) = fractions.values().try_for_each(|fraction| check_fraction(*fraction, most)) {
            return self.context().invalid(reason);
        }
        let fractions = self.context().broadcast(fractions);
        self.draw_each(seed, draw, move |(key, _), task| {
            fractions.get(key).copied().ok_or_else(|| task.fail_for_good("it met a key that was given no fraction"))
        })
    }
}

impl<T: Data> Rdd<T> {
    /// Exactly `count` records, or all if there are fewer, chosen at random and in random order.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let mut hand = sc.range(0..5).take_sample(9, 7)?;
    /// hand.sort();
    /// assert_eq!(hand, [0, 1, 2, 3, 4]);
    /// assert_eq!(sc.range(0..1000).take_sample(3, 7)?.len(), 3);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_sample(&self, count: usize, seed: u64) -> Result<Vec<T>> {
        self.action("take_sample", || {
            let boundaries = self.boundaries(self.num_partitions())?;
            let total = boundaries[self.num_partitions()] as usize;
            let count = self.within_result_limit(count.min(total))?;
            let positions = index::sample(&mut Generator::seed_from_u64(seed), total, count);
            self.take_at(&boundaries, positions.into_iter().map(|position| position as u64).collect())
        })
    }

    /// Exactly `count` records, each chosen at random from them all, or none if there are none.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(4..5).take_sample_with_replacement(3, 7)?, [4, 4, 4]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_sample_with_replacement(&self, count: usize, seed: u64) -> Result<Vec<T>> {
        self.action("take_sample_with_replacement", || {
            let boundaries = self.boundaries(self.num_partitions())?;
            let (total, mut generator) = (boundaries[self.num_partitions()], Generator::seed_from_u64(seed));
            let count = self.within_result_limit(if total == 0 { 0 } else { count })?;
            self.take_at(&boundaries, (0..count).map(|_| generator.random_range(0..total)).collect())
        })
    }

    /// Refuses a count before any memory is spent on choosing that many positions.
    fn within_result_limit(&self, count: usize) -> Result<usize> {
        let limit = self.context().max_result_size();
        if (count as u64).saturating_mul(size_of::<(usize, T)>() as u64) <= limit {
            return Ok(count);
        }
        Err(Error::ResultTooLarge { action: CallSite::current("take_sample"), limit })
    }

    /// The records at these positions in the whole RDD, in the order given.
    fn take_at(&self, boundaries: &[u64], positions: Vec<u64>) -> Result<Vec<T>> {
        let mut wanted = vec![Vec::new(); self.num_partitions()];
        for (rank, position) in positions.into_iter().enumerate() {
            let partition = boundaries.partition_point(|start| *start <= position) - 1;
            wanted[partition].push((position - boundaries[partition], rank));
        }
        wanted.iter_mut().for_each(|wanted| wanted.sort_unstable());
        let wanted = PartitionData::new(wanted);
        let ranked = self.derive(false, move |parent, task, out| {
            let wanted = wanted.get(task.partition())?;
            let (mut wanted, mut position) = (wanted.iter().peekable(), 0);
            if wanted.peek().is_none() {
                return Ok(());
            }
            parent.read_refs(task.partition(), &task.in_repeatable_order(), |record| {
                while let Some((_, rank)) = wanted.next_if(|(at, _)| *at == position) {
                    out.emit((*rank, record.clone()))?;
                }
                position += 1;
                Ok(())
            })?;
            wanted.next().map_or(Ok(()), |_| Err(size_changed(task)))
        });
        let mut ranked = ranked.collect()?;
        ranked.sort_unstable_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, record)| record).collect())
    }
}
