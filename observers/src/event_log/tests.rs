use std::{collections::BTreeSet, fs, io};

use firesteel_dag_scheduler::{Event, Listener, Outcome};

use super::{EventLogReader, EventLogWriter};

/// What `group_by_test 3 4 1000 2` logged in format 1. Stored logs never change.
const GROUP_BY_TEST: &str = include_str!("../../samples/v1-group-by-test.jsonl");

/// A scripted run, with the events and values of format 1 that a run with no failure leaves out.
const FAILURES: &str = include_str!("../../samples/v1-failures.jsonl");

fn read(bytes: impl AsRef<[u8]>) -> io::Result<Vec<Event>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, bytes)?;
    EventLogReader::open(file.path())?.collect()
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
