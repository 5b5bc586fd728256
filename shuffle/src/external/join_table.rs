//! The built side of a join.

use std::hash::Hash;

use hashbrown::HashTable;
use serde::Serialize;

use crate::{
    codec::heap_size,
    hash::{stable_hash, table_hash},
    memory::Reservation,
    prefetch::{is_large, prefetch_entry},
    workspace::Workspace,
};

const END: u32 = u32::MAX;

/// A key with its first value. Any others are chained through one shared vector, so no key allocates.
struct Head<K, B> {
    key: K,
    first: B,
    next: u32,
    is_matched: bool,
}

pub(super) struct JoinTable<K, B> {
    heads: HashTable<Head<K, B>>,
    chains: Vec<(B, u32)>,
    size: usize,
    memory: Reservation,
    /// Set where a join asks only whether a key is there.
    keeps_only_keys: bool,
}

/// The values of one key.
pub(super) struct Values<'a, B> {
    current: Option<(&'a B, u32)>,
    chains: &'a [(B, u32)],
}

impl<'a, B> Iterator for Values<'a, B> {
    type Item = &'a B;

    #[inline]
    fn next(&mut self) -> Option<&'a B> {
        let (value, next) = self.current?;
        self.current = self.chains.get(next as usize).map(|(value, next)| (value, *next));
        Some(value)
    }
}

fn hash_of(key: &impl Hash) -> u64 {
    table_hash(stable_hash(key))
}

impl<K: Hash + Eq + Serialize, B: Serialize> JoinTable<K, B> {
    pub(super) fn new(space: &Workspace, keeps_only_keys: bool) -> Self {
        Self { heads: HashTable::new(), chains: Vec::new(), size: 0, memory: space.work_memory(), keeps_only_keys }
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Adds a pair, or gives it back for lack of memory. An empty table always takes one.
    #[inline]
    pub(super) fn insert(&mut self, pair: (K, B)) -> Option<(K, B)> {
        let hash = hash_of(&pair.0);
        if self.keeps_only_keys && self.heads.find(hash, |head| head.key == pair.0).is_some() {
            return None;
        }
        // A table that has just doubled is less than half full, and the old one is still there.
        let size = self.size + 3 * size_of::<Head<K, B>>() + heap_size(&pair);
        let has_room = self.memory.try_hold_ahead(size) && self.chains.len() < END as usize;
        if !has_room && !self.heads.is_empty() {
            return Some(pair);
        }
        self.size = size;
        let ((key, value), chains) = (pair, &mut self.chains);
        match self.heads.find_mut(hash, |head| head.key == key) {
            Some(head) => chains.push((value, std::mem::replace(&mut head.next, chains.len() as u32))),
            None => {
                let head = Head { key, first: value, next: END, is_matched: false };
                self.heads.insert_unique(hash, head, |head| hash_of(&head.key));
            }
        }
        None
    }

    /// Starts loading the entries that these keys most likely have, unless the table fits in the CPU's cache.
    pub(super) fn prefetch<X>(&self, pairs: &[(K, X)]) {
        if is_large(&self.heads) {
            pairs.iter().for_each(|(key, _)| prefetch_entry(&self.heads, hash_of(key)));
        }
    }

    /// A key's values, which from now on count as matched.
    #[inline]
    pub(super) fn find(&mut self, key: &K) -> Option<Values<'_, B>> {
        let head = self.heads.find_mut(hash_of(key), |head| head.key == *key)?;
        head.is_matched = true;
        Some(Values { current: Some((&head.first, head.next)), chains: &self.chains })
    }

    /// Every pair that no [`find`](Self::find) has matched.
    pub(super) fn unmatched(&self) -> impl Iterator<Item = (&K, &B)> {
        self.heads.iter().filter(|head| !head.is_matched).flat_map(|head| {
            Values { current: Some((&head.first, head.next)), chains: &self.chains }.map(|value| (&head.key, value))
        })
    }

    /// Empties the table, which keeps its capacity and its reservation.
    pub(super) fn clear(&mut self) {
        self.heads.clear();
        self.chains.clear();
        self.size = 0;
    }
}
