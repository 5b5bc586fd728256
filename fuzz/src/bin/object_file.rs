//! Reads any bytes as an object file, after putting its checksums right so that the reader goes on to what they guard.
#![no_main]

use std::{collections::BTreeMap, sync::LazyLock};

use firesteel::prelude::*;
use firesteel_fuzz::with_file;
use serde::{Deserialize, Serialize};

/// With an `f64`, the record of the stored samples.
#[derive(Clone, Serialize, Deserialize)]
enum Tree {
    Leaf(Option<Option<i128>>),
    Fork { name: String, children: BTreeMap<char, Tree> },
}

#[derive(Serialize, Deserialize)]
struct Footer {
    shape: String,
    compression: String,
    blocks: Vec<BlockInfo>,
}

#[derive(Serialize, Deserialize)]
struct BlockInfo {
    stored_len: usize,
    len: usize,
    crc: u32,
}

static CONTEXT: LazyLock<Context> = LazyLock::new(|| firesteel::builder().master("local[1]").build().unwrap());

/// The same file with valid checksums, if it has a trailer that points to a footer.
fn resealed(file: &[u8]) -> Option<Vec<u8>> {
    let (rest, version_and_magic) = file.split_last_chunk::<12>()?;
    let (rest, _checksum) = rest.split_last_chunk::<4>()?;
    let (rest, footer_len) = rest.split_last_chunk()?;
    let (blocks, footer) = rest.split_at(rest.len().checked_sub(usize::from_le_bytes(*footer_len))?);
    let footer = describing(blocks, footer).unwrap_or_else(|| footer.to_vec());
    let checksum = crc32fast::hash(&footer);
    Some([blocks, &footer, &footer.len().to_le_bytes(), &checksum.to_le_bytes(), version_and_magic].concat())
}

/// The same footer with each block's checksum. The last block takes up what is left, so that it can grow and shrink.
fn describing(mut blocks: &[u8], footer: &[u8]) -> Option<Vec<u8>> {
    let mut footer: Footer = serde_json::from_slice(footer).ok()?;
    let mut entries = footer.blocks.iter_mut().peekable();
    while let Some(entry) = entries.next() {
        if entries.peek().is_none() {
            entry.len = entry.len.wrapping_add(blocks.len()).wrapping_sub(entry.stored_len);
            entry.stored_len = blocks.len();
        }
        entry.crc = crc32fast::hash(blocks.split_off(..entry.stored_len)?);
    }
    serde_json::to_vec(&footer).ok()
}

/// How many records the file has, unless it is refused.
fn count(file: &[u8]) -> Option<u64> {
    with_file(resealed(file).as_deref().unwrap_or(file), |path| {
        let path = path.to_str().unwrap();
        let count = CONTEXT.object_file::<(f64, Tree)>(path).and_then(|records| records.count());
        count.inspect_err(|error| assert!(error.to_string().contains(path), "{error}")).ok()
    })
}

/// Fuzzing would be in vain if a changed file were stopped at its checksum, or for its type.
fn check_that_changes_get_through() {
    let mut changed = *include_bytes!("../../../tests/io/data/trees-v1.objects");
    changed[size_of::<u32>()] ^= 1;
    assert_eq!(count(&changed), Some(2));
}

libfuzzer_sys::fuzz_target!(init: check_that_changes_get_through(), |file: &[u8]| {
    count(file);
});
