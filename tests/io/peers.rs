//! Interchange with pyarrow and DuckDB. `PEERS_PYTHON` names a Python that has both.

use std::{path::Path, process::Command};

use chrono::NaiveDate;
use firesteel::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    parquet::{Order, orders, with_decimal_price},
    support::*,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct FlatOrder {
    id: i64,
    name: Option<String>,
    score: Option<f64>,
    paid: bool,
    day: NaiveDate,
    price: Option<String>,
}

fn flat_orders() -> Vec<FlatOrder> {
    let flatten = |Order { id, name, score, paid, day, price, .. }| FlatOrder { id, name, score, paid, day, price };
    orders().into_iter().map(flatten).collect()
}

fn peers(command: &str, folder: &Folder) {
    let python = std::env::var("PEERS_PYTHON").unwrap_or_else(|_| "python3".to_owned());
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/io/peers.py");
    assert!(Command::new(python).arg(script).arg(command).arg(folder.root()).status().unwrap().success());
}

#[test]
fn sparks_csv_reads_with_backslash_escapes() {
    let read =
        |dialect, count: usize| context().csv_file_with::<FlatOrder>(stored("spark/csv"), dialect, count)?.collect();
    assert_eq!(read(Csv::new().backslash_escapes(), 9), Ok(flat_orders()));
    assert_fails(read(Csv::new(), 1), &["Csv::backslash_escapes"]);
}

#[test]
#[ignore = "needs pyarrow and DuckDB"]
fn we_read_what_pyarrow_and_duckdb_write() {
    let (folder, sc) = (Folder::new(), context());
    peers("write", &folder);
    assert_eq!(folder.names("").len(), 19);
    for name in folder.names("") {
        if name.ends_with(".parquet") {
            let mut read = sc.parquet_file::<Order>(folder.path(&name)).unwrap().collect().unwrap();
            read.sort_by_key(|order| order.id);
            assert_eq!(read, orders(), "{name}");
        } else {
            assert_eq!(
                sc.csv_file::<FlatOrder>(folder.path(&name)).unwrap().collect().unwrap(),
                flat_orders(),
                "{name}"
            );
        }
    }
}

#[test]
#[ignore = "needs pyarrow and DuckDB"]
fn pyarrow_and_duckdb_read_what_we_write() {
    let (folder, sc) = (Folder::new(), context());
    let (nested, flat) = (sc.parallelize_with(orders(), 4), sc.parallelize_with(flat_orders(), 1));
    nested.save_as_parquet_with(folder.path("parquet-default"), with_decimal_price()).unwrap();
    let by_label = nested.in_folders(["label"], |order| [if order.paid { "a/b = ü%" } else { "" }]);
    by_label.save_as_parquet_with(folder.path("partitioned"), with_decimal_price()).unwrap();
    for compression in [Compression::None, Compression::Gzip, Compression::Zstd, Compression::Bzip2] {
        let output = |format| Output::new(folder.path(&format!("{format}-{compression:?}"))).compression(compression);
        flat.save_as_csv(output("csv")).unwrap();
        let saved = nested.save_as_parquet_with(output("parquet"), with_decimal_price());
        assert_eq!(saved.is_ok(), compression != Compression::Bzip2);
    }
    peers("check", &folder);
}
