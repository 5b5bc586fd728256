//! What the top of a file says: its delimiter, its columns and where its rows start.
//!
//! When the columns' names are known, the header is the row, and the delimiter the one, that shows the most of them.
//! Otherwise the delimiter is the one that every row has equally often. Anything less clear is an error.

use std::{cmp::Reverse, io};

use itertools::Itertools;

use super::{Csv, dialect::DELIMITERS, rows::Tokenizer};
use crate::{
    error::excerpt,
    input::Input,
    record::{Shape, find_column},
    text::{Block, Text, after_terminator},
};

/// How many rows are looked at, not counting blank ones.
const ROWS_SAMPLED: usize = 50;

pub(super) struct Head {
    pub(super) delimiter: u8,
    /// The header's cells, or `None` if there is no header.
    pub(super) names: Option<Vec<String>>,
    /// The column of each of the names that were looked for.
    pub(super) found: Vec<Option<usize>>,
    header_start: u64,
    /// The position of the first row of data.
    pub(super) rows_start: u64,
}

struct SampleRow {
    start: u64,
    end: u64,
    cells: Vec<String>,
}

impl SampleRow {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

/// The whole lines at the top of a file.
struct Sample<'a> {
    text: &'a Text<'a>,
    dialect: &'a Csv,
    bytes: &'a [u8],
    position: u64,
    is_all: bool,
}

impl Head {
    /// `None` for a file with nothing in it.
    pub(super) fn read(text: &Text, input: &Input, dialect: &Csv, shape: &Shape) -> io::Result<Option<Self>> {
        let mut buffer = Vec::new();
        let Block { bytes, position, is_last: is_all } = text.head(&mut buffer)?;
        let mut skipped = 0;
        for _ in 0..dialect.skipped_lines {
            match memchr::memchr2(b'\n', b'\r', &bytes[skipped..]) {
                Some(end) => skipped = after_terminator(bytes, skipped + end),
                None if is_all => return Ok(None),
                None => return Err(text.error_in_line(position, "", "`Csv::skip_lines` skips too much of the file")),
            }
        }
        let sample = Sample { text, dialect, bytes: &bytes[skipped..], position: position + skipped as u64, is_all };
        let default = if input.path().to_lowercase().split('.').rev().take(2).contains(&"tsv") { b'\t' } else { b',' };

        let wanted: Vec<Vec<&str>> = match &dialect.columns {
            Some(columns) => columns.iter().map(|name| vec![name.as_str()]).collect(),
            None => shape.fields().iter().map(|field| field.names().collect()).collect(),
        };
        if !dialect.has_header.unwrap_or(!wanted.is_empty() || matches!(shape.bare(), Shape::Map(..))) {
            let (delimiter, start) = (sample.regular_delimiter(default)?, sample.position);
            return Ok(Some(Self {
                delimiter,
                names: None,
                found: Vec::new(),
                header_start: start,
                rows_start: start,
            }));
        }
        if is_all && sample.bytes.trim_ascii().is_empty() {
            return Ok(None);
        }
        let (delimiter, header) =
            if wanted.is_empty() { sample.first_row(default)? } else { sample.header(&wanted, default)? };
        let fail = |reason| text.error_in_line(header.start, "", reason);
        let found: Vec<_> =
            wanted.iter().map(|names| find_column(names.iter().copied(), &header.cells).map_err(fail)).try_collect()?;
        let names = header.cells.iter().map(|name| name.trim().to_owned()).collect_vec();
        if let (Shape::Map(..), Some(name)) = (shape.bare(), names.iter().duplicates().next()) {
            return Err(fail(format!("two columns are named {name:?}. If this is a title, use `Csv::skip_lines`")));
        }
        let head = Self { delimiter, names: Some(names), found, header_start: header.start, rows_start: header.end };
        match dialect.columns.iter().flatten().zip(&head.found).find(|(_, column)| column.is_none()) {
            Some((name, _)) => Err(head.lacks(name, text)),
            None => Ok(Some(head)),
        }
    }

    pub(super) fn lacks(&self, name: &str, text: &Text) -> io::Error {
        let names = excerpt(&self.names.iter().flatten().join(", "));
        text.error_in_line(self.header_start, "", format_args!("there is no column `{name}` in the header {names}"))
    }

    /// Such as `, column 3 (price)`.
    pub(super) fn label(&self, column: Option<usize>) -> String {
        let Some(column) = column else { return String::new() };
        match self.names.as_ref().and_then(|names| names.get(column)) {
            Some(name) => format!(", column {} ({})", column + 1, name.escape_debug()),
            None => format!(", column {}", column + 1),
        }
    }
}

