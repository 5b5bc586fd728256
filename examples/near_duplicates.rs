//! Finds groups of articles that are nearly the same, and prints each group's ids on a line.
//!
//!     cargo run --release --example near_duplicates -- examples/data/articles.jsonl
//!
//! MinHash picks the pairs that are worth comparing. Those that prove alike are the edges of a graph, and the groups
//! are its connected components. So a copy of a copy joins the group, however far it has drifted from the original.

use std::collections::BTreeSet;

use anyhow::Context as _;
use firesteel::{pregel::connected_components, prelude::*, stable_hash};
use serde::Deserialize;

const WORDS_IN_SHINGLE: usize = 3;
const LEAST_SIMILARITY: f64 = 0.6;
/// Two articles at the least similarity agree on one of these bands more than 999 times in 1,000.
const BANDS: u8 = 32;
const HASHES_IN_BAND: u8 = 3;

#[derive(Deserialize)]
struct Article {
    id: String,
    text: String,
}

/// The hash of each run of words in a text, or of the whole of a text that is shorter than a run.
type Shingles = BTreeSet<u64>;

fn shingles(text: &str) -> Shingles {
    let text = text.to_lowercase();
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.windows(words.len().clamp(1, WORDS_IN_SHINGLE)).map(stable_hash).collect()
}

/// Two sets have the same least hash as often as they are similar.
fn bucket(shingles: &Shingles, band: u8) -> u64 {
    let least_hash = |row| shingles.iter().map(|shingle| stable_hash(&(band, row, shingle))).min();
    stable_hash(&(0..HASHES_IN_BAND).map(least_hash).collect::<Vec<_>>())
}

fn jaccard_similarity(a: &Shingles, b: &Shingles) -> f64 {
    a.intersection(b).count() as f64 / a.union(b).count() as f64
}

fn main() -> anyhow::Result<()> {
    let path = std::env::args().nth(1).context("usage: near_duplicates PATH")?;
    let sc = firesteel::context()?;
    let articles = sc
        .json_lines_file::<Article>(path)?
        .map(|article| (article.id, shingles(&article.text)))
        .filter(|(_, shingles)| !shingles.is_empty())
        .cache();

    // Each article is paired with the first in its bucket alone, so a million copies make a million pairs. The price is
    // that two alike articles are missed if, in every bucket that they share, the first is unlike them.
    let candidates = articles
        .flat_map(|(id, shingles)| (0..BANDS).map(move |band| (bucket(&shingles, band), id.clone())))
        .group_by_key_sorted(|_bucket, mut ids| {
            let first = ids.next().unwrap_or_default();
            ids.map(move |id| (first.clone(), id))
        })
        .values()
        .distinct();

    let with_shingles = candidates.join(&articles).map(|(a, (b, of_a))| (b, (a, of_a))).join(&articles);
    let alike = with_shingles
        .filter(|(_, ((_, of_a), of_b))| jaccard_similarity(of_a, of_b) >= LEAST_SIMILARITY)
        .map(|(b, ((a, _), _))| (a, b));

    let groups = connected_components(&alike)?.map(|(id, least)| (least, id)).group_by_key().sort_by_key().values();
    for ids in groups.to_local_iter() {
        let mut ids = ids?;
        ids.sort_unstable();
        println!("{}", ids.join(" "));
    }
    Ok(())
}
