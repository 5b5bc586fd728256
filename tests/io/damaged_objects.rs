//! However an object file is damaged, reading it is an error that names it.

use std::{
    fs::{self, File},
    io::{Seek, SeekFrom, Write},
    ops::Range,
    sync::LazyLock,
};

use firesteel::prelude::*;
use proptest::{prelude::*, sample::Index};
use serde_json::{Value, json};

use crate::support::*;

type Record = (String, Vec<u32>);

const TRAILER: usize = 24;

fn saved(records: Vec<Record>, compression: Compression) -> Vec<u8> {
    let folder = Folder::new();
    let output = Output::new(folder.path("out")).compression(compression);
    context().parallelize_with(records.clone(), 1).save_as_object_file(output).unwrap();
    let bytes = fs::read(folder.path("out/part-00000")).unwrap();
    assert!(read(&bytes, 2) == Ok(records));
    bytes
}

fn read(bytes: &[u8], partitions: usize) -> firesteel::Result<Vec<Record>> {
    let folder = Folder::new();
    context().object_file_with(folder.write("damaged.objects", bytes), partitions)?.collect()
}

#[track_caller]
fn assert_refused(bytes: &[u8], partitions: usize) {
    assert_names_the_file(read(bytes, partitions).map(|records| records.len()));
}

#[track_caller]
fn assert_names_the_file(result: firesteel::Result<usize>) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains("damaged.objects: ") && !message.contains("panicked"), "{message}");
}

/// A file of one small block for each codec.
static SMALL: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
    [Compression::None, Compression::Gzip, Compression::Zstd, Compression::Bzip2]
        .map(|compression| saved(vec![("one".into(), vec![1]), ("two".into(), vec![2, 2])], compression))
});

/// Those, and files of three blocks.
static SOUND: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let records = Vec::from_iter((10..16).map(|number| (number.to_string().repeat(70_000), vec![number])));
    let large = [Compression::None, Compression::Zstd].map(|compression| saved(records.clone(), compression));
    [&SMALL[..], &large].concat()
});

fn sound_files() -> impl Strategy<Value = usize> {
    0..SOUND.len()
}

fn footer_range(file: &[u8]) -> Range<usize> {
    let end = file.len() - TRAILER;
    end - usize::from_le_bytes(file[end..][..8].try_into().unwrap())..end
}

/// What follows the blocks, after a change that the footer's checksum is made to match.
fn forged_tail(file: &[u8], change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut footer: Value = serde_json::from_slice(&file[footer_range(file)]).unwrap();
    change(&mut footer);
    let [shape, compression, blocks] = ["shape", "compression", "blocks"].map(|key| &footer[key]);
    let json = format!(r#"{{"shape":{shape},"compression":{compression},"blocks":{blocks}}}"#).into_bytes();
    let (len, crc) = ((json.len() as u64).to_le_bytes(), crc32fast::hash(&json).to_le_bytes());
    [&json[..], &len, &crc, &file[file.len() - 12..]].concat()
}

fn forged(file: &[u8], change: impl FnOnce(&mut Value)) -> Vec<u8> {
    [&file[..footer_range(file).start], &forged_tail(file, change)].concat()
}

/// What to add to a length, to make it slightly wrong or of any size.
fn length_errors() -> impl Strategy<Value = u64> {
    prop_oneof![1..40u64, u64::MAX - 40..=u64::MAX, (0..64u32).prop_map(|bits| 1 << bits)]
}

#[test]
fn a_footer_that_is_forged_with_no_change_still_reads() {
    SOUND.iter().for_each(|file| assert!(read(&forged(file, |_| {}), 1).is_ok()));
}

#[test]
fn every_flipped_byte_and_lost_tail_of_a_small_file() {
    for (file, index) in SMALL.iter().step_by(2).flat_map(|file| (0..file.len()).map(move |index| (file, index))) {
        let mut flipped = file.clone();
        flipped[index] ^= 1;
        assert_refused(&flipped, 1);
        assert_refused(&file[..index], 1);
    }
}

#[test]
fn a_length_of_a_terabyte_is_refused_even_in_a_file_that_large() {
    const HOLE: u64 = 1 << 40;
    let huge_block =
        forged_tail(&SMALL[0], |footer| footer["blocks"] = json!([{"stored_len": HOLE, "len": HOLE, "crc": 0}]));
    let huge_footer = [&HOLE.to_le_bytes(), &SMALL[0][SMALL[0].len() - 16..]].concat();
    for tail in [huge_block, huge_footer] {
        let folder = Folder::new();
        let mut file = File::create(folder.path("damaged.objects")).unwrap();
        file.seek(SeekFrom::Start(HOLE)).and_then(|_| file.write_all(&tail)).unwrap();
        let records = context().object_file::<Record>(folder.path("damaged.objects")).unwrap();
        assert_names_the_file(records.take(1).map(|records| records.len()));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn flipped_bits(file in sound_files(), flips: [(Index, bool); 3], partitions in 1..5usize) {
        let mut bytes = SOUND[file].clone();
        for (bit, (place, is_near_the_end)) in flips.into_iter().enumerate() {
            let start = if is_near_the_end { footer_range(&SOUND[file]).start } else { 0 };
            *place.get_mut(&mut bytes[start..]) ^= 1 << (bit * 3);
        }
        assert_refused(&bytes, partitions);
    }

    #[test]
    fn lost_bytes(file in sound_files(), start: Index, len in prop::option::of(1..100usize), partitions in 1..5usize) {
        let mut bytes = SOUND[file].clone();
        let start = start.index(bytes.len());
        bytes.drain(start..len.map_or(bytes.len(), |len| bytes.len().min(start + len)));
        assert_refused(&bytes, partitions);
    }

    #[test]
    fn a_wrong_length_of_the_footer(file in sound_files(), error in length_errors()) {
        let (mut bytes, footer) = (SOUND[file].clone(), footer_range(&SOUND[file]));
        bytes[footer.end..][..8].copy_from_slice(&(footer.len() as u64).wrapping_add(error).to_le_bytes());
        assert_refused(&bytes, 1);
    }

    #[test]
    fn a_wrong_length_of_a_block_under_a_sound_checksum(
        file in sound_files(),
        block: Index,
        key in "len|stored_len",
        error in length_errors(),
        partitions in 1..5usize,
    ) {
        let bytes = forged(&SOUND[file], |footer| {
            let len = &mut block.get_mut(footer["blocks"].as_array_mut().unwrap())[&key];
            *len = len.as_u64().unwrap().wrapping_add(error).into();
        });
        assert_refused(&bytes, partitions);
    }

    /// The first record has its own length at byte 0, its string's at 4 and its list's at 15.
    #[test]
    fn a_wrong_length_in_a_record_under_a_sound_checksum(
        place in prop::sample::select(vec![0..4, 4..12, 15..23]),
        error in length_errors(),
    ) {
        let mut bytes = SMALL[0].clone();
        let len = u64::from(bytes[place.start]).wrapping_add(error).to_le_bytes();
        bytes[place.clone()].copy_from_slice(&len[..place.len()]);
        prop_assume!(bytes != SMALL[0]);
        let crc = crc32fast::hash(&bytes[..footer_range(&bytes).start]);
        assert_refused(&forged(&bytes, |footer| footer["blocks"][0]["crc"] = crc.into()), 1);
    }
}
