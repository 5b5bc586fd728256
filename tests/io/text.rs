use std::{collections::BTreeMap, fs};

use base64::prelude::*;
use firesteel::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

/// What Apache Spark 4.3 made of some files.
#[derive(Deserialize)]
struct SparkCase {
    name: String,
    files: BTreeMap<String, String>,
    call: String,
    path: String,
    min_partitions_up_to: usize,
    expect: Expected,
}

#[derive(Deserialize)]
struct Expected {
    kind: String,
    value: Value,
}

impl SparkCase {
    fn run(&self, folder: &Folder, options: ReadOptions) -> firesteel::Result<Vec<Value>> {
        let root = folder.root().to_str().unwrap();
        let path = self.path.replace("$ROOT", root);
        Ok(match self.call.as_str() {
            "text_file" => context().text_file_with(path, options)?.collect()?.into_iter().map(Value::from).collect(),
            _ => {
                let files = context().whole_text_files_with(path, options)?.collect()?;
                files.iter().map(|(path, contents)| json!([path[root.len() + 1..], contents])).collect()
            }
        })
    }
}

#[test]
fn lines_are_sparks_unless_spark_loses_or_mangles_data() {
    let cases = fs::read_to_string(stored("spark-text-files.jsonl")).unwrap();
    assert_eq!(cases.lines().count(), 35);
    for case in cases.lines().map(|line| serde_json::from_str::<SparkCase>(line).unwrap()) {
        let folder = Folder::new();
        for (name, contents) in &case.files {
            folder.write(name, BASE64_STANDARD.decode(contents).unwrap());
        }
        for count in 1..=case.min_partitions_up_to {
            let options = ReadOptions::new().min_partitions(count);
            let mut result = case.run(&folder, options.clone());
            if case.expect.value.to_string().contains('\u{fffd}') {
                assert_fails(
                    result,
                    &["not UTF-8", "line 2, column 4", "ReadOptions::lossy"][..if count == 1 { 3 } else { 1 }],
                );
                result = case.run(&folder, options.lossy());
            }
            match (case.expect.kind.as_str(), case.expect.value.as_str()) {
                _ if case.name == "whole_nested" => assert_fails(result, &["inner", "a folder inside a folder"]),
                (_, Some("nested_directory")) => assert_fails(result, &["inner", "a folder inside a folder"]),
                (_, Some("not_found")) if case.name == "hidden_file_by_name" => assert_fails(result, &["are skipped"]),
                (_, Some("not_found")) => assert_fails(result, &["no such file"]),
                (_, Some("corrupt")) => assert_fails(result, &["a.gz"]),
                ("ordered", _) => assert_eq!(Value::from(result.unwrap()), case.expect.value, "{}", case.name),
                _ => {
                    let multiset = |values: &[Value]| sorted(values.iter().map(Value::to_string).collect());
                    let expected = case.expect.value.as_array().unwrap();
                    assert_eq!(multiset(&result.unwrap()), multiset(expected), "{}", case.name);
                }
            }
        }
    }
}

#[test]
fn a_multi_byte_delimiter_gives_the_same_records_at_every_split_size() {
    let folder = Folder::new();
    for (delimiter, contents) in
        [("<€>", "a<€>b<€<€><€>é\n>€<€>z"), ("aa", "xaaayaaaazaaaaa!"), ("\n\n", "a\n\n\nb\n\n")]
    {
        let path = folder.write("records", contents);
        for count in 1..=contents.len() {
            let options = ReadOptions::new().line_delimiter(delimiter).min_partitions(count);
            let records = context().text_file_with(&path, options).unwrap().collect().unwrap();
            assert_eq!(records, contents.split_terminator(delimiter).collect::<Vec<_>>(), "{count} partitions");
        }
    }
}

#[test]
fn lines_survive_the_edges_of_buffers() {
    let folder = Folder::new();
    // Three bytes to a line puts a CRLF across every second edge, and one line is longer than several buffers.
    let mut lines = vec!["x".to_owned(); 400_000];
    lines.insert(300_000, "é".repeat(1 << 20));
    let path = folder.write("long", lines.join("\r\n"));
    for count in [1, 7] {
        assert!(context().text_file_with(&path, count).unwrap().collect().unwrap() == lines);
    }
}

