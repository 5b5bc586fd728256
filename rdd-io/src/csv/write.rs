//! From the user's type to a row. `None` is an empty cell and an empty string is `""`, so both read back.

use std::{cell::Cell, io};

use itertools::Itertools;
use serde::Serialize;

use super::{
    Csv,
    dialect::{DELIMITERS, needs_guard},
};
use crate::{
    error::{Mismatch, excerpt, invalid},
    output::RowFormat,
    record::{Container, Observer, Scalar, walk},
};

/// What a file's first record settles.
pub(crate) struct Columns {
    /// The names of a map's entries. A struct's cannot vary.
    keys: Vec<String>,
    count: usize,
    /// Which bytes make text need quotes.
    is_special: [bool; 256],
    /// What has been seen of each column. One with both marks has empty cells that would not read back.
    marks: Vec<Cell<u8>>,
}

const SKIPPED: u8 = 1;
const NOT_OPTIONAL: u8 = 2;

impl<T: Serialize> RowFormat<T> for Csv {
    type State = Option<Columns>;

    /// Other tools refuse a file with no header, and there is no header without a record.
    const KEEPS_EMPTY_FILES: bool = false;

    fn extension(&self) -> &'static str {
        if self.chosen_delimiter() == Some(b'\t') { ".tsv" } else { ".csv" }
    }

    #[inline]
    fn append(&self, state: &mut Option<Columns>, record: &T, buffer: &mut Vec<u8>) -> io::Result<()> {
        let columns = match state {
            Some(columns) => columns,
            None => state.insert(self.start_file(record, buffer).map_err(invalid)?),
        };
        let mut row = RowWriter::new(self, columns, buffer);
        walk(record, &mut row).and_then(|()| row.finish()).map_err(invalid)
    }
}

impl Csv {
    fn start_file(&self, first: &impl Serialize, buffer: &mut Vec<u8>) -> Result<Columns, Mismatch> {
        let mut is_special = [false; 256];
        // Every delimiter that a reader looks for is quoted, so that it cannot settle on the wrong one.
        let others = if self.has_quoting { DELIMITERS.as_slice() } else { &[] };
        for &byte in
            others.iter().chain(b"\r\n").chain(&self.has_quoting.then_some(b'"')).chain(&[self.written_delimiter()])
        {
            is_special[usize::from(byte)] = true;
        }
        let mut names = Names::default();
        walk(first, &mut names)?;
        let is_map = names.outermost == Some(Container::Map);
        if is_map {
            // A hash map's own order would differ from file to file.
            names.names.sort();
            if self.columns.as_ref().is_some_and(|columns| !columns.iter().sorted().eq(&names.names)) {
                return Err(Mismatch::Value("for a map, `Csv::columns` must list its keys".to_owned()));
            }
        }
        let mut columns = Columns { keys: Vec::new(), count: names.count, is_special, marks: Vec::new() };
        if self.is_for_spreadsheets {
            buffer.extend("\u{feff}".bytes());
        }
        let header = self.columns.as_ref().unwrap_or(&names.names);
        if self.has_header.unwrap_or(!header.is_empty()) {
            if header.len() != names.count {
                let count = names.count;
                return Err(Mismatch::Value(format!("the header needs {count} names. Give them with `Csv::columns`")));
            }
            let mut row = RowWriter::new(self, &columns, buffer);
            walk(header, &mut row).and_then(|()| row.finish())?;
        }
        if is_map {
            columns.keys.clone_from(header);
        }
        columns.marks.resize(names.count, Cell::new(0));
        Ok(columns)
    }

    fn written_delimiter(&self) -> u8 {
        self.chosen_delimiter().unwrap_or(b',')
    }
}

/// Collects the names of a struct's fields or a map's keys, and counts the cells.
#[derive(Default)]
struct Names {
    outermost: Option<Container>,
    names: Vec<String>,
    count: usize,
}

impl Observer for Names {
    fn scalar(&mut self, value: Scalar) -> Result<(), Mismatch> {
        match value {
            _ if self.outermost != Some(Container::Map) || self.names.len() > self.count => self.count += 1,
            Scalar::Text(key) => self.names.push(key.to_owned()),
            _ => return Err(Mismatch::Value("a map's keys name its columns, so they must be text".to_owned())),
        }
        Ok(())
    }

    fn open(&mut self, container: Container) -> Result<(), Mismatch> {
        check_nesting(self.outermost, container)?;
        self.outermost.get_or_insert(container);
        Ok(())
    }

