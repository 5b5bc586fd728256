//! Placing keys by range, with bounds chosen from a sample.

use std::{any::Any, cmp::Ordering, hint::select_unpredictable};

use firesteel_shuffle::{Layout, Route, codec::memory_size, stable_hash};
use serde::{Deserialize, Serialize};

use super::rule::Rule;
use crate::{
    data::{Data, Portable},
    error::Result,
    handles::Deferred,
};

/// How large a slice of a sort should be in memory, to be sorted within the CPU's cache.
const SLICE_BYTES: u64 = 512 << 10;

/// Keys drawn evenly from one partition.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sample<K> {
    partition: usize,
    /// Each with its lot, which decides how long it stays.
    keys: Vec<(K, u64)>,
    /// One key in `2^halvings` is kept.
    halvings: u32,
    pub(crate) records: u64,
    key_bytes: usize,
    /// The mean size of the records whose keys were drawn.
    record_bytes: f64,
    draws: u64,
}

impl<K: Data> Sample<K> {
    /// Each partition draws other positions, or partitions that are alike would all give the same keys.
    pub(crate) fn new(partition: usize) -> Self {
        Self { partition, keys: Vec::new(), halvings: 0, records: 0, key_bytes: 0, record_bytes: 0.0, draws: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    /// Considers the next record. The sample stays within `most_keys` and `most_bytes` by halving its rate.
    #[inline]
    pub(crate) fn offer<V: Data>(&mut self, pair: &(K, V), most_keys: usize, most_bytes: usize) {
        self.records += 1;
        let lot = stable_hash(&(self.partition, self.records));
        if lot.leading_zeros() < self.halvings {
            return;
        }
        self.draws += 1;
        self.record_bytes += (memory_size(pair) as f64 - self.record_bytes) / self.draws as f64;
        let size = memory_size(&pair.0);
        if size > most_bytes {
            return;
        }
        self.key_bytes += size;
        self.keys.push((pair.0.clone(), lot));
        while self.keys.len() > most_keys || self.key_bytes > most_bytes {
            self.halvings += 1;
            self.keys.retain(|(_, lot)| lot.leading_zeros() >= self.halvings);
            self.key_bytes = self.keys.iter().map(|(key, _)| memory_size(key)).sum();
        }
    }
}

/// Where each slice of each partition ends.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Bounds<K> {
    keys: Vec<K>,
    slice_bits: u32,
}

impl<K: Data> Bounds<K> {
    /// Bounds that divide the sampled records evenly.
    pub(crate) fn choose(samples: Vec<Sample<K>>, partitions: usize, compare: impl Fn(&K, &K) -> Ordering) -> Self {
        let bytes: u64 = samples.iter().map(|sample| (sample.records as f64 * sample.record_bytes) as u64).sum();
        let weighted = |Sample { keys, records, .. }: Sample<K>| {
            let weight = records as f64 / keys.len() as f64;
            keys.into_iter().map(move |(key, _)| (key, weight))
        };
        let mut candidates: Vec<_> = samples.into_iter().flat_map(weighted).collect();
        candidates.sort_unstable_by(|a, b| compare(&a.0, &b.0));

        let wanted = bytes.div_ceil(partitions.max(1) as u64 * SLICE_BYTES).next_power_of_two().ilog2();
        let affordable = (candidates.len() / partitions.max(1) / 4).max(1).ilog2();
        let most = Layout { maps: 1, reducers: partitions, is_sliced: true }.most_slice_bits();
        let slice_bits = wanted.min(affordable).min(most);

        let slices = partitions << slice_bits;
        let step = candidates.iter().map(|(_, weight)| weight).sum::<f64>() / slices as f64;
        let (mut keys, mut passed) = (Vec::new(), 0.0);
        for (key, weight) in candidates {
            passed += weight;
            if keys.len() + 1 < slices && passed >= step * (keys.len() + 1) as f64 {
                keys.push(key);
            }
        }
        Self { keys, slice_bits }
    }
}

/// Partitions that are ranges of keys, in the order of `compare`.
#[derive(Clone)]
pub(crate) struct Ranges<K: Data, F> {
    pub(crate) bounds: Deferred<Bounds<K>>,
    pub(crate) compare: F,
}

impl<K: Data, F: Fn(&K, &K) -> Ordering> Ranges<K, F> {
    #[inline]
    pub(crate) fn route(&self, key: &K) -> Route {
        self.routes([key])[0]
    }

    pub(crate) fn route_all<V>(&self, pairs: &[(K, V)], routes: &mut [Route]) {
        let ((pairs, last_pairs), (routes, last_routes)) = (pairs.as_chunks::<8>(), routes.as_chunks_mut());
        for (pairs, routes) in pairs.iter().zip(routes) {
            *routes = self.routes(pairs.each_ref().map(|(key, _)| key));
        }
        last_pairs.iter().zip(last_routes).for_each(|((key, _), route)| *route = self.route(key));
    }

    #[inline]
    fn routes<const N: usize>(&self, keys: [&K; N]) -> [Route; N] {
        let Bounds { keys: bounds, slice_bits } = &*self.bounds;
        // The shift leaves the slice within its partition at the top, and drops the partition.
        let route =
            |slice: usize| Route { reducer: slice >> slice_bits, position: (slice << (u16::BITS - slice_bits)) as u16 };
        self.search(keys, bounds.len(), |nth| &bounds[nth]).map(route)
    }

    /// How many of `count` bounds are below each key. A binary search is a chain of loads that each wait for the last,
    /// so several go in step.
    #[inline]
    fn search<'a, const N: usize>(&self, keys: [&K; N], count: usize, bound: impl Fn(usize) -> &'a K) -> [usize; N] {
        let (mut places, mut choices) = ([0; N], count + 1);
        while choices > 1 {
            let half = choices / 2;
            for (place, key) in places.iter_mut().zip(keys) {
                let is_later = (self.compare)(bound(*place + half - 1), key).is_lt();
                *place = select_unpredictable(is_later, *place + half, *place);
            }
            choices -= half;
        }
        places
    }
}

impl<K: Data, F: Fn(&K, &K) -> Ordering + Portable> Rule<K> for Ranges<K, F> {
    fn partition(&self, key: &K) -> usize {
        // Only the last slice of each partition matters here.
        let Bounds { keys, slice_bits } = &*self.bounds;
        self.search([key], keys.len() >> slice_bits, |nth| &keys[((nth + 1) << slice_bits) - 1])[0]
    }

    /// Two samples may give different bounds, so a range partitioner equals only itself.
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref::<Self>().is_some_and(|other| self.bounds.is(&other.bounds))
    }

    fn name(&self) -> &'static str {
        "RangePartitioner"
    }

    fn prepare(&self) -> Result<()> {
        self.bounds.prepare()
    }
}
