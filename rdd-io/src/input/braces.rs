//! The `{a,b}` of a pattern, which the `glob` crate leaves out.

use std::io;

use crate::error::invalid;

/// More alternatives than this in one pattern are surely a mistake.
const MOST_ALTERNATIVES: usize = 100_000;

/// How many braces are open after each character.
fn nesting(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices().scan(0usize, |depth, (index, letter)| {
        *depth = (*depth + usize::from(letter == '{')).saturating_sub(usize::from(letter == '}'));
        Some((index, letter, *depth))
    })
}

pub(super) fn split_outside_braces(text: &str) -> Vec<&str> {
    let commas = nesting(text).filter(|&(_, letter, depth)| letter == ',' && depth == 0).map(|(index, ..)| index);
    let mut start = 0;
    commas.chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

pub(super) fn expand_braces(pattern: &str) -> io::Result<Vec<String>> {
    let (mut expanded, mut waiting) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = waiting.pop() {
        let Some(open) = pattern.find('{') else {
            expanded.push(pattern);
            continue;
        };
        let (before, group) = pattern.split_at(open);
        let (close, ..) =
            nesting(group).find(|&(.., depth)| depth == 0).ok_or_else(|| invalid("a `{` is not closed"))?;
        let after = &group[close + 1..];
        waiting.extend(split_outside_braces(&group[1..close]).iter().map(|choice| format!("{before}{choice}{after}")));
        if expanded.len() + waiting.len() > MOST_ALTERNATIVES {
            return Err(invalid(format!("its braces make more than {MOST_ALTERNATIVES} alternatives")));
        }
    }
    Ok(expanded)
}