    fn name(&mut self, field: &'static str) {
        if self.outermost == Some(Container::Struct) {
            self.names.push(field.to_owned());
        }
    }
}

/// Tuples, and structs inside them, are laid out flat. Nothing else could be read back.
#[inline]
fn check_nesting(outermost: Option<Container>, inner: Container) -> Result<(), Mismatch> {
    match (outermost, inner) {
        (None, Container::Tuple | Container::Struct | Container::List | Container::Map)
        | (Some(Container::Tuple), Container::Tuple | Container::Struct) => Ok(()),
        _ => Err(Mismatch::Value("a CSV cell cannot hold a nested value. Use JSON lines or Parquet".to_owned())),
    }
}

struct RowWriter<'a> {
    dialect: &'a Csv,
    columns: &'a Columns,
    buffer: &'a mut Vec<u8>,
    outermost: Option<Container>,
    count: usize,
    /// In a map: the column of the value that comes next, and the cells so far, which may be in any order.
    keyed_column: Option<usize>,
    keyed_cells: Vec<Vec<u8>>,
    /// Whether the value that comes next is inside a `Some`.
    is_some: bool,
    /// Where the row starts in the buffer.
    start: usize,
    has_unquoted_blank: bool,
}

impl<'a> RowWriter<'a> {
    #[inline]
    fn new(dialect: &'a Csv, columns: &'a Columns, buffer: &'a mut Vec<u8>) -> Self {
        Self {
            dialect,
            columns,
            start: buffer.len(),
            buffer,
            outermost: None,
            count: 0,
            keyed_column: None,
            keyed_cells: Vec::new(),
            is_some: false,
            has_unquoted_blank: false,
        }
    }

    /// Writes a cell and the delimiter after it.
    #[inline(always)]
    fn cell(&mut self, value: Scalar) -> Result<(), Mismatch> {
        match value {
            Scalar::Null => self.put(self.dialect.null.as_deref().unwrap_or_default()),
            Scalar::Bool(value) => self.put(if value { "true" } else { "false" }),
            Scalar::Signed(value) => self.put(itoa::Buffer::new().format(value)),
            Scalar::Unsigned(value) => self.put(itoa::Buffer::new().format(value)),
            Scalar::WideSigned(value) => self.put(itoa::Buffer::new().format(value)),
            Scalar::WideUnsigned(value) => self.put(itoa::Buffer::new().format(value)),
            Scalar::F32(value) => self.float(zmij::Buffer::new().format(value))?,
            Scalar::F64(value) => self.float(zmij::Buffer::new().format(value))?,
            Scalar::Text(text) => self.text(text)?,
            Scalar::Bytes(bytes) => self.text(str::from_utf8(bytes).map_err(serde::ser::Error::custom)?)?,
        }
        if !std::mem::take(&mut self.is_some) && !matches!(value, Scalar::Null) {
            self.mark(NOT_OPTIONAL)?;
        }
        self.buffer.push(self.dialect.written_delimiter());
        self.count += 1;
        Ok(())
    }

