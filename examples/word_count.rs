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

/// Splits at ASCII whitespace, as `tr -s '[:space:]'` does.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', '\x0b', '\x0c']).filter(|word| !word.is_empty())
}

fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let path = args.next().context("usage: word_count PATH [TOP]")?;
    let top = args.next().map(|top| top.parse()).transpose().context("TOP must be a whole number")?;

    let sc = firesteel::context()?;
    let ranked = sc
        .text_file(path)?
        .flat_map_into(|line, out| out.extend(words(&line).map(|word| (CompactString::new(word), 1u64))))
        .reduce_by_key(|a, b| a + b)
        .map(|(word, count)| (Reverse(count), word));
    let rows = match top {
        Some(top) => ranked.take_ordered(top)?,
        None => ranked.sort_by(Clone::clone).collect()?,
    };

    let mut stdout = BufWriter::new(std::io::stdout().lock());
    for (Reverse(count), word) in rows {
        writeln!(stdout, "{count}\t{word}")?;
    }
    Ok(stdout.flush()?)
}
