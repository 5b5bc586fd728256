use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use firesteel::{Data, prelude::*};
use serde::{Deserialize, Serialize};

use crate::support::*;

/// The table that `peers.py` writes and checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: i64,
    pub name: Option<String>,
    pub score: Option<f64>,
    pub paid: bool,
    pub day: NaiveDate,
    pub at: Option<DateTime<Utc>>,
    pub local: NaiveDateTime,
    pub price: Option<String>,
    pub tags: Option<Vec<Option<String>>>,
    pub lines: Vec<Line>,
    pub address: Option<Address>,
    pub counts: BTreeMap<String, i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    sku: String,
    sizes: Vec<i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    city: String,
    zip: Option<i32>,
}

pub fn orders() -> Vec<Order> {
    serde_json::from_slice(&std::fs::read(stored("orders.json")).unwrap()).unwrap()
}

pub fn with_decimal_price() -> Parquet {
    Parquet::new().column("price", ColumnType::Decimal { precision: 20, scale: 2 })
}

fn round_trip<T: Data>(records: &[T], options: Parquet) -> firesteel::Result<Vec<T>> {
    let folder = Folder::new();
    context().parallelize(records.to_vec()).save_as_parquet_with(folder.path("out"), options)?;
    context().parquet_file(folder.path("out"))?.collect()
}

#[test]
fn sparks_files_read_with_their_nulls_nesting_dates_and_decimals() {
    for name in ["snappy", "gzip", "zstd", "lz4", "legacy", "partitioned"] {
        let mut read = context().parquet_file::<Order>(stored("spark").join(name)).unwrap().collect().unwrap();
        read.sort_by_key(|order| order.id);
        assert_eq!(read, orders(), "{name}");
    }
}

#[test]
fn every_kind_of_record_reads_back_exactly() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Size {
        Small,
        Large,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Id(u64);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Odd {
        #[serde(alias = "key")]
        id: Id,
        size: Option<Size>,
        pair: (char, f32),
        bytes: serde_bytes::ByteBuf,
        wait: std::time::Duration,
    }
    let odd = |size| Odd {
        id: Id(u64::MAX),
        size,
        pair: ('é', 0.1),
        bytes: vec![0, 255].into(),
        wait: std::time::Duration::MAX,
    };
    let odd = [odd(None), odd(Some(Size::Small)), odd(Some(Size::Large))];
    assert_eq!(round_trip(&odd, Parquet::new()).unwrap(), odd);
    assert_eq!(round_trip(&orders(), with_decimal_price()).unwrap(), orders());
    assert_eq!(round_trip(&[("a".to_owned(), 1u8)], Parquet::new()).unwrap(), [("a".to_owned(), 1)]);
    assert_eq!(round_trip(&[Some(1), None], Parquet::new()).unwrap(), [Some(1), None]);
    assert_eq!(round_trip(&[BTreeMap::from([(1, 2)])], Parquet::new()).unwrap(), [BTreeMap::from([(1, 2)])]);
    assert_eq!(round_trip::<Order>(&[], Parquet::new()).unwrap(), []);
}

#[test]
fn a_plain_byte_vector_is_a_binary_column() {
    let (folder, records) = (Folder::new(), [(b"text".to_vec(), Some(vec![vec![0u8, 255], vec![]])), (vec![], None)]);
    assert_eq!(round_trip(&records, Parquet::new()).unwrap(), records);

    context().parallelize([vec![0u8, 255]]).save_as_parquet(folder.path("out")).unwrap();
    let as_bytes = context().parquet_file::<serde_bytes::ByteBuf>(folder.path("out")).unwrap().collect();
    assert_eq!(as_bytes.unwrap(), [[0, 255]]);
    // The error for a type that does not fit shows the column's own.
    assert_fails(context().parquet_file::<bool>(folder.path("out")).unwrap().collect(), &["Binary"]);
}

