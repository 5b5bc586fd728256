use std::{collections::BTreeMap, fmt::Debug};

use firesteel::{Data, prelude::*};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    city: String,
    unit_price: f64,
    note: Option<String>,
}

fn sales() -> Vec<Sale> {
    let sale =
        |city: &str, unit_price, note: Option<&str>| Sale { city: city.into(), unit_price, note: note.map(Into::into) };
    vec![sale("Zürich", 1.5, None), sale("Oslo", -2.0, Some("a, \"b\"; c"))]
}

fn read_with<T: Data>(
    contents: impl AsRef<[u8]>,
    dialect: Csv,
    options: impl Into<ReadOptions>,
) -> firesteel::Result<Vec<T>> {
    let folder = Folder::new();
    context().csv_file_with(folder.write("data.csv", contents), dialect, options)?.collect()
}

fn read<T: Data>(contents: impl AsRef<[u8]>) -> firesteel::Result<Vec<T>> {
    read_with(contents, Csv::new(), ReadOptions::new())
}

fn written<T: Data>(records: &[T], dialect: Csv) -> firesteel::Result<String> {
    let folder = Folder::new();
    context().parallelize_with(records.to_vec(), 1).save_as_csv_with(folder.path("out"), dialect)?;
    Ok(folder.read(&format!("out/{}", folder.names("out")[1])))
}

#[track_caller]
fn assert_round_trip<T: Data + Debug + PartialEq>(records: &[T], dialect: Csv) {
    let text = written(records, dialect.clone()).unwrap();
    assert_eq!(read_with::<T>(&text, dialect, 3).unwrap(), records, "{text:?}");
}

const CLEAN: &str = "city,unit_price,note\nZürich,1.5,\nOslo,-2.0,\"a, \"\"b\"\"; c\"\n";

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let with_delimiter = |delimiter| CLEAN.replace(", ", "\0").replace(',', delimiter).replace('\0', ", ");
    let variants = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}").into_bytes(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.trim_end().into(),
        format!("\n,,\n{}", CLEAN.replace('\n', "\n\n  \n,,\n")).into(),
        CLEAN.replace('\n', ",\n").into(),
        CLEAN.replace("city,unit_price,note", " CITY ,\"Unit Price\",Note").replace("1.5", " 1.5 ").into(),
        "id,note,unit_price,city\n1,,1.5,Zürich\n2,\"a, \"\"b\"\"; c\",-2,Oslo\n".into(),
        with_delimiter(";").into(),
        with_delimiter("|").into(),
        format!("sep=;\n{}", with_delimiter(";")).into(),
        format!("Sales by city, 2024\nCity,,\n\n{CLEAN}").into(),
        utf16(&format!("Sales\t\t\r\n{}", with_delimiter("\t"))),
    ];
    for variant in variants {
        for count in [1, 2, 30] {
            let records = read_with::<Sale>(&variant, Csv::new(), count);
            assert_eq!(records, Ok(sales()), "{:?} in {count}", String::from_utf8_lossy(&variant));
        }
    }
}

#[test]
fn a_blank_cell_is_none_for_a_number_or_a_date_even_in_quotes() {
    let rows = read::<(Option<u8>, Option<String>, Option<chrono::NaiveDate>, u8)>("\"\",\"\",\"\",1\n , , ,2\n");
    assert_eq!(rows, Ok(vec![(None, Some(String::new()), None, 1), (None, Some(" ".to_owned()), None, 2)]));
}

#[test]
fn quoted_line_breaks_give_the_same_rows_at_every_split_size() {
    let contents = "\u{feff}A title\r\nkey,\"te\nxt\"\r\n1,\"a\r\n2,b\n\"\n3,5\" pipe\n\
                    4,\"\"\"\n\"\"\"\r5,\"\n\n,\"\"\n6,é\"\n7,€\"\"";
    let expected = [(1, "a\r\n2,b\n"), (3, "5\" pipe"), (4, "\"\n\""), (5, "\n\n,\"\n6,é"), (7, "€\"\"")];
    for count in 1..=contents.len() {
        let rows = read_with::<(u8, String)>(contents, Csv::new().columns(["key", "text"]), count).unwrap();
        assert_eq!(rows, expected.map(|(key, text)| (key, text.to_owned())), "{count} partitions");
    }
}

