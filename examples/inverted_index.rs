//! Builds an inverted index of articles, weighted by TF-IDF, and searches it.
//!
//!     cargo run --release --example inverted_index -- examples/data/articles.jsonl OUTPUT [WORD...]
//!
//! `OUTPUT` gets a JSON line for each term, in order, with the articles in which it weighs most. The articles that best
//! match the words are printed as `SCORE<tab>ID`.

use std::cmp::Ordering;

use anyhow::Context as _;
use firesteel::prelude::*;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

const POSTINGS_FOR_EACH_TERM: usize = 100;
const RESULTS: usize = 5;

#[derive(Deserialize)]
struct Article {
    id: String,
    text: String,
}

/// An article's id, and a term's weight in it.
type Posting = (String, f64);

#[derive(Serialize, Deserialize)]
struct Entry {
    term: String,
    postings: Vec<Posting>,
}

fn terms(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn heaviest_first(a: &Posting, b: &Posting) -> Ordering {
    b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0))
}

fn build(articles: &Rdd<Article>) -> firesteel::Result<Rdd<Entry>> {
    let all_articles = articles.count()? as f64;
    let term_frequencies = articles.flat_map_into(|article, out| {
        let counts = terms(&article.text).counts();
        let length = counts.values().sum::<usize>() as f64;
        out.extend(counts.into_iter().map(|(term, count)| (term, (article.id.clone(), count as f64 / length))));
    });
    let inverse_frequencies = term_frequencies
        .map_values(|_| 1.0)
        .reduce_by_key(|a, b| a + b)
        .map_values(capture!(all_articles => |articles_with_term| f64::ln(all_articles / articles_with_term)));

    Ok(term_frequencies
        .take_ordered_by_key_cmp(POSTINGS_FOR_EACH_TERM, heaviest_first)
        .join(&inverse_frequencies)
        .map_values(|(postings, idf)| postings.into_iter().map(|(id, tf)| (id, tf * idf)).collect())
        .sort_by_key()
        .map(|(term, postings)| Entry { term, postings }))
}

fn search(index: &Rdd<Entry>, query: Vec<String>) -> firesteel::Result<Vec<Posting>> {
    index
        .filter(capture!(query => |entry| query.contains(&entry.term)))
        .flat_map(|entry| entry.postings)
        .reduce_by_key(|a, b| a + b)
        .take_ordered_cmp(RESULTS, heaviest_first)
}

fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let (input, output) = args.next_tuple().context("usage: inverted_index INPUT OUTPUT [WORD...]")?;
    let query = terms(&args.join(" ")).collect();

    let sc = firesteel::context()?;
    build(&sc.json_lines_file(input)?)?.save_as_json_lines(&output)?;
    for (id, score) in search(&sc.json_lines_file(&output)?, query)? {
        println!("{score:.4}\t{id}");
    }
    Ok(())
}
