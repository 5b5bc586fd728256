//! The map side of a shuffle that combines, for as long as that pays.
//!
//! A table that rarely finds its key only adds cache misses to the cost of writing every record anyway. So each time
//! the table doubles, its hit rate is compared with what a modest number of distinct keys would give. If it is lower,
//! records pass straight through for a while.

use std::hash::Hash;

use super::table::Table;
use crate::{
    aggregator::Aggregator,
    bucket::{Layout, MapOutput, Route, RunWriter},
    codec::{Encoder, Record, digest_onto},
    error::{Error, Result},
    hash::stable_hash,
    storage::Form,
    workspace::Workspace,
};

/// The table's size at the first look at its hit rate.
const FIRST_REVIEW: usize = 1 << 13;

/// Up to about this many distinct keys, a lookup costs less than shuffling the record.
const FEW_KEYS: usize = 1 << 18;

/// How many records pass through before combining gets another try.
const PAUSE: usize = 1 << 22;

/// Writes one map task's pairs, combining those with equal keys where that is worth it.
///
/// Reducers read its output with [`ExternalAggregator::insert_slice`](crate::ExternalAggregator::insert_slice).
pub struct CombiningWriter<'a, K, V, A: Aggregator<V>, P> {
    aggregator: &'a A,
    partition: P,
    table: Table<K, A::Combiner>,
    runs: RunWriter,
    values: Encoder<(K, V)>,
    combiners: Encoder<(K, A::Combiner)>,
    /// Taken before combining, whose grouping depends on the memory to be had.
    fingerprint: u64,
    /// Since the last review.
    hits: usize,
    misses: usize,
    pause_left: usize,
}

impl<'a, K, V, A, P, E> CombiningWriter<'a, K, V, A, P>
where
    K: Record + Hash + Eq,
    V: Record,
    A: Aggregator<V, Combiner: Record>,
    P: Fn(&K, u64) -> Result<usize, E>,
    E: From<Error>,
{
    /// A writer for one map task. `partition` gets a key and its [`stable_hash`], and names its reducer.
    pub fn new(space: &Workspace, layout: Layout, aggregator: &'a A, partition: P) -> Self {
        let (table, runs) = (Table::new(space), RunWriter::new(space, layout));
        let (values, combiners, fingerprint, hits, misses, pause_left) = Default::default();
        Self { aggregator, partition, table, runs, values, combiners, fingerprint, hits, misses, pause_left }
    }

    /// Adds pairs. The more come at once, the more their cache misses overlap.
    #[inline]
    pub fn write_all(&mut self, pairs: impl IntoIterator<Item = (K, V)>) -> Result<(), E> {
        let (mut pairs, aggregator) = (pairs.into_iter(), self.aggregator);
        loop {
            if self.pause_left > 0 {
                return pairs.try_for_each(|pair| self.pass_through(&pair));
            }
            // Counted in locals, which stay in registers while keys are found.
            let (mut fingerprint, mut hits) = (0u64, 0);
            let interruption = loop {
                let Some((key, value)) = pairs.next() else { break None };
                let hash = stable_hash(&key);
                fingerprint = fingerprint.wrapping_add(digest_onto(hash, &value));
                match self.table.merge(hash, &key, value, |slot, value| aggregator.merge_value(slot, value)) {
                    Some(value) => break Some(Some((hash, key, value))),
                    None if self.table.is_overfull() => break Some(None),
                    None => hits += 1,
                }
            };
            self.fingerprint = self.fingerprint.wrapping_add(fingerprint);
            self.hits += hits;
            match interruption {
                None => return Ok(()),
                Some(Some((hash, key, value))) => self.admit(hash, key, value)?,
                Some(None) => self.flush_and_review()?,
            }
        }
    }

    #[inline]
    fn pass_through(&mut self, pair: &(K, V)) -> Result<(), E> {
        let hash = stable_hash(&pair.0);
        self.fingerprint = self.fingerprint.wrapping_add(digest_onto(hash, &pair.1));
        self.pause_left = self.pause_left.saturating_sub(1);
        let route = Route::in_bucket((self.partition)(&pair.0, hash)?, hash);
        self.runs.push(&mut self.values, pair, route, Form::Values)?;
        Ok(())
    }

    fn admit(&mut self, hash: u64, key: K, value: V) -> Result<(), E> {
        if !self.table.has_room() {
            self.flush_and_review()?;
        }
        self.table.insert(hash, key, self.aggregator.create_combiner(value));
        self.misses += 1;
        let keys = self.table.len();
        if self.table.is_overfull() {
            self.flush_and_review()?;
        } else if keys >= FIRST_REVIEW && keys.is_power_of_two() {
            // Drawn evenly from `FEW_KEYS`, a key would be among those seen about `keys / FEW_KEYS` of the time.
            if self.take_hit_rate() < (keys as f64 / FEW_KEYS as f64).min(0.5) {
                self.pause_left = PAUSE;
                self.flush()?;
            }
        }
        Ok(())
    }

    fn take_hit_rate(&mut self) -> f64 {
        let (hits, misses) = (std::mem::take(&mut self.hits), std::mem::take(&mut self.misses));
        hits as f64 / (hits + misses).max(1) as f64
    }

    /// For a table that is out of memory, and so has done as well as it ever will.
    #[cold]
    fn flush_and_review(&mut self) -> Result<(), E> {
        if self.take_hit_rate() < 0.5 {
            self.pause_left = PAUSE;
        }
        self.flush()
    }

    fn flush(&mut self) -> Result<(), E> {
        self.table.drain().try_for_each(|pair| {
            let hash = stable_hash(&pair.0);
            let route = Route::in_bucket((self.partition)(&pair.0, hash)?, hash);
            self.runs.push(&mut self.combiners, &pair, route, Form::Combiners)?;
            Ok(())
        })
    }

    /// Ends the output, which never changes afterwards.
    pub fn finish(mut self) -> Result<MapOutput, E> {
        self.flush()?;
        Ok(self.runs.finish(self.fingerprint)?)
    }
}
