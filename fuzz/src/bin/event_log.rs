//! Reads any bytes as an event log.
#![no_main]

use firesteel::{Event, EventLogReader};
use firesteel_fuzz::with_file;

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    with_file(log, |path| {
        let check_error = |error: std::io::Error| {
            let message = error.to_string();
            let place = message.strip_prefix(&format!("{}:", path.display()));
            assert!(place.is_some_and(|place| place.starts_with(|c: char| c.is_ascii_digit())), "{message}");
        };
        match EventLogReader::open(path) {
            Ok(events) => events.for_each(|event| event.map_or_else(check_error, check_event)),
            Err(error) => check_error(error),
        }
    });
});

fn check_event(event: Event) {
    let line = serde_json::to_vec(&event).unwrap();
    assert_eq!(serde_json::from_slice::<Event>(&line).unwrap(), event);
}