    #[inline]
    fn mark(&self, mark: u8) -> Result<(), Mismatch> {
        let Some(marks) = self.columns.marks.get(self.count) else { return Ok(()) };
        marks.set(marks.get() | mark);
        if marks.get() == SKIPPED | NOT_OPTIONAL { Err(skipped_but_not_optional(self.count)) } else { Ok(()) }
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn float(&mut self, digits: &str) -> Result<(), Mismatch> {
        if self.dialect.has_decimal_comma {
            return self.quoted_if_needed(&digits.replace('.', ","), false);
        }
        self.put(digits);
        Ok(())
    }

    #[inline]
    fn text(&mut self, text: &str) -> Result<(), Mismatch> {
        if self.dialect.is_for_spreadsheets && needs_guard(text) {
            return self.quoted_if_needed(&format!("'{text}"), false);
        }
        self.quoted_if_needed(text, looks_like_a_value(text))
    }

    /// With no quotes to be had, refuses text that would read back as several cells, as `None` or without its start.
    fn unquoted(&mut self, text: &str, has_special: bool) -> Result<(), Mismatch> {
        let is_null = text.is_empty() || self.dialect.null.as_deref() == Some(text);
        if has_special || self.is_some && is_null || self.count == 0 && text.starts_with('\u{feff}') {
            return Err(needs_quotes(&excerpt(text)));
        }
        self.has_unquoted_blank |= text.trim_ascii().is_empty();
        self.put(text);
        Ok(())
    }

    fn quoted_if_needed(&mut self, text: &str, looks_like_a_value: bool) -> Result<(), Mismatch> {
        let bytes = text.as_bytes();
        let has_special = bytes.iter().fold(false, |found, &byte| found | self.columns.is_special[usize::from(byte)]);
        // Unquoted, these could read back as a null, a blank row, a byte order mark or a number.
        let is_mistakable = bytes.trim_ascii().len() < bytes.len().max(1)
            || text.starts_with('\u{feff}')
            || self.dialect.null.as_deref() == Some(text)
            || self.keyed_column.is_some()
            || looks_like_a_value;
        if !self.dialect.has_quoting {
            self.unquoted(text, has_special)?;
        } else if !(has_special || is_mistakable) {
            self.put(text);
        } else if self.dialect.has_backslash_escapes {
            self.put(&format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")));
        } else {
            let start = self.buffer.len() + 1;
            self.buffer.resize(start + 2 * bytes.len() + 1, b'"');
            let (_, _, written) = csv_core::quote(bytes, &mut self.buffer[start..], b'"', b'\\', true);
            self.buffer.truncate(start + written + 1);
        }
        Ok(())
    }

    fn map_entry(&mut self, value: Scalar) -> Result<(), Mismatch> {
        let keys = &self.columns.keys;
        let Some(column) = self.keyed_column else {
            let is_key = |name: &String| matches!(value, Scalar::Text(key) if key == name);
            let column =
                keys.get(self.count).is_some_and(is_key).then_some(self.count).or_else(|| keys.iter().position(is_key));
            self.keyed_column = Some(column.ok_or_else(|| self.uneven())?);
            return Ok(());
        };
        let start = self.buffer.len();
        self.cell(value)?;
        self.keyed_cells.resize(keys.len(), Vec::new());
        self.keyed_cells[column] = self.buffer.split_off(start);
        self.keyed_column = None;
        Ok(())
    }

    fn uneven(&self) -> Mismatch {
        Mismatch::Value("its columns are not those of the file's first record".to_owned())
    }

    #[inline]
    fn finish(self) -> Result<(), Mismatch> {
        if self.count == 0 {
            return Err(Mismatch::Value("it has no cells, so it would read back as a blank line".to_owned()));
        }
        let may_be_ragged = self.outermost == Some(Container::List) && self.dialect.columns.is_none();
        if self.count != self.columns.count && !may_be_ragged || self.keyed_cells.iter().any(Vec::is_empty) {
            return Err(self.uneven());
        }
        self.keyed_cells.iter().for_each(|cell| self.buffer.extend_from_slice(cell));
        let is_blank = |&byte: &u8| byte.is_ascii_whitespace() || byte == self.dialect.written_delimiter();
        if self.has_unquoted_blank && self.buffer[self.start..].iter().all(is_blank) {
            return Err(needs_quotes("a row of blank text"));
        }
        self.buffer.pop();
        if self.dialect.is_for_spreadsheets {
            self.buffer.push(b'\r');
        }
        self.buffer.push(b'\n');
        Ok(())
    }
}

/// Whether a type that takes any value, such as an untagged enum, could read this text as a bool or a number.
#[inline]
fn looks_like_a_value(text: &str) -> bool {
    match text.as_bytes() {
        b"true" | b"false" => true,
        [b'0'..=b'9' | b'-', ..] => text.parse::<f64>().is_ok(),
        _ => false,
    }
}

#[cold]
fn needs_quotes(what: &str) -> Mismatch {
    Mismatch::Value(format!("{what} cannot be written with `Csv::no_quoting`"))
}

#[cold]
fn skipped_but_not_optional(column: usize) -> Mismatch {
    let advice = "Remove its `skip_serializing_if`";
    Mismatch::Value(format!("the field in column {} is skipped, but is not an `Option`. {advice}", column + 1))
}

impl Observer for RowWriter<'_> {
    #[inline]
    fn some(&mut self) {
        self.is_some = true;
    }

    fn skip(&mut self) -> Result<(), Mismatch> {
        self.mark(SKIPPED)?;
        self.scalar(Scalar::Null)
    }

    #[inline(always)]
    fn scalar(&mut self, value: Scalar) -> Result<(), Mismatch> {
        if self.outermost == Some(Container::Map) { self.map_entry(value) } else { self.cell(value) }
    }

    #[inline]
    fn open(&mut self, container: Container) -> Result<(), Mismatch> {
        self.is_some = false;
        check_nesting(self.outermost, container)?;
        self.outermost.get_or_insert(container);
        Ok(())
    }
}
