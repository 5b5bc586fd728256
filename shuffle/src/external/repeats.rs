//! Telling whether keys repeat, for far less than a table of them would cost.

use foldhash::HashSet;

/// Up to about this many distinct keys, a lookup costs less than shuffling the record.
pub(super) const FEW_KEYS: usize = 1 << 18;

/// One key in this many is in the sample. They are chosen by hash, so a key is there every time or never.
const KEYS_PER_SAMPLE: usize = 128;

/// How many keys the sample may lack by chance.
const MARGIN: usize = 4;

/// Estimates how many distinct keys recent records have had. It starts afresh whenever they are no longer few.
#[derive(Default)]
pub(super) struct Repeats {
    sample: HashSet<u64>,
    records: usize,
}

impl Repeats {
    /// Takes the hash of a record's key. The record must then be [counted](Self::count).
    #[inline]
    pub(super) fn note(&mut self, hash: u64) {
        if hash.is_multiple_of(KEYS_PER_SAMPLE as u64) {
            self.add_to_sample(hash);
        }
    }

    #[cold]
    fn add_to_sample(&mut self, hash: u64) {
        self.sample.insert(hash);
    }

    pub(super) fn count(&mut self, records: usize) {
        self.records += records;
        if self.keys() > FEW_KEYS {
            self.sample.clear();
            self.records = 0;
        }
    }

    /// Whether combining would surely have halved the records.
    pub(super) fn are_common(&self) -> bool {
        self.records >= 2 * (self.keys() + MARGIN * KEYS_PER_SAMPLE)
    }

    /// Whether there have been at least `records`, and combining would probably not have halved them.
    pub(super) fn are_rare_in(&self, records: usize) -> bool {
        (records..2 * self.keys()).contains(&self.records)
    }

    fn keys(&self) -> usize {
        self.sample.len() * KEYS_PER_SAMPLE
    }
}
