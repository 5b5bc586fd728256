//! Hash joins that build one side and stream the other.
//!
//! Shuffled sides are joined a slice at a time, building whichever is smaller there. A side that arrives as a stream
//! is joined as it comes if the built side is small, and otherwise both are sliced first. A slice that does not fit
//! is sliced again. When that does not help, because one key fills it, it is built a part at a time and the other side
//! is read once for each part.

use std::hash::Hash;

use super::join_table::JoinTable;
use crate::{
    bucket::{Overflow, Slice, hashed_position, slices},
    codec::{Encoder, Record, trimmed},
    error::{Error, Result},
    storage::{Block, Form},
    workspace::Workspace,
};

/// A larger table misses the CPU's cache so often that slicing both sides first is faster.
const MOST_UNSLICED_BYTES: usize = 48 << 20;

/// Which rows a join gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct JoinKind {
    /// A row for each left and right value with equal keys.
    pub matched: bool,
    /// A row for each left value whose key the right lacks.
    pub left_only: bool,
    /// A row for each right value whose key the left lacks.
    pub right_only: bool,
}

impl JoinKind {
    /// Matched rows alone.
    pub const INNER: Self = Self { matched: true, left_only: false, right_only: false };
    /// Matched rows, and the rest of the left.
    pub const LEFT_OUTER: Self = Self { left_only: true, ..Self::INNER };
    /// Matched rows, and the rest of the right.
    pub const RIGHT_OUTER: Self = Self { right_only: true, ..Self::INNER };
    /// Matched rows, and the rest of both sides.
    pub const FULL_OUTER: Self = Self { right_only: true, ..Self::LEFT_OUTER };
    /// Only the left rows that have no match.
    pub const LEFT_ANTI: Self = Self { matched: false, ..Self::LEFT_OUTER };

    fn ignores_left_values(self) -> bool {
        !self.matched && !self.left_only
    }

    fn swapped(self) -> Self {
        Self { matched: self.matched, left_only: self.right_only, right_only: self.left_only }
    }
}

type Visit<'a, T, E> = &'a mut dyn FnMut(&mut Vec<T>) -> Result<(), E>;
type Produce<'a, T, E> = Box<dyn FnOnce(Visit<T, E>) -> Result<(), E> + 'a>;

/// One input of a [`join`].
pub enum JoinSide<'a, T, E> {
    /// A bucket of pairs that were routed by [`Route::in_bucket`](crate::Route::in_bucket).
    Bucket(Vec<Block>),
    /// A function that hands its pairs, a few kilobytes at a time, to a visitor that takes them all.
    Stream(Produce<'a, T, E>),
}

impl<K: Record + Hash, X: Record, E: From<Error>> JoinSide<'_, (K, X), E> {
    fn known_bytes(&self) -> Option<u64> {
        match self {
            Self::Bucket(blocks) => Some(blocks.iter().map(|block| block.header.len).sum()),
            Self::Stream(_) => None,
        }
    }

    /// Visits its pairs in order.
    pub fn for_each(self, space: &Workspace, mut visit: impl FnMut((K, X)) -> Result<(), E>) -> Result<(), E> {
        self.for_each_batch(space, &mut |batch| batch.drain(..).try_for_each(&mut visit))
    }

    fn for_each_batch(self, space: &Workspace, visit: Visit<(K, X), E>) -> Result<(), E> {
        match self {
            Self::Bucket(blocks) => Slice::whole(space, blocks).for_each_batch(hashed_position, visit),
            Self::Stream(produce) => produce(visit),
        }
    }

    /// Its pairs as a bucket whose slices line up with a shuffle's.
    pub fn into_bucket(self, space: &Workspace) -> Result<Vec<Block>, E> {
        match self {
            Self::Bucket(blocks) => Ok(blocks),
            Self::Stream(produce) => write_out(Overflow::like_a_shuffle(space), produce),
        }
    }
}

fn write_out<K: Record + Hash, X: Record, E: From<Error>>(
    mut overflow: Overflow,
    produce: impl FnOnce(Visit<(K, X), E>) -> Result<(), E>,
) -> Result<Vec<Block>, E> {
    let mut encoder = Encoder::default();
    produce(&mut |batch| batch.drain(..).try_for_each(|pair| Ok(overflow.push(&mut encoder, &pair, Form::Values)?)))?;
    Ok(overflow.finish()?)
}