#[test]
fn utf16_is_known_by_its_mark_and_other_encodings_by_name() {
    let folder = Folder::new();
    let path = folder.write("utf16", utf16("añb\r\n\u{a0a}🔥\r\n"));
    for count in 1..=20 {
        assert_eq!(context().text_file_with(&path, count).unwrap().collect().unwrap(), ["añb", "\u{a0a}🔥"]);
    }
    let lone_surrogate = folder.write("broken", [utf16("a"), vec![0x00, 0xd8, b'b', 0]].concat());
    assert_fails(context().text_file(lone_surrogate).unwrap().collect(), &["broken", "not UTF-16LE"]);
    let lossy = context().text_file_with(folder.path("broken"), ReadOptions::new().lossy()).unwrap();
    assert_eq!(lossy.collect().unwrap(), ["a\u{fffd}b"]);
    let long = "a🔥".repeat(100_000);
    assert!(context().text_file(folder.write("long", utf16(&long))).unwrap().collect().unwrap() == [long]);

    for bytes in [b"\xff\xfe\0\0a\0\0\0", b"\0\0\xfe\xff\0\0\0a"] {
        assert_fails(context().text_file(folder.write("wide", bytes)).unwrap().collect(), &["wide", "UTF-32"]);
    }

    let latin = folder.write("latin", b"caf\xe9\n");
    let read = |label| context().text_file_with(&latin, ReadOptions::new().encoding(label))?.collect();
    assert_eq!(read("windows-1252").unwrap(), ["café"]);
    assert_fails(read("klingon"), &["klingon", "not an encoding"]);
    assert_eq!(context().byte_lines(&latin).unwrap().collect().unwrap(), [b"caf\xe9"]);
}

#[test]
fn bad_lines_are_skipped_only_on_request_and_counted() {
    let folder = Folder::new();
    let path = folder.write("mixed", b"one\n\xff\ntwo\nthr\xffee\n");
    let skipped = context().accumulator("bad lines", 0);
    let lines = context().text_file_with(path, ReadOptions::new().skip_bad_records(&skipped)).unwrap();
    assert_eq!(lines.collect().unwrap(), ["one", "two"]);
    assert_eq!(skipped.value(), 2);
}

#[test]
fn a_line_past_the_limit_is_refused_at_every_split_size() {
    let folder = Folder::new();
    let path = folder.write("wide", format!("short\n{}\nshort\n", "x".repeat(101)));
    for count in 1..=20 {
        let read =
            |limit| context().text_file_with(&path, ReadOptions::new().max_record_size(limit).min_partitions(count));
        assert_eq!(read(101).unwrap().count().unwrap(), 3);
        assert_fails(read(100).unwrap().count(), &["wide, line 2", "max_record_size"]);
    }
}

#[test]
fn a_line_of_a_terabyte_is_refused_without_being_read() {
    let folder = Folder::new();
    let path = folder.write("sparse", "");
    fs::File::options().write(true).open(&path).unwrap().set_len(1 << 40).unwrap();
    let lines = context().text_file_with(path, ReadOptions::new().max_record_size(1 << 20)).unwrap();
    assert_fails(lines.take(1), &["sparse, line 1", "larger than 1.0 MiB"]);
}

#[test]
fn every_codec_reads_all_members_and_refuses_a_file_that_is_cut_short() {
    let folder = Folder::new();
    let lines = Vec::from_iter((0..2000).map(|number| format!("line {number}")));
    for (compression, extension) in [(Compression::Gzip, "gz"), (Compression::Zstd, "zst"), (Compression::Bzip2, "bz2")]
    {
        let output = Output::new(folder.path(extension)).compression(compression);
        context().parallelize_with(lines.clone(), 2).save_as_text_file(output).unwrap();
        let members =
            [0, 1].map(|part| fs::read(folder.path(&format!("{extension}/part-0000{part}.{extension}"))).unwrap());
        let (joined, name) = (members.concat(), format!("joined.{extension}"));
        assert_eq!(context().text_file(folder.write(&name, &joined)).unwrap().collect().unwrap(), lines);
        for len in [5, members[0].len() + 5, joined.len() - 1] {
            assert_fails(context().text_file(folder.write(&name, &joined[..len])).unwrap().count(), &[&name]);
        }
    }
}

#[test]
fn saved_lines_read_back_exactly_or_are_refused() {
    let folder = Folder::new();
    let lines = ["\u{feff}marked", "", " padded ", "\u{feff}", ""].map(String::from);
    context().parallelize_with(lines.clone(), 1).save_as_text_file(folder.path("exact")).unwrap();
    assert_eq!(context().text_file(folder.path("exact")).unwrap().collect().unwrap(), lines);

    let two_lines = context().parallelize(["one\ntwo".to_owned()]);
    assert_fails(two_lines.save_as_text_file(folder.path("broken")), &["has a line break"]);
    assert_eq!(folder.names(""), ["exact"]);
}
