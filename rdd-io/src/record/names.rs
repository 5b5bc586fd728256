//! Matching a field to a column whose name people typed.

use itertools::Itertools;

/// The column for the first of a field's names that has one.
pub(crate) fn find_column<'a>(
    names: impl IntoIterator<Item = &'a str>,
    columns: &[impl AsRef<str>],
) -> Result<Option<usize>, String> {
    names.into_iter().find_map(|name| column_named(name, columns).transpose()).transpose()
}

/// The column with exactly this name, or else the one that differs only in case, spaces, `_` and `-`.
fn column_named(field: &str, columns: &[impl AsRef<str>]) -> Result<Option<usize>, String> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&letter| !letter.is_whitespace() && !"_-".contains(letter)).flat_map(char::to_lowercase)
    }
    let mut found = columns.iter().positions(|column| column.as_ref() == field).collect_vec();
    if found.is_empty() && letters(field).next().is_some() {
        found = columns.iter().positions(|column| letters(column.as_ref()).eq(letters(field))).collect();
    }
    match found[..] {
        [first, second, ..] => Err(format!("columns {} and {} could both be `{field}`", first + 1, second + 1)),
        _ => Ok(found.pop()),
    }
}
