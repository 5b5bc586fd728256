//! A run's index: an entry for each block that is not empty, sorted by reducer.
//!
//! It is stored after the blocks and searched in place, so a wide shuffle takes no memory for it. Each entry has a
//! guard of its own, so a search can trust the few entries that it reads without reading them all.

use crate::{
    hash::mix,
    storage::{BlockHeader, Form},
};

pub(super) const ENTRY_BYTES: usize = 32;

pub(super) struct Entry {
    pub reducer: usize,
    /// From the start of the run.
    pub offset: u64,
    pub header: BlockHeader,
    pub checksum: u32,
}

/// The place counts too, so that an entry which is valid elsewhere does not pass here.
fn guard(place: usize, words: [u64; 4]) -> u64 {
    words.into_iter().fold(!(place as u64), mix) >> 32
}

impl Entry {
    /// Lengths and offsets get 48 bits each. The record count, which a run's size limit keeps within 32 bits, is split
    /// over the bits above them.
    pub(super) fn encode(&self, place: usize) -> [u8; ENTRY_BYTES] {
        let BlockHeader { len, records, slice, slice_bits, form } = self.header;
        let slicing = u64::from(slice) << 16 | u64::from(slice_bits) << 8 | form as u64;
        let mut words = [(self.reducer as u64) << 32 | slicing, len, self.offset, u64::from(self.checksum)];
        words[1] |= (records & 0xffff) << 48;
        words[2] |= (records >> 16) << 48;
        words[3] |= guard(place, words) << 32;
        let mut bytes = [0; ENTRY_BYTES];
        bytes.as_chunks_mut().0.copy_from_slice(&words.map(u64::to_le_bytes));
        bytes
    }

    #[inline]
    fn decode(bytes: &[u8; ENTRY_BYTES], place: usize) -> Option<Self> {
        const LOW_48: u64 = (1 << 48) - 1;
        let [key, len, offset, sums] = std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]));
        let header = BlockHeader {
            len: len & LOW_48,
            records: len >> 48 | (offset >> 48) << 16,
            slice: (key >> 16) as u16,
            slice_bits: (key >> 8) as u8,
            form: if key as u8 == 0 { Form::Values } else { Form::Combiners },
        };
        let is_intact = guard(place, [key, len, offset, sums & 0xffff_ffff]) == sums >> 32;
        is_intact.then_some(Self {
            reducer: (key >> 32) as usize,
            offset: offset & LOW_48,
            header,
            checksum: sums as u32,
        })
    }
}

/// Visits one reducer's entries, or returns `None` if the index is damaged.
#[inline]
pub(super) fn search(index: &[u8], reducer: usize, mut visit: impl FnMut(Entry)) -> Option<()> {
    let entries = index.as_chunks::<ENTRY_BYTES>().0;
    let entry = |place: usize| Entry::decode(&entries[place], place);
    // The search reads entries unverified. If the two beside the place that it finds are sound, the place is right.
    let first = entries.partition_point(|bytes| (u64::from_le_bytes(bytes.as_chunks().0[0]) >> 32) < reducer as u64);
    if first > 0 && entry(first - 1)?.reducer >= reducer {
        return None;
    }
    for place in first..entries.len() {
        let entry = entry(place)?;
        if entry.reducer != reducer {
            return (entry.reducer > reducer).then_some(());
        }
        visit(entry);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

    use super::*;

    const REDUCERS: usize = 300;

    /// The offsets that a search finds, each of which is its entry's place.
    fn found(index: &[u8], reducer: usize) -> Option<Vec<u64>> {
        let mut offsets = Vec::new();
        search(index, reducer, |entry| offsets.push(entry.offset)).map(|()| offsets)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..<_>::default() })]

        #[test]
        fn a_search_finds_the_right_entries_or_says_that_they_are_damaged(
            mut owners in vec(prop_oneof![0..REDUCERS, 0..3usize, Just(REDUCERS / 2)], 1..400),
            damage in vec(any::<(Index, u8)>(), 1..20),
        ) {
            owners.sort_unstable();
            let entry = |(place, &reducer)| Entry { reducer, offset: place as u64, header: <_>::default(), checksum: 0 }.encode(place);
            let intact: Vec<_> = owners.iter().enumerate().flat_map(entry).collect();
            let mut damaged = intact.clone();
            damage.iter().for_each(|(at, flip)| *at.get_mut(&mut damaged) ^= flip);

            for reducer in 0..REDUCERS {
                let expected: Vec<_> = (0..).zip(&owners).filter(|(_, owner)| **owner == reducer).map(|(place, _)| place).collect();
                prop_assert_eq!(found(&intact, reducer), Some(expected.clone()));
                prop_assert!(found(&damaged, reducer).is_none_or(|offsets| offsets == expected));
            }
        }
    }
}
