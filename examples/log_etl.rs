//! Turns request logs in JSON lines into Parquet, with a folder for each day.
//!
//!     cargo run --release --features parquet --example log_etl -- examples/data/requests.jsonl OUTPUT
//!
//! Lines that are not requests are skipped, and counted.

use chrono::{DateTime, SubsecRound, Utc};
use firesteel::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Request {
    time: DateTime<Utc>,
    path: String,
    status: u16,
    millis: f64,
    user: Option<String>,
}

fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, output] = &args[..] else { anyhow::bail!("usage: log_etl INPUT OUTPUT") };

    let sc = firesteel::context()?;
    let skipped = sc.accumulator("bad lines", 0);
    let requests = sc.json_lines_file_with::<Request>(input, ReadOptions::new().skip_bad_records(&skipped))?;
    requests
        .filter(|request| request.path != "/health")
        .map(|request| Request { time: request.time.trunc_subsecs(6), ..request })
        .in_folders(["day"], |request| [request.time.date_naive()])
        .save_as_parquet(Output::new(output).compression(Compression::Zstd))?;

    println!("saved: {}", sc.parquet_file::<Request>(output)?.count()?);
    println!("skipped: {}", skipped.value());
    Ok(())
}
