use std::{collections::BTreeSet, fs, io};

use firesteel_dag_scheduler::{Event, Listener, Outcome};
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use super::{EventLogReader, EventLogWriter};

/// What `group_by_test 3 4 1000 2` logged in format 1. Stored logs never change.
const GROUP_BY_TEST: &str = include_str!("../../samples/v1-group-by-test.jsonl");

/// A scripted run, with the events and values of format 1 that a run with no failure leaves out.
const FAILURES: &str = include_str!("../../samples/v1-failures.jsonl");

/// Goes on past errors.
fn read_each(bytes: impl AsRef<[u8]>) -> io::Result<Vec<io::Result<Event>>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, bytes)?;
    Ok(EventLogReader::open(file.path())?.collect())
}

fn read(bytes: impl AsRef<[u8]>) -> io::Result<Vec<Event>> {
    read_each(bytes)?.into_iter().collect()
}

#[test]
fn a_stored_log_of_format_1_opens() {
    let events = read(GROUP_BY_TEST).unwrap();
    let (mut written, mut fetched, mut cached, mut succeeded) = (0, 0, 0, 0);
    for event in &events {
        match event {
            Event::TaskEnded { metrics, .. } => {
                written += metrics.shuffle_write.records;
                fetched += metrics.shuffle_read.records;
                cached += metrics.cache_read.records;
            }
            Event::JobEnded { outcome: Outcome::Succeeded, .. } => succeeded += 1,
            _ => {}
        }
    }
    assert_eq!((written, fetched, cached, succeeded), (12, 12, 12, 2));
}

#[test]
fn every_stored_field_is_still_read() {
    fn assert_holds(now: &serde_json::Value, stored: &serde_json::Value) {
        match stored {
            serde_json::Value::Object(fields) => {
                fields.iter().for_each(|(name, field)| assert_holds(&now[name], field))
            }
            serde_json::Value::Array(items) => {
                items.iter().enumerate().for_each(|(i, item)| assert_holds(&now[i], item))
            }
            _ => assert_eq!(now, stored),
        }
    }
    let mut kinds = BTreeSet::new();
    for sample in [GROUP_BY_TEST, FAILURES] {
        let events = read(sample).unwrap();
        assert_eq!(events.len(), sample.lines().count() - 1);
        for (event, line) in events.iter().zip(sample.lines().skip(1)) {
            let stored: serde_json::Value = serde_json::from_str(line).unwrap();
            assert_holds(&serde_json::to_value(event).unwrap(), &stored);
            kinds.insert(stored["event"].to_string());
        }
    }
    assert_eq!(kinds.len(), 13);
}

#[test]
fn a_job_is_in_the_file_as_soon_as_it_ends() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = EventLogWriter::create(&folder.path().join("made/on/demand")).unwrap();
    let events = read(GROUP_BY_TEST).unwrap();
    let end = events.iter().position(|event| matches!(event, Event::JobEnded { .. })).unwrap();
    events[..=end].iter().for_each(|event| writer.on_event(event));
    assert_eq!(read(fs::read(writer.path()).unwrap()).unwrap(), events[..=end]);
}

#[test]
fn logs_that_start_together_get_private_files_of_their_own() {
    let folder = tempfile::tempdir().unwrap();
    let writers = [(); 2].map(|()| EventLogWriter::create(folder.path()).unwrap());
    assert_ne!(writers[0].path(), writers[1].path());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(writers[0].path()).unwrap()) & 0o777, 0o600);
}

#[test]
fn a_log_that_is_cut_anywhere_gives_its_whole_events() {
    let events = read(GROUP_BY_TEST).unwrap();
    for length in (GROUP_BY_TEST.find('\n').unwrap()..GROUP_BY_TEST.len()).step_by(37) {
        let whole = GROUP_BY_TEST[..=length].matches('\n').count() - 1;
        assert_eq!(read(&GROUP_BY_TEST[..length]).unwrap(), events[..whole], "cut at {length}");
    }
    // After a power cut, a file can end in zeros.
    assert_eq!(read(GROUP_BY_TEST.to_owned() + "\0\0\0\0").unwrap(), events);
}

