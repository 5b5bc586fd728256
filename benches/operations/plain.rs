//! What the baselines are built from: loops over slices on rayon's threads, and hash tables that fit in the cache.

use std::hash::{BuildHasher, Hash};

use foldhash::{HashMap, quality::FixedState};
use rayon::prelude::*;

use crate::{answer::Answer, shapes::View};

/// How many records go in a shard.
const SHARD_LEN: usize = 1 << 15;

/// Runs `job` for each index in parallel.
pub fn in_parallel<R: Send>(jobs: usize, job: &(dyn Fn(usize) -> R + Sync)) -> Vec<R> {
    (0..jobs).into_par_iter().map(job).collect()
}

/// The sum of the answers for each index.
pub fn answer_each(jobs: usize, job: impl Fn(usize) -> Answer + Sync) -> Answer {
    in_parallel(jobs, &job).into_iter().sum()
}

/// Runs `job` on an equal part of the records for each thread, with the position at which the part starts.
pub fn map_parts<'a, T: Sync, R: Send>(records: &'a [T], job: impl Fn(usize, &'a [T]) -> R + Sync) -> Vec<R> {
    let threads = rayon::current_num_threads();
    let start = |part: usize| part * records.len() / threads;
    in_parallel(threads, &|part| job(start(part), &records[start(part)..start(part + 1)]))
}

/// The sum of the answers for an equal part of the records for each thread.
pub fn scan<'a, T: Sync>(records: &'a [T], job: impl Fn(&'a [T]) -> Answer + Sync) -> Answer {
    scan_from(records, |_, part| job(part))
}

/// [`scan`] with the position at which the part starts.
pub fn scan_from<'a, T: Sync>(records: &'a [T], job: impl Fn(usize, &'a [T]) -> Answer + Sync) -> Answer {
    map_parts(records, job).into_iter().sum()
}

/// How many shards suit this many records.
pub fn shards_for(records: usize) -> usize {
    records.div_ceil(SHARD_LEN).next_power_of_two().clamp(rayon::current_num_threads().next_power_of_two(), 1024)
}

/// Pairs, divided by the hash of their keys. Each thread has written a vector for each shard.
pub struct Shards<K, V>(Vec<Vec<Vec<(K, V)>>>);

impl<K: View, V: View> Shards<K, V> {
    /// Of the pair that `pair` makes of each record.
    pub fn of<'a, T: Sync>(records: &'a [T], count: usize, pair: impl Fn(&'a T) -> (K, V) + Sync) -> Self {
        Self::of_parts(records, count, records.len(), |part| part.iter().map(&pair))
    }

    /// Of the pairs, about `expected` in all, that `pairs` makes of each thread's part. `count` is a power of two.
    pub fn of_parts<'a, T: Sync, I: Iterator<Item = (K, V)>>(
        records: &'a [T],
        count: usize,
        expected: usize,
        pairs: impl Fn(&'a [T]) -> I + Sync,
    ) -> Self {
        let room = expected / rayon::current_num_threads() / count * 9 / 8;
        Self(map_parts(records, |_, part| {
            let mut shards: Vec<_> = (0..count).map(|_| Vec::with_capacity(room)).collect();
            pairs(part)
                .for_each(|pair| shards[FixedState::default().hash_one(pair.0) as usize & (count - 1)].push(pair));
            shards
        }))
    }

    pub fn get(&self, shard: usize) -> impl Iterator<Item = (K, V)> {
        self.0.iter().flat_map(move |shards| &shards[shard]).copied()
    }

    pub fn len(&self, shard: usize) -> usize {
        self.0.iter().map(|shards| shards[shard].len()).sum()
    }

    /// A table of one shard's pairs.
    pub fn table(&self, shard: usize) -> HashMap<K, V> {
        let mut table = HashMap::default();
        table.reserve(self.len(shard));
        table.extend(self.get(shard));
        table
    }
}

/// Merges each key's values with `f`.
#[inline]
pub fn reduce<K: Hash + Eq, V: Copy>(pairs: impl Iterator<Item = (K, V)>, f: impl Fn(V, V) -> V) -> HashMap<K, V> {
    let mut totals = HashMap::default();
    pairs.for_each(|(key, value)| _ = totals.entry(key).and_modify(|total| *total = f(*total, value)).or_insert(value));
    totals
}

/// Gathers each key's values.
#[inline]
pub fn group<K: Hash + Eq, V>(pairs: impl Iterator<Item = (K, V)>) -> HashMap<K, Vec<V>> {
    let mut groups = HashMap::<K, Vec<V>>::default();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}
