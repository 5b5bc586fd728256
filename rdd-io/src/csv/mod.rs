//! CSV and TSV.
//!
//! `rows` cuts text into cells, `head` works out a file's delimiter and columns, and `record` turns cells into the
//! user's type. `boundaries` finds where a large file can be split, which a line break inside quotes makes hard.
//! `write` makes rows, in the `columns` that a file's first record settles. Reading and writing agree on
//! `null_rows`.

mod boundaries;
mod columns;
mod dialect;
mod head;
mod null_rows;
mod read;
mod record;
mod rows;
mod write;

pub(crate) use boundaries::split_between_rows;
pub use dialect::Csv;