#[test]
fn quoted_rows_survive_the_edges_of_buffers() {
    let mut rows = Vec::from_iter((0..40_000).map(|number| (number, format!("a\n\"{number}\",\r\nb"))));
    rows[20_000].1 = "long\n".repeat(200_000);
    assert_round_trip(&rows, Csv::new());
}

#[test]
fn a_bad_record_is_an_error_with_its_file_line_and_column() {
    let bad = |row: &[u8], expected: &[&str]| {
        let contents = [b"city,unit_price,note\r\nOslo,1,\"two\nlines\"\r\n", row, b"\r\nRome,2,\r\n"].concat();
        for count in [1, 9] {
            assert_fails(read_with::<Sale>(&contents, Csv::new(), count), &[&["data.csv, line 4"], expected].concat());
        }
    };
    bad(b"Bern,cheap,", &["column 2 (unit_price)", "\"cheap\" cannot be read as f64"]);
    bad(b"Bern,,", &["column 2", "Option<f64>"]);
    bad(b"Bern,\"1,5\",", &["Csv::decimal_comma"]);
    bad(b"Bern,1", &["column 3", "has 2 cells, but the header has 3"]);
    bad(b"Bern,1,a,b", &["column 4", "has 4 cells"]);
    bad(b"\"Be\"rn,1,", &["column 1", "outside the cell's quotes"]);
    bad(b"Bern,1, \"a\"", &["column 3", "outside the cell's quotes"]);
    bad(b"Bern,1,\"open", &["never closed"]);
    bad(b"B\xe9rn,1,", &["column 1 (city)", "not UTF-8"]);
}

#[test]
fn what_is_ambiguous_is_an_error_that_names_the_option() {
    assert_fails(read::<Sale>("Oslo,1,\n"), &["no header names any of city, unit_price, note", "Csv::header(false)"]);
    assert_fails(read::<Sale>("city,note\nOslo,\n"), &["no column `unit_price`"]);
    assert_fails(read::<Sale>("City,CITY,unit_price\n"), &["columns 1 and 2 could both be `city`"]);
    assert_fails(read::<Sale>(format!("Rome,3,early\n{CLEAN}")), &["line 1", "Csv::skip_lines"]);
    assert_fails(read::<(String, String)>("1,5;2,5\n3,5;4,5\n"), &["',' or ';'", "Csv::delimiter"]);
    assert_fails(read::<(u8, u8)>("1,2,3\n"), &["has 3 cells, but the record has 2"]);
    assert_fails(read::<BTreeMap<String, String>>("Title\na;b\n1;2\n"), &["Csv::skip_lines"]);

    assert_eq!(read_with(format!("Rome,3,early\n{CLEAN}"), Csv::new().skip_lines(1), 9), Ok(sales()));
    assert_eq!(read_with("1,5;2,5\n", Csv::new().delimiter(';').decimal_comma(), 1), Ok(vec![(1.5, 2.5)]));
    assert_eq!(read_with("Zürich , 1.5, NA", Csv::new().header(false).trim().null("NA"), 1), Ok(sales()[..1].to_vec()));
    assert_eq!(read_with("\"a\t1\n", Csv::tsv().no_quoting(), 4), Ok(vec![("\"a".to_owned(), 1)]));
}