impl Sample<'_> {
    /// The first rows that are not blank. One that is malformed counts as a single cell.
    fn rows(&self, delimiter: u8) -> Vec<SampleRow> {
        let mut tokenizer = Tokenizer::new(delimiter, self.dialect);
        let mut used = 0;
        let rows = std::iter::from_fn(|| {
            let (len, row) = tokenizer.next(&self.bytes[used..], self.is_all)?;
            let cells = row.map_or_else(|_| vec!["\"".to_owned()], |row| row.texts());
            let cells = cells.iter().map(|cell| self.dialect.unguarded(cell).to_owned()).collect();
            let start = self.position + used as u64;
            used += len;
            Some(SampleRow { start, end: start + len as u64, cells })
        });
        rows.filter(|row| row.filled() > 0).take(ROWS_SAMPLED).collect()
    }

    fn header(&self, wanted: &[Vec<&str>], default: u8) -> io::Result<(u8, SampleRow)> {
        let delimiters = match self.dialect.chosen_delimiter() {
            Some(chosen) => vec![chosen],
            None => [default].into_iter().chain(DELIMITERS).unique().collect(),
        };
        let matches = |row: &SampleRow| {
            wanted.iter().filter(|names| find_column(names.iter().copied(), &row.cells) != Ok(None)).count()
        };
        let mut best: Option<(_, u8, usize, Vec<SampleRow>)> = None;
        for delimiter in delimiters {
            let rows = self.rows(delimiter);
            let mut leader = None;
            for (index, row) in rows.iter().enumerate() {
                let count = matches(row);
                leader = leader.max((count > 0).then_some((count, Reverse(row.start), index)));
                if count == wanted.len() {
                    break;
                }
            }
            if let Some((count, start, index)) = leader
                && best.as_ref().is_none_or(|(score, ..)| (count, start) > *score)
            {
                best = Some(((count, start), delimiter, index, rows));
                if count == wanted.len() && index == 0 {
                    break;
                }
            }
        }
        let Some((_, delimiter, index, mut rows)) = best else {
            let names = wanted.iter().map(|names| names[0]).join(", ");
            let first = String::from_utf8_lossy(self.bytes.split(|&byte| byte == b'\n').next().unwrap_or_default());
            let advice = "Check the names and `Csv::delimiter`, or use `Csv::header(false)`";
            let reason = format!("no header names any of {names}; the file starts {}. {advice}", excerpt(&first));
            return Err(self.text.error_in_line(self.position, "", reason));
        };
        let header = rows.remove(index);
        if let Some(row) = rows[..index].iter().find(|row| row.filled() >= header.filled().max(2)) {
            let reason = "this row is above the header, but as wide. If it is not data, use `Csv::skip_lines`";
            return Err(self.text.error_in_line(row.start, "", reason));
        }
        Ok((delimiter, header))
    }

    fn first_row(&self, default: u8) -> io::Result<(u8, SampleRow)> {
        let delimiter = self.regular_delimiter(default)?;
        let header = self.rows(delimiter).into_iter().next();
        Ok((delimiter, header.ok_or_else(|| self.text.error_in_line(self.position, "", "there is no header"))?))
    }

    fn regular_delimiter(&self, default: u8) -> io::Result<u8> {
        if let Some(chosen) = self.dialect.chosen_delimiter().or((default != b',').then_some(default)) {
            return Ok(chosen);
        }
        let rows = self.delimiter_counts();
        let all = 0..DELIMITERS.len();
        let is_regular =
            |&which: &usize| rows.iter().map(|counts| counts[which]).all_equal_value().is_ok_and(|n| n > 0);
        let mut candidates = all.clone().filter(is_regular).collect_vec();
        if candidates.is_empty() {
            candidates =
                all.filter(|&which| rows.iter().filter(|counts| counts[which] > 0).count() * 2 > rows.len()).collect();
        }
        match candidates[..] {
            [] => Ok(default),
            [which] => Ok(DELIMITERS[which]),
            [a, b, ..] => {
                let [a, b] = [a, b].map(|which| char::from(DELIMITERS[which]));
                let reason = format!("the delimiter could be {a:?} or {b:?}. Choose with `Csv::delimiter`");
                Err(self.text.error_in_line(self.position, "", reason))
            }
        }
    }

    /// How often each delimiter stands outside quotes in each of the first rows.
    fn delimiter_counts(&self) -> Vec<[usize; DELIMITERS.len()]> {
        let (mut rows, mut counts) = (Vec::new(), [0; DELIMITERS.len()]);
        let (mut index, mut is_blank) = (0, true);
        while rows.len() < ROWS_SAMPLED && index <= self.bytes.len() {
            let byte = self.bytes.get(index).copied().unwrap_or(b'\n');
            if let Some(which) = DELIMITERS.iter().position(|&delimiter| delimiter == byte) {
                counts[which] += 1;
            } else if byte == b'"'
                && self.dialect.has_quoting
                && !self.bytes[..index].last().is_some_and(u8::is_ascii_alphanumeric)
            {
                index = self.dialect.next_quote(self.bytes, index + 1).unwrap_or(self.bytes.len());
            } else if matches!(byte, b'\n' | b'\r') && !std::mem::replace(&mut is_blank, true) {
                rows.push(std::mem::take(&mut counts));
            }
            is_blank &= byte.is_ascii_whitespace() && byte != b'\t';
            index += 1;
        }
        rows
    }
}
