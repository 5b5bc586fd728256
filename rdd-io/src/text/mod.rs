//! Text files, and what every line-based format shares.

mod decode;
mod line_ends;
mod lines;
mod reader;
mod whole;

pub(crate) use line_ends::{LineEnds, after_terminator};
pub(crate) use lines::{ByteLines, Lines};
pub(crate) use reader::{Block, NOT_UTF8, Text};
pub(crate) use whole::WholeText;
