//! The map side of a shuffle that combines, for as long as that pays.
//!
//! A table that rarely finds its key only adds cache misses to the cost of writing every record anyway. So each time
//! the table doubles, its hit rate is compared with what a modest number of distinct keys would give. If it is lower,
//! records pass straight through, until a sample of their keys shows that they repeat after all. Small map tasks end
//! before the first look, so each hands what it has seen to the next.

use std::hash::Hash;

use super::{
    repeats::{FEW_KEYS, Repeats},
    table::Table,
};
use crate::{
    aggregator::Aggregator,
    batch::Batch,
    bucket::{Layout, MapOutput, Route, RunWriter},
    codec::{Encoder, Record, digest_onto, trimmed},
    error::{Error, Result},
    hash::stable_hash,
    storage::Form,
    workspace::Workspace,
};

/// The table's size at the first look at its hit rate.
const FIRST_REVIEW: usize = 1 << 13;

/// How many keys a whole map task must have had for its hit rate to say anything about the next.
const LEAST_EVIDENCE: usize = 1 << 10;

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
    lookups: usize,
    misses: usize,
    /// The table's least size at a review.
    first_review: usize,
    /// While records pass through, what is known of their keys.
    pause: Option<Repeats>,
}

impl<'a, K, V, A, P, E> CombiningWriter<'a, K, V, A, P>
where
    K: Record + Hash + Eq + Clone,
    V: Record + Clone,
    A: Aggregator<V, Combiner: Record>,
    P: Fn(&K, u64) -> Result<usize, E>,
    E: From<Error>,
{
    /// A writer for one map task. `partition` gets a key and its [`stable_hash`], and names its reducer.
    pub fn new(space: &Workspace, layout: Layout, aggregator: &'a A, partition: P) -> Self {
        let (table, runs) = (Table::new(space), RunWriter::new(space, layout));
        let (values, combiners, fingerprint, lookups, misses, pause) = Default::default();
        let first_review = FIRST_REVIEW;
        Self {
            aggregator,
            partition,
            table,
            runs,
            values,
            combiners,
            fingerprint,
            lookups,
            misses,
            first_review,
            pause,
        }
    }

    /// Passes records through until their keys are seen to repeat. A map task starts so if an earlier one
    /// [advised](Self::advises_pause) it.
    pub fn pause(&mut self) {
        self.pause = Some(Repeats::default());
    }

    /// Whether the shuffle's next map task should start paused.
    pub fn advises_pause(&self) -> bool {
        match &self.pause {
            Some(repeats) => repeats.are_rare_in(LEAST_EVIDENCE),
            None => self.misses >= LEAST_EVIDENCE && self.misses > self.lookups - self.lookups / 64,
        }
    }

    /// Whether it would [pass the next pairs through](Self::pass_through), and so need not own them.
    pub fn is_paused(&self) -> bool {
        self.pause.is_some()
    }

    /// Takes all of a batch of pairs. The more come at once, the more their cache misses overlap.
    pub fn write_all(&mut self, batch: &mut Vec<(K, V)>) -> Result<(), E> {
        if self.is_paused() {
            return self.pass_through(batch).map(|()| batch.clear());
        }
        self.lookups += batch.len();
        if !self.table.is_large() {
            return self.combine(batch.drain(..).map(|pair| (stable_hash(&pair.0), pair)));
        }
        let hashes: Vec<_> = batch.iter().map(|(key, _)| stable_hash(key)).collect();
        hashes.iter().for_each(|&hash| self.table.prefetch(hash));
        self.combine(hashes.into_iter().zip(batch.drain(..)))
    }

    #[inline(never)]
    fn combine(&mut self, hashed: impl Iterator<Item = (u64, (K, V))>) -> Result<(), E> {
        let (aggregator, mut fingerprint) = (self.aggregator, self.fingerprint);
        for (hash, (key, value)) in hashed {
            fingerprint = fingerprint.wrapping_add(digest_onto(hash, &value));
            match self.table.merge(hash, &key, value, |slot, value| aggregator.merge_value(slot, value)) {
                Some(value) => self.admit(hash, key, value)?,
                None if self.table.is_overfull() => self.flush_and_review()?,
                None => {}
            }
        }
        self.fingerprint = fingerprint;
        Ok(())
    }

    /// Writes pairs without combining them.
    #[inline(never)]
    pub fn pass_through(&mut self, batch: &[(K, V)]) -> Result<(), E> {
        let repeats = self.pause.get_or_insert_default();
        let (mut routes, mut fingerprint) = (vec![Route::default(); batch.len()], self.fingerprint);
        for ((key, value), route) in batch.iter().zip(&mut routes) {
            let hash = stable_hash(key);
            repeats.note(hash);
            fingerprint = fingerprint.wrapping_add(digest_onto(hash, value));
            *route = Route::in_bucket((self.partition)(key, hash)?, hash);
        }
        repeats.count(batch.len());
        if repeats.are_common() {
            // Keys that come round in turn give no hit until the table has them all.
            (self.pause, self.first_review, self.lookups, self.misses) = (None, FEW_KEYS, 0, 0);
        }
        self.fingerprint = fingerprint;
        Ok(self.runs.push_all(&mut self.values, batch, &routes, Form::Values)?)
    }

    #[inline(never)]
    fn admit(&mut self, hash: u64, key: K, value: V) -> Result<(), E> {
        if !self.table.has_room() {
            self.flush_and_review()?;
        }
        self.table.insert(hash, trimmed(key), self.aggregator.create_combiner(trimmed(value)));
        self.misses += 1;
        let keys = self.table.len();
        if self.table.is_overfull() {
            self.flush_and_review()?;
        } else if keys >= self.first_review && keys.is_power_of_two() {
            // Drawn evenly from `FEW_KEYS`, a key would be among those seen about `keys / FEW_KEYS` of the time.
            if self.take_hit_rate() < (keys as f64 / FEW_KEYS as f64).min(0.5) {
                self.pause();
                self.flush()?;
            }
        }
        Ok(())
    }

    fn take_hit_rate(&mut self) -> f64 {
        let (lookups, misses) = (std::mem::take(&mut self.lookups), std::mem::take(&mut self.misses));
        1.0 - misses as f64 / lookups.max(1) as f64
    }

    /// For a table that is out of memory, and so has done as well as it ever will.
    #[cold]
    fn flush_and_review(&mut self) -> Result<(), E> {
        if self.take_hit_rate() < 0.5 {
            self.pause();
        }
        self.flush()
    }

    fn flush(&mut self) -> Result<(), E> {
        let (mut batch, mut routes) = (Batch::default(), Vec::new());
        let write: &mut dyn FnMut(&mut Vec<_>) -> Result<(), E> = &mut |pairs| {
            routes.resize(pairs.len(), Route::default());
            for ((key, _), route) in pairs.iter().zip(&mut routes) {
                let hash = stable_hash(key);
                *route = Route::in_bucket((self.partition)(key, hash)?, hash);
            }
            Ok(self.runs.push_all(&mut self.combiners, pairs, &routes, Form::Combiners)?)
        };
        self.table.drain().try_for_each(|pair| batch.push(pair, write))?;
        batch.hand_to(write)
    }

    /// Ends the output, which never changes afterwards.
    pub fn finish(mut self) -> Result<MapOutput, E> {
        self.flush()?;
        Ok(self.runs.finish(self.fingerprint)?)
    }
}