/// Joins two sets of pairs by key within the memory budget, and emits the rows in no particular order.
pub fn join<K, V, W, E>(
    space: &Workspace,
    kind: JoinKind,
    left: JoinSide<(K, V), E>,
    right: JoinSide<(K, W), E>,
    mut emit: impl FnMut(K, Option<V>, Option<W>) -> Result<(), E>,
) -> Result<(), E>
where
    K: Record + Hash + Eq + Clone,
    V: Record + Clone,
    W: Record + Clone,
    E: From<Error>,
{
    let mut building_left = Builder::<K, V>::new(space, kind);
    let mut building_right = Builder::<K, W>::new(space, kind.swapped());
    let is_small = |bytes: u64| bytes <= MOST_UNSLICED_BYTES as u64 / 8;
    // A stream's size is unknown. So a bucket is built only if it is small, and of two streams the right is built.
    let unjoined = match (left.known_bytes(), right.known_bytes()) {
        (Some(_), Some(_)) => Some([left.into_bucket(space)?, right.into_bucket(space)?]),
        (left_bytes, right_bytes) if left_bytes.is_some_and(is_small) || !right_bytes.is_none_or(is_small) => {
            building_left.join_streaming(left, right, &mut emit)?
        }
        _ => building_right.join_streaming(right, left, |k, w, v| emit(k, v, w))?.map(|[right, left]| [left, right]),
    };
    let Some(buckets) = unjoined else { return Ok(()) };

    // Each waiting pair of slices comes with its depth and the size of the slice that it was cut from.
    let mut waiting: Vec<_> = slices(space, buckets).map(|sides| (sides, 0, u64::MAX)).collect();
    while let Some(([left, right], depth, parent_bytes)) = waiting.pop() {
        let (left_bytes, right_bytes) = (left.bytes(), right.bytes());
        // A side whose values do not matter is a set of keys, which no hot key can fill.
        let builds_left = left_bytes < right_bytes && !kind.swapped().ignores_left_values();
        let built_bytes = if builds_left { left_bytes } else { right_bytes };
        let must_finish = built_bytes >= parent_bytes - parent_bytes / 4;
        let is_done = if builds_left {
            building_left.join_slices(&left, &right, must_finish, &mut emit)?
        } else {
            building_right.join_slices(&right, &left, must_finish, |k, w, v| emit(k, v, w))?
        };
        if !is_done {
            let left = write_out(Overflow::spill(space, depth + 1), |visit| {
                left.for_each_batch::<(K, V), E>(hashed_position, visit)
            })?;
            let right = write_out(Overflow::spill(space, depth + 1), |visit| {
                right.for_each_batch::<(K, W), E>(hashed_position, visit)
            })?;
            waiting.extend(slices(space, [left, right]).map(|sides| (sides, depth + 1, built_bytes)));
        }
    }
    Ok(())
}

/// A join seen from its built side, which `kind` calls the left.
struct Builder<'a, K, B> {
    space: &'a Workspace,
    kind: JoinKind,
    table: JoinTable<K, B>,
}

impl<'a, K: Record + Hash + Eq + Clone, B: Record + Clone> Builder<'a, K, B> {
    fn new(space: &'a Workspace, kind: JoinKind) -> Self {
        Self { space, kind, table: JoinTable::new(space, kind.ignores_left_values()) }
    }

