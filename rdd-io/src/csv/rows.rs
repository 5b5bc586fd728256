//! Cutting text into rows and cells.
//!
//! A line with no quote in it is cut where it stands. The others go through `csv_core`, which accepts anything, and
//! are then compared with their source, to learn which cells were quoted and to refuse quoting that is broken.

use std::ops::Range;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::{memchr_iter, memchr2, memchr3};

use super::Csv;
use crate::text::after_terminator;

const MOST_COLUMNS: usize = 1 << 20;
const QUOTING_OPTIONS: &str = "See `Csv::delimiter`, `Csv::backslash_escapes` and `Csv::no_quoting`";

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Malformed {
    #[error("a quote in this row is never closed. {QUOTING_OPTIONS}")]
    Unclosed,
    #[error("there is text outside the cell's quotes. {QUOTING_OPTIONS}")]
    OutsideQuotes(usize),
    #[error("the row has more than {MOST_COLUMNS} cells")]
    TooWide,
}

impl Malformed {
    pub(super) fn column(self) -> Option<usize> {
        if let Self::OutsideQuotes(column) = self { Some(column) } else { None }
    }
}

pub(super) struct Span {
    pub(super) range: Range<usize>,
    pub(super) is_quoted: bool,
}

pub(super) struct Row<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) cells: &'a [Span],
}

impl Row<'_> {
    pub(super) fn is_blank(&self, column: usize) -> bool {
        let Span { range, is_quoted } = &self.cells[column];
        !is_quoted && self.bytes[range.clone()].iter().all(u8::is_ascii_whitespace)
    }

    pub(super) fn texts(&self) -> Vec<String> {
        self.cells.iter().map(|cell| String::from_utf8_lossy(&self.bytes[cell.range.clone()]).into_owned()).collect()
    }
}

pub(super) struct Tokenizer<'d> {
    delimiter: u8,
    dialect: &'d Csv,
    /// Built when the first quote is met.
    parser: Option<Reader>,
    unescaped: Vec<u8>,
    /// The cells once more if there are backslash escapes, since `csv_core` drops backslashes that escape nothing.
    with_backslashes: Vec<u8>,
    ends: Vec<usize>,
    cells: Vec<Span>,
}

impl<'d> Tokenizer<'d> {
    pub(super) fn new(delimiter: u8, dialect: &'d Csv) -> Self {
        Self {
            delimiter,
            dialect,
            parser: None,
            unescaped: Vec::new(),
            with_backslashes: Vec::new(),
            ends: Vec::new(),
            cells: Vec::new(),
        }
    }

