//! Combining by key, for any number of keys.
//!
//! Once the table is refused memory it admits no new keys: it goes on combining those that it has, and the rest are
//! sliced by hash into a spill file. If its combiners still grow, half of them follow. Each slice is then aggregated
//! in the same way. Every round finishes at least one key, so even keys whose hashes all collide get through.

use std::hash::Hash;

use super::table::{Table, TableSlot};
use crate::{
    aggregator::Aggregator,
    bucket::{Overflow, Slice, hashed_position, slices},
    codec::{Encoder, Record},
    error::{Error, Result},
    hash::stable_hash,
    memory::{Overdraft, Purpose},
    storage::Form,
    workspace::Workspace,
};

/// Combines values by key within the memory budget. See the [crate's example](crate).
pub struct ExternalAggregator<'a, K, V, A: Aggregator<V>> {
    space: &'a Workspace,
    aggregator: &'a A,
    table: Table<K, A::Combiner>,
    overflow: Option<Overflow>,
    overdraft: Option<Overdraft<'a>>,
    /// How many overflows the records now coming in have been through.
    depth: u32,
    values: Encoder<(K, V)>,
    combiners: Encoder<(K, A::Combiner)>,
}

impl<'a, K, V, A> ExternalAggregator<'a, K, V, A>
where
    K: Record + Hash + Eq,
    V: Record,
    A: Aggregator<V, Combiner: Record>,
{
    /// An aggregator that holds nothing yet.
    pub fn new(space: &'a Workspace, aggregator: &'a A) -> Self {
        let (values, combiners) = Default::default();
        Self {
            space,
            aggregator,
            table: Table::new(space),
            overflow: None,
            overdraft: None,
            depth: 0,
            values,
            combiners,
        }
    }

    /// Adds one value.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> Result<()> {
        let aggregator = self.aggregator;
        let create = |value| aggregator.create_combiner(value);
        match self.absorb(key, value, create, |slot, value| aggregator.merge_value(slot, value))? {
            Some(pair) => self.spill_value(pair),
            None => Ok(()),
        }
    }

    #[inline]
    fn insert_combiner(&mut self, key: K, combiner: A::Combiner) -> Result<()> {
        let aggregator = self.aggregator;
        match self.absorb(key, combiner, |first| first, |slot, other| aggregator.merge_combiners(slot, other))? {
            Some(pair) => self.spill_combiner(pair),
            None => Ok(()),
        }
    }

    /// Adds a slice of a shuffle whose map side may have combined with the same aggregator.
    pub fn insert_slice(&mut self, slice: &Slice) -> Result<()> {
        self.table.expect(slice.records());
        slice.blocks().try_for_each(|block| {
            let block = block?;
            match block.header.form {
                Form::Values => slice.read(block, hashed_position, |(key, value)| self.insert(key, value)),
                Form::Combiners => slice.read(block, hashed_position, |(key, other)| self.insert_combiner(key, other)),
            }
        })
    }

    /// Takes `input` into the table, or gives it back if its key is not admitted.
    #[inline]
    fn absorb<X: Record>(
        &mut self,
        key: K,
        input: X,
        create: impl FnOnce(X) -> A::Combiner,
        merge: impl FnOnce(TableSlot<K, A::Combiner>, X),
    ) -> Result<Option<(K, X)>> {
        let hash = stable_hash(&key);
        if let Some(input) = self.table.merge(hash, &key, input, merge) {
            if self.overflow.is_some() || !self.table.has_room() {
                return Ok(Some((key, input)));
            }
            self.table.insert(hash, key, create(input));
        }
        if self.table.is_overfull() {
            self.shed()?;
        }
        Ok(None)
    }

    #[inline(never)]
    fn spill_value(&mut self, pair: (K, V)) -> Result<()> {
        opened(&mut self.overflow, self.space, self.depth).push(&mut self.values, &pair, Form::Values)
    }

    #[inline(never)]
    fn spill_combiner(&mut self, pair: (K, A::Combiner)) -> Result<()> {
        opened(&mut self.overflow, self.space, self.depth).push(&mut self.combiners, &pair, Form::Combiners)
    }

    #[cold]
    fn shed(&mut self) -> Result<()> {
        if self.table.len() > 1 {
            let overflow = opened(&mut self.overflow, self.space, self.depth);
            return self.table.evict_half(|pair| overflow.push(&mut self.combiners, &pair, Form::Combiners));
        }
        let limit = self.space.budget().value_limit();
        if self.table.size() / 3 * 2 > limit {
            return Err(Error::ValueTooLarge { limit });
        }
        self.table.overdraw();
        while self.overdraft.is_none() && self.space.budget().needs_overdraft(self.table.size()) {
            self.space.check_cancelled()?;
            self.overdraft = self.space.budget().wait_for_overdraft();
        }
        Ok(())
    }

    /// Hands over each key with its combiner, in no particular order, and leaves the aggregator ready for more.
    pub fn drain<E: From<Error>>(&mut self, mut emit: impl FnMut((K, A::Combiner)) -> Result<(), E>) -> Result<(), E> {
        let mut waiting = Vec::new();
        loop {
            // The overflow gives up its buffer before whatever reads these records asks for memory.
            if let Some(overflow) = self.overflow.take() {
                waiting.extend(slices(self.space, [overflow.finish()?]).map(|[slice]| (slice, self.depth + 1)));
            }
            let is_overdrawn = self.table.size() > self.space.budget().ceiling(Purpose::Work);
            self.table.drain().try_for_each(&mut emit)?;
            if is_overdrawn || self.overdraft.is_some() {
                (self.table, self.overdraft) = (Table::new(self.space), None);
            }
            let Some((slice, depth)) = waiting.pop() else { break };
            self.depth = depth;
            self.insert_slice(&slice)?;
        }
        self.depth = 0;
        Ok(())
    }
}

/// The overflow for records that have been through `depth` of them already.
fn opened<'a>(overflow: &'a mut Option<Overflow>, space: &Workspace, depth: u32) -> &'a mut Overflow {
    overflow.get_or_insert_with(|| Overflow::spill(space, depth + 1))
}
