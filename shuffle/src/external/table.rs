//! A hash table of combiners that knows how much memory it takes.
//!
//! Measuring a combiner after every merge would be quadratic. Instead each merge is charged a guess, in proportion to
//! what went in. When the guesses have used up the reservation the table is measured, the proportion is corrected,
//! and more is reserved. Reservations grow geometrically, so this costs a constant per record.

use std::{hash::Hash, mem::needs_drop};

use hashbrown::{HashTable, hash_table::OccupiedEntry};
use serde::Serialize;

use crate::{
    aggregator::Slot,
    codec::{heap_size, memory_size},
    hash::{stable_hash, table_hash},
    memory::Reservation,
    prefetch::{is_large, prefetch_entry},
    workspace::Workspace,
};

/// A table of this size is cheap to have too large.
const SMALL_BYTES: usize = 64 << 10;

pub(super) struct Table<K, C> {
    entries: HashTable<(K, C)>,
    memory: Reservation,
    /// What the entries owned when they were last measured.
    measured: usize,
    /// The bytes that have gone in since.
    taken_in: usize,
    /// How many may go in before the next measurement.
    allowance: usize,
    /// How many bytes the entries grow by for each that goes in.
    expansion: usize,
}

pub(super) struct TableSlot<'a, K, C>(OccupiedEntry<'a, (K, C)>);

impl<K, C> Slot<C> for TableSlot<'_, K, C> {
    #[inline]
    fn modify(self, change: impl FnOnce(&mut C)) {
        change(&mut self.0.into_mut().1);
    }

    #[inline]
    fn replace(self, change: impl FnOnce(C) -> C)
    where
        C: Clone,
    {
        if needs_drop::<C>() {
            // The entry leaves the table while `change` owns it, so a panic there drops it exactly once.
            let ((key, combiner), vacancy) = self.0.remove();
            vacancy.insert((key, change(combiner)));
        } else {
            self.modify(|combiner| *combiner = change(combiner.clone()));
        }
    }
}

fn rehash<K: Hash, C>(entry: &(K, C)) -> u64 {
    table_hash(stable_hash(&entry.0))
}

impl<K: Hash + Eq + Serialize, C: Serialize> Table<K, C> {
    pub(super) fn new(space: &Workspace) -> Self {
        let (entries, memory) = (HashTable::new(), space.work_memory());
        Self { entries, memory, measured: 0, taken_in: 0, allowance: 0, expansion: 2 }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it is too large to stay in the CPU's cache.
    pub(super) fn is_large(&self) -> bool {
        is_large(&self.entries)
    }

    /// Starts loading the entry that a key with this hash most likely has.
    #[inline]
    pub(super) fn prefetch(&self, hash: u64) {
        prefetch_entry(&self.entries, table_hash(hash));
    }

    /// Merges `input` into the key's combiner, or gives it back if the key has none.
    #[inline]
    pub(super) fn merge<X: Serialize>(
        &mut self,
        hash: u64,
        key: &K,
        input: X,
        merge: impl FnOnce(TableSlot<K, C>, X),
    ) -> Option<X> {
        let Ok(entry) = self.entries.find_entry(table_hash(hash), |entry| entry.0 == *key) else { return Some(input) };
        if needs_drop::<C>() {
            self.taken_in += memory_size(&input).max(1);
        }
        merge(TableSlot(entry), input);
        None
    }

    /// Whether another key may be inserted. An empty table always takes one.
    #[inline]
    pub(super) fn has_room(&mut self) -> bool {
        self.entries.len() < self.entries.capacity() || self.grow()
    }

    /// Saves a new table its first steps of growth, where it may get as many as `keys`.
    pub(super) fn expect(&mut self, keys: u64) {
        let keys = (keys as usize).min(SMALL_BYTES / size_of::<(K, C)>().max(1));
        if self.entries.capacity() == 0 && self.memory.try_hold(4 * keys * size_of::<(K, C)>()) {
            self.entries.reserve(keys, rehash);
            self.allowance = self.spare() / self.expansion;
        }
    }

    #[cold]
    fn grow(&mut self) -> bool {
        let (bytes, owned) = (self.entries.allocation_size(), self.measured + self.taken_in * self.expansion);
        // Each step moves every entry, so a small table takes long ones. Meanwhile the old and the new are both there.
        let factor = if bytes < SMALL_BYTES && self.memory.try_hold(9 * bytes + owned) { 8 } else { 2 };
        let is_granted = self.memory.try_hold((factor + 1) * bytes + owned) || self.entries.is_empty();
        if is_granted {
            self.entries.reserve((self.entries.len() * (factor - 1)).max(1), rehash);
            self.allowance = self.spare() / self.expansion;
        }
        is_granted
    }

    #[inline]
    pub(super) fn insert(&mut self, hash: u64, key: K, combiner: C) {
        self.taken_in += heap_size(&key) + heap_size(&combiner);
        self.entries.insert_unique(table_hash(hash), (key, combiner), rehash);
    }

    /// Whether what the entries own has outgrown what the budget will give.
    #[inline]
    pub(super) fn is_overfull(&mut self) -> bool {
        needs_drop::<(K, C)>() && self.taken_in > self.allowance && !self.measure_and_reserve()
    }

    #[cold]
    fn measure_and_reserve(&mut self) -> bool {
        // Vectors that grow by doubling are a third empty on average, which serializing them does not show.
        let measured = self.entries.iter().map(heap_size).sum::<usize>() / 2 * 3;
        self.expansion = measured.saturating_sub(self.measured).div_ceil(self.taken_in.max(1)).max(2);
        (self.measured, self.taken_in) = (measured, 0);
        let size = self.size();
        let is_granted = self.memory.try_hold(2 * size) || self.memory.try_hold(size + size / 4);
        self.allowance = self.spare() / self.expansion;
        is_granted
    }

    /// Its size when it was last measured.
    pub(super) fn size(&self) -> usize {
        self.entries.allocation_size() + self.measured
    }

    fn spare(&self) -> usize {
        self.memory.bytes().saturating_sub(self.size())
    }

    /// Goes on growing whatever the budget says, for a lone key that has nowhere else to go.
    pub(super) fn overdraw(&mut self) {
        self.entries.shrink_to_fit(rehash);
        self.memory.set(self.size() + self.size() / 4);
        self.allowance = self.spare() / self.expansion;
    }

    /// Removes every other entry, but never the largest, which would only have to be read back whole.
    pub(super) fn evict_half<E>(&mut self, evict: impl FnMut((K, C)) -> Result<(), E>) -> Result<(), E> {
        let largest = self.entries.iter().enumerate().max_by_key(|(_, entry)| heap_size(*entry));
        let parity_to_keep = largest.map_or(0, |(place, _)| place % 2);
        let mut places = 0..;
        self.entries
            .extract_if(|_| places.next().is_some_and(|place| place % 2 != parity_to_keep))
            .try_for_each(evict)?;
        self.measure_and_reserve();
        Ok(())
    }

    /// Empties the table, which keeps its capacity and its reservation.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = (K, C)> {
        (self.measured, self.taken_in) = (0, 0);
        self.allowance = self.spare() / self.expansion;
        self.entries.drain()
    }
}
