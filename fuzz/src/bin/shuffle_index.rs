//! Searches a run's index. Its entries are written with valid guards, in order or not, and then perhaps damaged.
#![no_main]

#[expect(dead_code, reason = "only the guard is needed")]
#[path = "../../../shuffle/src/hash.rs"]
mod hash;
#[path = "../../../shuffle/src/bucket/index.rs"]
mod index;

/// Stands in for the two plain types that the index takes from the rest of its crate.
mod storage {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Form {
        Values,
        Combiners,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct BlockHeader {
        pub len: u64,
        pub records: u64,
        pub slice: u16,
        pub slice_bits: u8,
        pub form: Form,
    }
}

use index::Entry;
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use storage::{BlockHeader, Form};

/// An entry whose numbers fit the bits that they are given.
fn entry(input: &mut Unstructured, reducers: usize) -> Result<Entry> {
    const LARGEST_SIZE: u64 = (1 << 48) - 1;
    let header = BlockHeader {
        len: input.int_in_range(0..=LARGEST_SIZE)?,
        records: input.arbitrary::<u32>()?.into(),
        slice: input.arbitrary()?,
        slice_bits: input.arbitrary()?,
        form: *input.choose(&[Form::Values, Form::Combiners])?,
    };
    let (reducer, offset) = (input.int_in_range(0..=reducers - 1)?, input.int_in_range(0..=LARGEST_SIZE)?);
    Ok(Entry { reducer, offset, header, checksum: input.arbitrary()? })
}

fn fields(entry: &Entry) -> (usize, u64, BlockHeader, u32) {
    (entry.reducer, entry.offset, entry.header, entry.checksum)
}

fn check(input: &mut Unstructured) -> Result<()> {
    let reducers = input.int_in_range(1..=firesteel_shuffle::Layout::MOST_REDUCERS)?;
    let (is_sorted, damages): (bool, Vec<(u16, u8)>) = input.arbitrary()?;
    let mut entries = Vec::new();
    while !input.is_empty() {
        entries.push(entry(input, reducers)?);
    }
    if is_sorted {
        entries.sort_by_key(|entry| entry.reducer);
    }
    let mut bytes: Vec<u8> = entries.iter().enumerate().flat_map(|(place, entry)| entry.encode(place)).collect();
    for &(place, flipped) in &damages {
        bytes.get_mut(usize::from(place)).into_iter().for_each(|byte| *byte ^= flipped);
    }

    let neighbours = entries.iter().flat_map(|entry| [entry.reducer, (entry.reducer + 1) % reducers]);
    for reducer in neighbours.chain([0]) {
        let mut found = Vec::new();
        let is_intact = index::search(&bytes, reducer, |entry| found.push(fields(&entry))).is_some();
        let written: Vec<_> = entries.iter().filter(|entry| entry.reducer == reducer).map(fields).collect();
        assert!(found.iter().all(|entry| written.contains(entry)));
        if is_sorted && (is_intact || damages.is_empty()) {
            assert_eq!((is_intact, found), (true, written));
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = check(&mut Unstructured::new(input));
});
