//! Random samples.
//!
//! Each partition draws from a generator seeded by its index, and reads its records in a repeatable order. So a
//! partition that is computed again gives the same sample, and the parts of a split never overlap.

use std::{iter::repeat_n, ops::Range};

use firesteel_shuffle::stable_hash;
use foldhash::HashMap;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Generator};
use rand_distr::Poisson;

use crate::{
    call_site::operation,
    data::{Key, Portable},
    rdd::Rdd,
    ship::share,
    task::TaskContext,
};

/// The largest fraction to sample with replacement.
const MOST_COPIES: f64 = 1e12;

fn generator(seed: u64, task: &TaskContext) -> Generator {
    Generator::seed_from_u64(stable_hash(&(seed, task.partition())))
}

/// Draws how often a record appears in a sample without replacement.
fn at_most_once(fraction: f64) -> impl Fn(&mut Generator) -> usize {
    move |generator| usize::from(generator.random::<f64>() < fraction)
}

/// Draws how often a record appears in a sample with replacement.
fn any_number_of_times(fraction: f64) -> impl Fn(&mut Generator) -> usize {
    // Of the fractions that are allowed, only zero has no distribution.
    let copies = Poisson::new(fraction).ok();
    move |generator| copies.as_ref().map_or(0, |copies| generator.sample::<f64, _>(copies) as usize)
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
        self.draw_each(seed, move || {
            let draw = any_number_of_times(*fraction);
            move |_: &T, generator: &mut Generator| Some(draw(generator))
        })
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

    /// Repeats each record as often as the function that `start` makes for its task says. That gives `None` for a key
    /// that it does not know.
    fn draw_each<D>(&self, seed: u64, start: impl Fn() -> D + Portable) -> Self
    where
        T: Clone,
        D: Fn(&T, &mut Generator) -> Option<usize>,
    {
        let seed = share(seed);
        self.derive(true, move |parent, task, out| {
            let (draw, mut generator) = (start(), generator(*seed, task));
            let unknown = || task.fail_for_good("it met a key that was given no fraction");
            parent.read_into(&task.in_repeatable_order(), out, |record, out| {
                let copies = draw(&record, &mut generator).ok_or_else(unknown)?;
                repeat_n(record, copies).try_for_each(|copy| out.emit(copy))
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

    fn draw_by_key<D: Fn(&mut Generator) -> usize>(
        &self,
        fractions: HashMap<K, f64>,
        most: f64,
        seed: u64,
        draw: impl Fn(f64) -> D + Portable,
    ) -> Self {
        if let Err(reason) = fractions.values().try_for_each(|fraction| check_fraction(*fraction, most)) {
            return self.context().invalid(reason);
        }
        let fractions = self.context().broadcast(fractions);
        self.draw_each(seed, move || {
            let (fractions, draw) = (fractions.clone(), draw.clone());
            move |(key, _): &(K, V), generator: &mut Generator| Some(draw(*fractions.get(key)?)(generator))
        })
    }
}
