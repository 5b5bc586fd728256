//! Groups the rows of CSV files by one column and adds up another, and prints `KEY<tab>COUNT<tab>SUM` sorted by key.
//!
//!     cargo run --release --example csv_summary -- PATH KEY_COLUMN NUMBER_COLUMN
//!
//! A row with no number is counted, and adds nothing to the sum.

use std::io::{BufWriter, Write};

use firesteel::prelude::*;
use rust_decimal::Decimal;

fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [path, key_column, number_column] = &args[..] else {
        anyhow::bail!("usage: csv_summary PATH KEY_COLUMN NUMBER_COLUMN");
    };

    let sc = firesteel::context()?;
    let dialect = Csv::new().columns([key_column, number_column]).trim();
    // Decimals add exactly, so the sums do not depend on how the file was split.
    let mut groups = sc
        .csv_file_with::<(String, Option<Decimal>)>(path, dialect, ReadOptions::new())?
        .map(|(key, number)| (key, (1u64, number.unwrap_or_default())))
        .reduce_by_key(|a, b| (a.0 + b.0, a.1 + b.1))
        .collect()?;
    groups.sort_unstable();

    let mut stdout = BufWriter::new(std::io::stdout().lock());
    for (key, (count, sum)) in groups {
        let key = key.replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r");
        writeln!(stdout, "{key}\t{count}\t{}", sum.normalize())?;
    }
    Ok(stdout.flush()?)
}