    /// Joins without slicing if `built` is small enough, or else returns both sides as buckets.
    fn join_streaming<P: Record + Clone, E: From<Error>>(
        &mut self,
        built: JoinSide<(K, B), E>,
        streamed: JoinSide<(K, P), E>,
        mut emit: impl FnMut(K, Option<B>, Option<P>) -> Result<(), E>,
    ) -> Result<Option<[Vec<Block>; 2]>, E> {
        let (space, mut overflow, mut encoder) = (self.space, None::<Overflow>, Encoder::default());
        built.for_each(space, |pair| {
            let is_building = overflow.is_none() && self.table.size() < MOST_UNSLICED_BYTES;
            let Some(pair) = (if is_building { self.table.insert(trimmed(pair)) } else { Some(pair) }) else {
                return Ok(());
            };
            let overflow = overflow.get_or_insert_with(|| Overflow::like_a_shuffle(space));
            Ok(overflow.push(&mut encoder, &pair, Form::Values)?)
        })?;
        if let Some(mut overflow) = overflow {
            for (key, value) in self.table.unmatched() {
                overflow.push(&mut encoder, &(key.clone(), value.clone()), Form::Values)?;
            }
            *self = Self::new(space, self.kind);
            return Ok(Some([overflow.finish()?, streamed.into_bucket(space)?]));
        }
        let keeps_unmatched = self.kind.right_only;
        streamed.for_each_batch(space, &mut |batch| {
            self.table.prefetch(batch);
            batch.drain(..).try_for_each(|pair| self.probe(pair, keeps_unmatched, &mut emit).map(drop))
        })?;
        self.finish_table(&mut emit).map(|()| None)
    }

    /// Joins two slices. If `built` does not fit, it gives up and returns false, unless it `must_finish`.
    fn join_slices<P: Record + Clone, E: From<Error>>(
        &mut self,
        built: &Slice,
        streamed: &Slice,
        must_finish: bool,
        mut emit: impl FnMut(K, Option<B>, Option<P>) -> Result<(), E>,
    ) -> Result<bool, E> {
        // With several parts, a streamed row is unmatched only if no part matched it.
        let mut matched_rows = Vec::<u64>::new();
        let mut has_given_up = false;
        built.for_each_pair(|pair| {
            let refused = if has_given_up { None } else { self.table.insert(pair) };
            match refused {
                Some(pair) if must_finish => {
                    self.pass(streamed, &mut matched_rows, false, &mut emit)?;
                    self.table.insert(pair);
                }
                Some(_) => has_given_up = true,
                None => {}
            }
            Ok::<_, E>(())
        })?;
        if has_given_up {
            *self = Self::new(self.space, self.kind);
            return Ok(false);
        }
        self.pass(streamed, &mut matched_rows, true, &mut emit).map(|()| true)
    }

    /// Streams a slice past the table, and then empties the table.
    fn pass<P: Record + Clone, E: From<Error>>(
        &mut self,
        streamed: &Slice,
        matched_rows: &mut Vec<u64>,
        is_last: bool,
        emit: &mut impl FnMut(K, Option<B>, Option<P>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (keeps_unmatched, mut row) = (self.kind.right_only, 0);
        streamed.for_each_pair(|pair| {
            let (word, bit) = (row / 64, 1 << (row % 64));
            row += 1;
            let is_due = keeps_unmatched && is_last && matched_rows.get(word).is_none_or(|word| word & bit == 0);
            if self.probe(pair, is_due, emit)? && keeps_unmatched && !is_last {
                matched_rows.resize(matched_rows.len().max(word + 1), 0);
                matched_rows[word] |= bit;
            }
            Ok::<_, E>(())
        })?;
        self.finish_table(emit)
    }

    /// Emits one streamed pair's rows, and says whether it had a match.
    #[inline]
    fn probe<P: Clone, E>(
        &mut self,
        (key, streamed): (K, P),
        emits_if_unmatched: bool,
        emit: &mut impl FnMut(K, Option<B>, Option<P>) -> Result<(), E>,
    ) -> Result<bool, E> {
        let Some(mut values) = self.table.find(&key) else {
            return if emits_if_unmatched { emit(key, None, Some(streamed)).map(|()| false) } else { Ok(false) };
        };
        if let Some(first) = values.next().filter(|_| self.kind.matched) {
            // The first value goes last, so that the usual single match moves the streamed pair and clones nothing.
            values.try_for_each(|value| emit(key.clone(), Some(value.clone()), Some(streamed.clone())))?;
            emit(key, Some(first.clone()), Some(streamed))?;
        }
        Ok(true)
    }

    fn finish_table<P, E>(&mut self, emit: &mut impl FnMut(K, Option<B>, Option<P>) -> Result<(), E>) -> Result<(), E> {
        if self.kind.left_only {
            self.table.unmatched().try_for_each(|(key, value)| emit(key.clone(), Some(value.clone()), None))?;
        }
        self.table.clear();
        Ok(())
    }
}
