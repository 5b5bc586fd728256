//! Counts the words of text files, and prints `COUNT<tab>WORD` with the most frequent first.
//!
//!     cargo run --release --example word_count -- PATH [TOP]

use std::{
    cmp::Reverse,
    io::{BufWriter, Write},
};

use anyhow::Context as _;
use compact_str::CompactString;
use firesteel::prelude::*;

fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let path = args.next().context("usage: word_count PATH [TOP]")?;
    let top = args.next().map(|top| top.parse()).transpose().context("TOP must be a whole number")?;

    let sc = firesteel::context()?;
    let ranked = sc
        .text_file(path)?
        .flat_map_into(|line, out| out.extend(line.split_whitespace().map(|word| (CompactString::new(word), 1u64))))
        .reduce_by_key(|a, b| a + b)
        .map(|(word, count)| (Reverse(count), word));
    let mut rows = ranked.collect()?;
    rows.sort_unstable();
    rows.truncate(top.unwrap_or(usize::MAX));

    let mut stdout = BufWriter::new(std::io::stdout().lock());
    for (Reverse(count), word) in rows {
        writeln!(stdout, "{count}\t{word}")?;
    }
    Ok(stdout.flush()?)
}