#[test]
fn skipping_counts_bad_rows_but_never_hides_a_fault_of_the_whole_file() {
    let skipped = context().accumulator("bad rows", 0);
    let read =
        |contents: &str| read_with::<Sale>(contents, Csv::new(), ReadOptions::from(5).skip_bad_records(&skipped));
    assert_eq!(read(&format!("{CLEAN}Bern,cheap,\nshort\n\"a\"b,1,\n")), Ok(sales()));
    assert_eq!(skipped.value(), 3);
    assert_fails(read("city,note\nOslo,\n"), &["no column `unit_price`"]);
    assert_fails(read(&format!("{CLEAN}\"open,1,\nRome,2,\n")), &["never closed"]);
    assert_fails(read(&format!("{CLEAN}\"Bern,1,\nRome,2,\n\"Pisa\",3,\n")), &["line 4", "stray quote"]);
    assert_fails(read(&format!("{CLEAN}\"Bern,1,\nRome,2,\nPisa,3,5\"\n")), &["line 4", "stray quote"]);
    assert_eq!(read(&format!("{CLEAN}Bern,cheap,\"two\nlines\"\n")), Ok(sales()));

    let wide = format!("\"a\"{}\nb\n", ",".repeat(1 << 21));
    let options = ReadOptions::from(1).skip_bad_records(&skipped);
    assert_fails(read_with::<Vec<String>>(wide, Csv::new().delimiter(','), options), &["more than 1048576 cells"]);
}