#[test]
fn what_would_not_read_back_exactly_is_refused() {
    let instants = [vec![DateTime::from_timestamp(0, 123_456_789).unwrap()]];
    assert_fails(round_trip(&instants, Parquet::new()), &["keeps 6 digits", "Parquet::column"]);
    assert_eq!(round_trip(&instants, Parquet::new().column("value", ColumnType::TimestampNanos)).unwrap(), instants);

    let cents = || Parquet::new().column("value", ColumnType::Decimal { precision: 4, scale: 2 });
    assert_fails(round_trip(&["1.005".to_owned()], cents()), &["keeps 2 digits"]);
    assert_fails(round_trip(&["100.00".to_owned()], cents()), &["precision"]);
    assert_fails(round_trip(&[0.29], cents()), &["is a float"]);
    assert_fails(round_trip(&[Some(Some(1))], Parquet::new()), &["could not be told from `None`"]);
    assert_fails(round_trip(&[Ok::<u8, u8>(1)], Parquet::new()), &["an enum with data"]);
    assert_fails(round_trip(&[1], with_decimal_price()), &["no such field"]);
}

#[test]
fn a_null_needs_an_option_and_a_missing_column_is_never_skipped() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Tags {
        tags: Vec<Option<String>>,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Absent {
        id: i64,
        colour: String,
    }
    let (sc, path) = (context(), stored("spark/snappy"));
    assert_fails(sc.parquet_file::<Tags>(&path).unwrap().count(), &[".parquet, row 2", "`tags` has a null"]);
    let skipped = sc.accumulator("bad rows", 0);
    let skipping = || ReadOptions::new().skip_bad_records(&skipped);
    assert_eq!((sc.parquet_file_with::<Tags>(&path, skipping()).unwrap().count(), skipped.value()), (Ok(2), 1));
    assert_fails(sc.parquet_file_with::<Absent>(&path, skipping()).unwrap().count(), &["missing field `colour`"]);
}

#[test]
fn a_file_splits_by_row_group_and_columns_that_the_type_does_not_name_are_not_read() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Wide {
        #[serde(rename = "Order ID")]
        order_id: u32,
        text: String,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Narrow {
        order_id: u32,
    }
    let (folder, sc) = (Folder::new(), context());
    let rows = sc.parallelize_with(0..1000, 1).map(|order_id| Wide { order_id, text: format!("unwanted {order_id}") });
    let output = Output::new(folder.path("out")).compression(Compression::None);
    rows.save_as_parquet_with(output, Parquet::new().row_group_rows(250)).unwrap();

    let mut bytes = std::fs::read(folder.path("out/part-00000.parquet")).unwrap();
    let middle_of_a_page = bytes.windows(12).position(|window| window == b"unwanted 600").unwrap();
    bytes[middle_of_a_page] = 0xff;
    let path = folder.write("damaged.parquet", &bytes);
    assert_fails(sc.parquet_file::<Wide>(&path).unwrap().count(), &["damaged.parquet"]);

    let ids = sc.parquet_file_with::<Narrow>(&path, 40).unwrap().map(|row| row.order_id);
    assert!(ids.collect().unwrap().into_iter().eq(0..1000));
    assert_eq!(Vec::from_iter(partition_sizes(&ids).into_iter().filter(|&count| count > 0)), [250; 4]);

    for len in [0, 3, bytes.len() - 1] {
        assert_fails(
            sc.parquet_file::<Narrow>(folder.write("cut.parquet", &bytes[..len])).unwrap().count(),
            &["cut.parquet"],
        );
    }
}

#[test]
fn a_folder_cannot_have_the_name_of_a_column() {
    let folder = Folder::new();
    let by_day = context().parallelize(orders()).in_folders(["day"], |order| [order.day]);
    assert_fails(by_day.save_as_parquet(folder.path("out")), &["`day` names both a folder and a column"]);
}

#[test]
fn a_nested_name_that_only_nearly_matches_is_an_error() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Outer {
        address: Option<Inner>,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Inner {
        #[serde(rename = "ZIP")]
        zip: Option<i32>,
    }
    assert_fails(context().parquet_file::<Outer>(stored("spark/snappy")).unwrap().count(), &["`ZIP` is \"zip\""]);
}
