//! One hash of a key, whose bits are shared out so that no use of it skews another.
//!
//! ```text
//! 63            48 47            32 31                             0
//! │   partition   │ slice position │          hash table           │
//! ```

use std::hash::{Hash, Hasher};

/// A hash that is the same in every process and every run, for use in partitioners.
///
/// It depends only on what the key's [`Hash`] implementation feeds it. It is not meant to resist crafted keys.
#[inline]
pub fn stable_hash<K: Hash + ?Sized>(key: &K) -> u64 {
    let mut hasher = StableHasher::default();
    key.hash(&mut hasher);
    hasher.finish()
}

/// Which of `partitions` a key with this [`stable_hash`] belongs to.
#[inline]
pub fn hash_partition(hash: u64, partitions: usize) -> usize {
    ((u128::from(hash) * partitions as u128) >> 64) as usize
}

/// Where a key lies among a partition's slices. Each deeper round of slicing takes fresh bits.
#[inline]
pub(crate) fn position(hash: u64, depth: u32) -> u16 {
    let bits = if depth == 0 { hash } else { mix(hash, u64::from(depth)) };
    (bits >> 32) as u16
}

/// Repeats the low half, because hashbrown reads both ends of a hash and the top is the same within a partition.
#[inline]
pub(crate) fn table_hash(hash: u64) -> u64 {
    hash << 32 | hash & 0xffff_ffff
}

/// Arbitrary words, from the digits of pi, for a hash to start and end with.
pub(crate) const START: u64 = 0x243f_6a88_85a3_08d3;
pub(crate) const END: u64 = 0x1319_8a2e_0370_7344;

/// Scrambles two words into one.
#[inline]
pub(crate) fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

struct StableHasher(u64);

impl Default for StableHasher {
    #[inline]
    fn default() -> Self {
        Self(START)
    }
}

macro_rules! write_as_word {
    ($($method:ident($int:ty)),*) => {$(
        #[inline]
        fn $method(&mut self, value: $int) {
            self.0 = mix(self.0, value as u64);
        }
    )*};
}

impl Hasher for StableHasher {
    write_as_word!(write_u8(u8), write_u16(u16), write_u32(u32), write_u64(u64), write_usize(usize));

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(xxhash_rust::xxh3::xxh3_64(bytes));
    }

    #[inline]
    fn finish(&self) -> u64 {
        mix(self.0, END)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_keys_spread_evenly_over_partitions_and_then_over_slices() {
        for stride in [1u64, 16, 1 << 20, 1 << 40] {
            let mut counts = [0; 16 * 16];
            for hash in (0..256_000).map(|n| stable_hash(&(n * stride))) {
                counts[hash_partition(hash, 16) * 16 + usize::from(position(hash, 0) >> 12)] += 1;
            }
            assert!(counts.iter().all(|count| (850..1150).contains(count)), "stride {stride}: {counts:?}");
        }
    }
}