#[test]
fn a_backslash_that_escapes_nothing_is_kept() {
    let rows = read_with::<Vec<String>>(r#""C:\temp, x",a\\b,"\\\"""""#, Csv::new().backslash_escapes(), 1);
    assert_eq!(rows.unwrap(), [[r"C:\temp, x", r"a\\b", r#"\"""#]]);
}

#[test]
fn without_quoting_text_that_would_not_read_back_is_refused() {
    let (bare, text) = (|| Csv::new().no_quoting().null("NA"), str::to_owned);
    assert_fails(written(&[text("")], bare()), &["Csv::no_quoting"]);
    assert_fails(written(&[(text(""), text(" "))], bare()), &["Csv::no_quoting"]);
    assert_fails(written(&[(1, Some(text("")))], bare()), &["Csv::no_quoting"]);
    assert_fails(written(&[(1, Some(text("NA")))], bare()), &["Csv::no_quoting"]);
    assert_fails(written(&[text(" padded")], bare().trim()), &["Csv::no_quoting"]);
    assert_round_trip(&[(Some(1), text("")), (None, text("NA"))], bare());
}

#[test]
fn text_that_looks_like_a_number_stays_text() {
    let values = [json!("123"), json!(123), json!("true"), json!(true), json!("-1.5"), json!(-1.5)];
    for dialect in [Csv::new(), Csv::spreadsheet()] {
        assert_round_trip(&Vec::from_iter(values.iter().cloned().enumerate()), dialect.clone());
        assert_round_trip(&values.clone().map(|value| BTreeMap::from([("a".to_owned(), value)])), dialect);
    }
}

#[test]
fn without_quoting_text_is_refused_where_its_type_would_read_it_as_another_value() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Entry {
        zip: String,
        extra: Option<Value>,
    }
    let (bare, entry) = (|| Csv::tsv().no_quoting(), |extra| [Entry { zip: "123".to_owned(), extra: Some(extra) }]);
    for text in ["123", "-1.5", "true", ""] {
        assert_fails(written(&entry(json!(text)), bare()), &[&format!("in column 2, {text:?}"), "Csv::no_quoting"]);
        assert_fails(written(&[(1, json!(text))], bare()), &["in column 2", "Csv::no_quoting"]);
        assert_fails(written(&[vec![json!(1), json!(text)]], bare()), &["in column 2", "Csv::no_quoting"]);
        assert_fails(written(&[json!({"a": 1, "b": text})], bare()), &["in column 2", "Csv::no_quoting"]);
    }
    for value in [json!(123), json!(true), json!("12 Main Street")] {
        assert_round_trip(&entry(value), bare());
    }
}

#[test]
fn a_value_that_would_read_back_as_another_is_quoted_or_refused() {
    assert_round_trip(&[(1, Some(-999)), (2, None)], Csv::new().null("-999"));
    assert_fails(written(&[Some(-999)], Csv::new().null("-999").no_quoting()), &["Csv::no_quoting"]);
    assert_fails(written(&[json!(1.5)], Csv::new().decimal_comma()), &["1,5 would read back as text"]);
    assert_fails(written(&[(1, Some(None::<u8>))], Csv::new()), &["would read back as `None`"]);
}

#[test]
fn a_row_of_nulls_that_would_be_read_as_blank_is_refused_unless_nulls_have_a_spelling() {
    #[track_caller]
    fn check<T: Data + Debug + PartialEq>(records: &[T]) {
        assert_fails(written(records, Csv::new()), &["passed over as blank", "Csv::null"]);
        assert_round_trip(records, Csv::new().null("NA"));
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Extra {
        b: Option<u8>,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Flattened {
        a: Option<u8>,
        #[serde(flatten)]
        extra: Extra,
    }
    check(&[vec![Some(1)], vec![None]]);
    check(&[json!(1), Value::Null]);
    check(&[json!(1), Value::Null].map(|value| BTreeMap::from([("a".to_owned(), value)])));
    check(&[Some(1), None].map(|a| Flattened { a, extra: Extra { b: None } }));
    assert_round_trip(&[vec![Some(1)], vec![None, None]], Csv::new());
    assert_round_trip(&[vec![Some(1)], vec![None]], Csv::new().columns(["a"]));
}

#[test]
fn trimming_spares_every_kind_of_space_that_was_saved() {
    let texts = ["\u{a0}a", "a\u{3000}", "\u{b}", " a "].map(|text| Some(text.to_owned()));
    assert_round_trip(&texts, Csv::new().trim());
}

#[test]
fn only_an_option_may_be_skipped() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Terse {
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        paid: bool,
    }
    let terse = |note, paid| Terse { note, paid };
    assert_eq!(written(&[terse(Some(1), true), terse(None, true)], Csv::new()).unwrap(), "note,paid\n1,true\n,true\n");
    assert_eq!(written(&[terse(None, true)], Csv::new()).unwrap(), "note,paid\n,true\n");
    let refusal = "a field is skipped, but is not an `Option`";
    assert_fails(written(&[terse(None, true), terse(None, false)], Csv::new()), &["in column 2", refusal]);
    assert_fails(written(&[terse(None, false), terse(None, false)], Csv::new()), &["in column 2", refusal]);
    assert_fails(written(&[(7, terse(None, false))], Csv::new()), &["in column 3", refusal]);
}

#[test]
fn a_maps_columns_are_sorted_unless_they_are_listed() {
    let map = |keys: &str| [std::collections::HashMap::<_, _>::from_iter(keys.chars().map(String::from).zip(1..))];
    assert_eq!(written(&map("abcdefgh"), Csv::new()).unwrap(), "a,b,c,d,e,f,g,h\n1,2,3,4,5,6,7,8\n");
    assert_eq!(written(&map("ab"), Csv::new().columns(["b", "a"])).unwrap(), "b,a\n2,1\n");
    assert_fails(written(&map("ab"), Csv::new().columns(["x", "y"])), &["must list its keys"]);
}

#[test]
fn a_map_reads_the_columns_that_are_listed() {
    let maps = read_with("a,B,c\n1,2,3\n", Csv::new().columns(["b", "a"]), 1);
    assert_eq!(maps, Ok(vec![BTreeMap::from([("a".to_owned(), 1), ("b".to_owned(), 2)])]));
}

#[test]
fn a_key_that_the_header_would_lose_is_refused() {
    let maps = |key: &str| [1, 2].map(|value| BTreeMap::from([(key.to_owned(), value)]));
    for key in ["a ", ""] {
        assert_fails(written(&maps(key), Csv::new()), &[&format!("the key {key:?} would not read back")]);
    }
    assert_round_trip(&maps("a "), Csv::new().columns(["a "]));
}

#[test]
fn a_row_past_the_limit_is_refused() {
    let contents = format!("1,\"{}", "never closed\n".repeat(200_000));
    let options = ReadOptions::new().max_record_size(300_000);
    assert_fails(read_with::<(u8, String)>(contents, Csv::new(), options), &["line 1", "max_record_size"]);
}

#[test]
fn structs_and_maps_get_a_header_and_tuples_do_not() {
    assert_eq!(written(&sales(), Csv::new()).unwrap(), CLEAN);
    assert_eq!(written(&[("a".to_owned(), (1, true))], Csv::tsv()).unwrap(), "a\t1\ttrue\n");
    assert_eq!(written(&[(1, 2)], Csv::new().columns(["x", "y"])).unwrap(), "x,y\n1,2\n");
    assert_fails(written(&[(1, vec![2])], Csv::new()), &["nested value"]);
    let uneven = [BTreeMap::from([("a".to_owned(), 1)]), BTreeMap::from([("b".to_owned(), 2)])];
    assert_fails(written(&uneven, Csv::new()), &["not those of the file's first record"]);
}

#[test]
fn every_kind_of_row_reads_back_exactly() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Size {
        Small,
        Large,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Sparse {
        a: Option<u128>,
        size: Option<Size>,
    }
    let sparse = [Sparse { a: None, size: None }, Sparse { a: Some(u128::MAX), size: Some(Size::Large) }];
    assert_round_trip(&sparse, Csv::new());
    assert_round_trip(&[('x', sparse[1].clone(), Size::Small)], Csv::new());
    assert_round_trip(&[None, Some(String::new()), None, Some(" ".to_owned()), None], Csv::new());
    assert_round_trip(&[None, Some("NA".to_owned())], Csv::new().null("NA"));
    assert_round_trip(&[f64::INFINITY, f64::MIN_POSITIVE, 0.1 + 0.2], Csv::new().decimal_comma());
    assert_round_trip(&[vec![1, 2, 3], vec![4], vec![5, 6]], Csv::new());
    let map =
        |a: &str, b: &str| std::collections::HashMap::from([("a".to_owned(), a.to_owned()), ("b".into(), b.into())]);
    assert_round_trip(&Vec::from_iter((0..20).map(|number| map(&number.to_string(), ""))), Csv::new());
}

#[test]
fn the_spreadsheet_dialect_keeps_text_from_running_as_a_formula() {
    let rows = ["=1+1", " @cmd", "-2", "\t=3", "'quoted", "plain"].map(|text| (text.to_owned(), -1));
    let text = written(&rows, Csv::spreadsheet().columns(["=name", "n"])).unwrap();
    assert_eq!(
        text,
        "\u{feff}'=name,n\r\n'=1+1,-1\r\n' @cmd,-1\r\n'-2,-1\r\n\"'\t=3\",-1\r\n''quoted,-1\r\nplain,-1\r\n"
    );
    assert_round_trip(&rows, Csv::spreadsheet().columns(["=name", "n"]));
}

#[test]
fn a_column_that_is_only_in_the_folders_name_fills_its_field() {
    let folder = Folder::new();
    folder.write("sales/city=Z%C3%BCrich/note=__HIVE_DEFAULT_PARTITION__/part-0.csv", "unit_price\n1.5\n");
    assert_eq!(context().csv_file::<Sale>(folder.path("sales")).unwrap().collect().unwrap(), sales()[..1]);
}

const AWKWARD_TEXT: &str = r#"[a",;|\t\r\n é\\\u{feff}]{0,5}"#;

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_text_reads_back_exactly_in_any_number_of_partitions(
        rows in prop::collection::vec((AWKWARD_TEXT, prop::option::of(AWKWARD_TEXT)), 1..8),
        dialect in dialects(),
        count in 1..60usize,
    ) {
        let text = written(&rows, dialect.clone()).unwrap();
        prop_assert_eq!(read_with(text, dialect, count), Ok(rows));
    }

    #[test]
    fn any_bytes_give_the_result_of_a_sequential_read(
        pieces in prop::collection::vec(r#"a|,|\n|\r|"|a"|,"[a\n\\,]{0,3}"[,\n]"#, 0..12),
        dialect in dialects(),
        count in 2..40usize,
    ) {
        let skipped = context().accumulator("bad rows", 0);
        let options = |count: usize| ReadOptions::from(count).skip_bad_records(&skipped);
        let dialect = dialect.delimiter(',');
        let read = |count| read_with::<Vec<String>>(pieces.concat(), dialect.clone(), options(count)).ok();
        prop_assert_eq!(read(count), read(1));
    }
}

fn dialects() -> impl Strategy<Value = Csv> {
    prop::sample::select(vec![Csv::new(), Csv::new().backslash_escapes(), Csv::spreadsheet()])
}
