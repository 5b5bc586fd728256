use firesteel::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    name: String,
    weight: f64,
    tags: Vec<Option<u64>>,
}

fn events() -> Vec<Event> {
    vec![
        Event { name: "line\nbreak é".into(), weight: 0.1 + 0.2, tags: vec![None, Some(u64::MAX)] },
        Event { name: String::new(), weight: 2.225_073_858_507_201e-308, tags: vec![] },
    ]
}

#[test]
fn saved_records_read_back_exactly_however_the_file_is_saved_again() {
    let folder = Folder::new();
    context().parallelize_with(events(), 1).save_as_json_lines(folder.path("out")).unwrap();
    let clean = folder.read("out/part-00000.jsonl");
    let untidy = format!("\u{feff}\n{}", clean.trim_end().replace('\n', " \r\n \r\n"));
    for contents in [utf16(&clean), untidy.into_bytes(), clean.into_bytes()] {
        let path = folder.write("again.jsonl", contents);
        for count in [1, 2, 50] {
            assert_eq!(context().json_lines_file_with::<Event>(&path, count).unwrap().collect().unwrap(), events());
        }
    }
}

#[test]
fn a_bad_record_is_an_error_with_its_place_unless_it_is_skipped_and_counted() {
    let folder = Folder::new();
    for (line, expected) in [
        (r#"["é", x]"#, "line 3, column 7: expected value"),
        (r#"["a", 1] ["b", 2]"#, "line 3, column 10: trailing characters"),
        (r#"["a", 256]"#, "expected u8"),
        ("[", "Each line must hold one whole value"),
    ] {
        let path = folder.write("pairs.jsonl", format!("[\"a\", 1]\n\n{line}\n[\"b\", 2]\n"));
        let read = |options| context().json_lines_file_with::<(String, u8)>(&path, options)?.count();
        assert_fails(read(ReadOptions::from(6)), &["pairs.jsonl, line 3", expected]);
        let skipped = context().accumulator("bad records", 0);
        assert_eq!((read(ReadOptions::new().skip_bad_records(&skipped)), skipped.value()), (Ok(2), 1));
    }
}

#[test]
fn a_number_that_json_cannot_hold_is_refused_rather_than_saved_as_null() {
    let folder = Folder::new();
    let numbers = context().parallelize([vec![Some(1.0), Some(f32::NAN)]]);
    assert_fails(numbers.save_as_json_lines(folder.path("out")), &["JSON cannot hold the number NaN"]);
}

#[test]
fn a_folders_value_fills_a_field_only_where_the_record_lacks_it() {
    let folder = Folder::new();
    folder.write("events/weight=2/a.json", r#"{"name": "a", "tags": []}"#);
    folder.write("events/weight=2/b.json", r#"{"name": "b", "tags": [], "weight": 2.5}"#);
    let events = context().json_lines_file::<Event>(folder.path("events")).unwrap();
    assert_eq!(events.map(|event| event.weight).collect().unwrap(), [2.0, 2.5]);
}