    /// The first row of some whole lines, and its length with its terminator. `None` if more lines are needed.
    #[inline]
    pub(super) fn next<'a>(
        &'a mut self,
        lines: &'a [u8],
        is_last: bool,
    ) -> Option<(usize, Result<Row<'a>, Malformed>)> {
        if lines.is_empty() {
            return None;
        }
        let stop =
            if self.dialect.has_quoting { memchr3(b'\n', b'\r', b'"', lines) } else { memchr2(b'\n', b'\r', lines) };
        let (line, len) = match stop {
            Some(stop) if lines[stop] == b'"' => return self.next_quoted(lines, is_last),
            Some(stop) => (&lines[..stop], after_terminator(lines, stop)),
            None => (lines, lines.len()),
        };
        self.cells.clear();
        let mut start = 0;
        if line.len() >= MOST_COLUMNS && memchr_iter(self.delimiter, line).count() >= MOST_COLUMNS {
            return Some((len, Err(Malformed::TooWide)));
        }
        for_each_position(self.delimiter, line, |end| {
            self.cells.push(Span { range: start..end, is_quoted: false });
            start = end + 1;
        });
        self.cells.push(Span { range: start..line.len(), is_quoted: false });
        Some((len, Ok(Row { bytes: line, cells: &self.cells })))
    }

    fn next_quoted(&mut self, lines: &[u8], is_last: bool) -> Option<(usize, Result<Row<'_>, Malformed>)> {
        let parser = self.parser.get_or_insert_with(|| {
            let escape = self.dialect.has_backslash_escapes.then_some(b'\\');
            let mut parser = ReaderBuilder::new().delimiter(self.delimiter).escape(escape).build();
            // An empty line first, or it would drop a byte order mark from the start of a cell.
            parser.read_record(b"\n", &mut [0], &mut [0]);
            parser
        });
        if self.unescaped.len() < lines.len() + 2 {
            self.unescaped.resize(lines.len() + 2, 0);
        }
        let (mut read, mut written, mut count) = (0, 0, 0);
        while read <= lines.len() {
            // The last row of a file may lack its terminator.
            let input = if read < lines.len() { &lines[read..] } else { b"\n" };
            let (result, more_read, more_written, more_cells) =
                parser.read_record(input, &mut self.unescaped[written..], &mut self.ends[count..]);
            (read, written, count) = (read + more_read, written + more_written, count + more_cells);
            match result {
                ReadRecordResult::Record => {
                    let len = if read > lines.len() { lines.len() } else { after_terminator(lines, read - 1) };
                    return Some((len, self.compare(&lines[..read - 1], count)));
                }
                ReadRecordResult::OutputEndsFull if count >= MOST_COLUMNS => {
                    self.parser = None;
                    return Some((lines.len(), Err(Malformed::TooWide)));
                }
                ReadRecordResult::OutputEndsFull => self.ends.resize((count * 2).max(16), 0),
                _ => {}
            }
        }
        self.parser = None;
        is_last.then_some((lines.len(), Err(Malformed::Unclosed)))
    }

    fn compare(&mut self, source: &[u8], count: usize) -> Result<Row<'_>, Malformed> {
        self.cells.clear();
        self.with_backslashes.clear();
        let (mut start, mut offset) = (0, 0);
        for (column, &end) in self.ends[..count].iter().enumerate() {
            let cell = &self.unescaped[start..end];
            let is_quoted = source.get(offset) == Some(&b'"');
            let source_end = if is_quoted {
                self.end_of_quotes(source, offset)
            } else {
                (!cell.trim_ascii_start().starts_with(b"\"")).then_some(offset + cell.len())
            };
            let is_between_cells = |&end: &usize| source.get(end).is_none_or(|&byte| byte == self.delimiter);
            let source_end = source_end.filter(is_between_cells).ok_or(Malformed::OutsideQuotes(column))?;
            let mut range = start..end;
            if self.dialect.has_backslash_escapes {
                range.start = self.with_backslashes.len();
                if is_quoted {
                    unescape(&source[offset + 1..source_end - 1], &mut self.with_backslashes);
                } else {
                    self.with_backslashes.extend_from_slice(cell);
                }
                range.end = self.with_backslashes.len();
            }
            self.cells.push(Span { range, is_quoted });
            (start, offset) = (end, source_end + 1);
        }
        let bytes = if self.dialect.has_backslash_escapes { &self.with_backslashes } else { &self.unescaped[..start] };
        Ok(Row { bytes, cells: &self.cells })
    }

    /// Just past the quote that closes the one at `open`.
    fn end_of_quotes(&self, source: &[u8], mut open: usize) -> Option<usize> {
        loop {
            open = self.dialect.next_quote(source, open + 1)? + 1;
            if source.get(open) != Some(&b'"') {
                return Some(open);
            }
        }
    }
}

/// Appends what was between quotes, reading `\\`, `\"` and `""` as their second character.
fn unescape(mut quoted: &[u8], text: &mut Vec<u8>) {
    while let [b'\\', byte @ (b'\\' | b'"'), rest @ ..] | [b'"', byte @ b'"', rest @ ..] | [byte, rest @ ..] = quoted {
        text.push(*byte);
        quoted = rest;
    }
}

/// Looks at eight bytes at a time. Cells are so short that a call of `memchr` for each would take longer.
#[inline]
fn for_each_position(needle: u8, bytes: &[u8], mut found: impl FnMut(usize)) {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([needle; 8]);
        // The top bit of each byte that is zero.
        let mut matches = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        while matches != 0 {
            found(index * 8 + matches.trailing_zeros() as usize / 8);
            matches &= matches - 1;
        }
    }
    (bytes.len() - rest.len()..bytes.len()).filter(|&index| bytes[index] == needle).for_each(found);
}