#[test]
fn a_log_that_an_editor_saved_reads_the_same() {
    let saved = format!("\u{feff}{}", GROUP_BY_TEST.trim_end().replace('\n', "\r\n\r\n"));
    assert_eq!(read(saved).unwrap(), read(GROUP_BY_TEST).unwrap());
}

#[test]
fn other_damage_is_an_error_that_names_the_line() {
    let refusal = |text: &str| read(text).unwrap_err().to_string();
    assert!(refusal("").contains(":1: this is not a Firesteel event log"));
    assert!(refusal(&"x".repeat(1 << 20)).contains(":1: this is not a Firesteel event log"));
    assert!(refusal(&GROUP_BY_TEST.replacen("\"version\":1", "\"version\":2", 1)).contains("in format 2"));
    assert!(refusal(&GROUP_BY_TEST.replacen("executor_added", "executor\n", 1)).contains(":3: this is not an event"));
}

/// Some bytes at one place, replaced by others.
#[derive(Debug)]
struct Damage {
    place: Index,
    removed: usize,
    inserted: Vec<u8>,
}

impl Damage {
    /// Plain noise hardly ever leaves JSON, so much of what is inserted is its syntax and its extremes.
    fn any() -> impl Strategy<Value = Self> {
        let pieces = ["\"", "{", "}", "[", ",", "\\", "-", "7", "e999", "null", "18446744073709551615", "\n", "\0"];
        let piece = prop::sample::select(pieces.to_vec()).prop_map(|piece| piece.as_bytes().to_vec());
        let inserted = prop_oneof![piece, vec(any::<u8>(), 0..8), Just(vec![b'['; 10_000])];
        let removed = prop_oneof![0..3usize, 0..2_000usize];
        (any::<Index>(), removed, inserted).prop_map(|(place, removed, inserted)| Self { place, removed, inserted })
    }

    /// Returns how many bytes at the start are untouched.
    fn apply(&self, bytes: &mut Vec<u8>) -> usize {
        let start = self.place.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + self.removed), self.inserted.iter().copied());
        start
    }
}

fn samples() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&[GROUP_BY_TEST, FAILURES][..])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_within_a_line_is_blamed_on_it_and_costs_no_other(
        sample in samples(),
        event in any::<Index>(),
        damage in Damage::any(),
    ) {
        let mut expected = read(sample)?;
        let mut lines: Vec<_> = sample.lines().map(|line| line.as_bytes().to_vec()).collect();
        let index = event.index(expected.len());
        let line = &mut lines[index + 1];
        damage.apply(line);
        prop_assume!(!line.contains(&b'\n') && !line.trim_ascii().is_empty());
        lines.push(Vec::new());

        let mut found = read_each(lines.join(&b'\n'))?;
        prop_assert_eq!(found.len(), expected.len());
        if let Err(error) = found.remove(index) {
            prop_assert!(error.to_string().contains(&format!(":{}: this is not an event", index + 2)), "{}", error);
        }
        expected.remove(index);
        prop_assert_eq!(found.into_iter().collect::<io::Result<Vec<_>>>()?, expected);
    }

    #[test]
    fn damage_anywhere_spares_the_events_before_it(sample in samples(), damages in vec(Damage::any(), 1..5)) {
        let mut bytes = sample.as_bytes().to_vec();
        let untouched = damages.iter().map(|damage| damage.apply(&mut bytes)).min().unwrap();
        let whole_lines = bytes[..untouched].iter().filter(|&&byte| byte == b'\n').count();
        match (read_each(bytes), whole_lines.checked_sub(1)) {
            (Ok(found), spared) => {
                let spared = spared.unwrap_or(0);
                let found = found.into_iter().take(spared).collect::<io::Result<Vec<_>>>()?;
                prop_assert_eq!(&found, &read(sample)?[..spared]);
            }
            (Err(error), spared) => prop_assert!(spared.is_none() && error.kind() == io::ErrorKind::InvalidData),
        }
    }
}
