//! From the user's type to a row. `None` is an empty cell and an empty string is `""`, so both read back.

use std::{fmt::Display, fmt::NumBuffer, io, ops::Range};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    Csv,
    columns::{Columns, check_nesting},
    dialect::needs_guard,
};
use crate::{
    error::{excerpt, invalid},
    output::RowFormat,
    record::{Container, Mismatch, Observer, Scalar, Shape, walk},
};

const NEEDS_QUOTES: &str = "would not read back without quotes, which `Csv::no_quoting` rules out";

impl<T: Serialize + DeserializeOwned> RowFormat<T> for Csv {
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
        RowWriter::new(self, columns, buffer).write(record).map_err(invalid)
    }
}

impl Csv {
    fn start_file<T: Serialize + DeserializeOwned>(
        &self,
        first: &T,
        buffer: &mut Vec<u8>,
    ) -> Result<Columns, Mismatch> {
        let columns = Columns::of(first, self)?;
        if self.is_for_spreadsheets {
            buffer.extend("\u{feff}".bytes());
        }
        if let Some(header) = &columns.header {
            RowWriter::new(self, &columns.as_text(), buffer).write(header)?;
        }
        Ok(columns)
    }
}

struct RowWriter<'a> {
    dialect: &'a Csv,
    columns: &'a Columns,
    buffer: &'a mut Vec<u8>,
    outermost: Option<Container>,
    count: usize,
    /// In a map: the column of the value that comes next, and where in the buffer each column's cell is.
    keyed_column: Option<usize>,
    keyed_cells: Vec<Range<usize>>,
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

    #[inline]
    fn write(mut self, record: &impl Serialize) -> Result<(), Mismatch> {
        walk(record, &mut self)?;
        self.finish()
    }

    /// The column of the value that comes next.
    fn column(&self) -> usize {
        self.keyed_column.unwrap_or(self.count)
    }

    fn shape(&self) -> &Shape {
        self.columns.shape(self.column())
    }

    /// Writes a cell and the delimiter after it.
    #[inline(always)]
    fn cell(&mut self, value: Scalar) -> Result<(), Mismatch> {
        match value {
            Scalar::Null if self.is_some => return Err(self.refusal("`Some` of nothing would read back as `None`")),
            Scalar::Null => self.put(self.dialect.null.as_deref().unwrap_or_default()),
            Scalar::Bool(value) => self.value(if value { "true" } else { "false" })?,
            Scalar::Signed(value) => self.value(value.format_into(&mut NumBuffer::new()))?,
            Scalar::Unsigned(value) => self.value(value.format_into(&mut NumBuffer::new()))?,
            Scalar::WideSigned(value) => self.value(value.format_into(&mut NumBuffer::new()))?,
            Scalar::WideUnsigned(value) => self.value(value.format_into(&mut NumBuffer::new()))?,
            Scalar::F32(value) => self.float(zmij::Buffer::new().format(value), value.is_finite())?,
            Scalar::F64(value) => self.float(zmij::Buffer::new().format(value), value.is_finite())?,
            Scalar::Text(text) => self.text(text)?,
            Scalar::Bytes(bytes) => self.text(str::from_utf8(bytes).map_err(serde::ser::Error::custom)?)?,
        }
        self.buffer.push(self.dialect.written_delimiter());
        (self.count, self.is_some) = (self.count + 1, false);
        Ok(())
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
    }

    /// Writes a bool or a number.
    #[inline]
    fn value(&mut self, text: &str) -> Result<(), Mismatch> {
        if self.dialect.null.as_deref() == Some(text) {
            return self.value_as_text(text);
        }
        self.put(text);
        Ok(())
    }

    #[inline]
    fn float(&mut self, digits: &str, is_finite: bool) -> Result<(), Mismatch> {
        if self.dialect.has_decimal_comma {
            return self.value_as_text(&digits.replace('.', ","));
        }
        if is_finite { self.value(digits) } else { self.value_as_text(digits) }
    }

    /// Writes a value that only its type tells from text.
    fn value_as_text(&mut self, text: &str) -> Result<(), Mismatch> {
        if self.shape().is_any() {
            return Err(self.refusal(format_args!("{text} would read back as text, since its type takes any value")));
        }
        self.quoted_if_needed(text, false)
    }

    #[inline]
    fn text(&mut self, text: &str) -> Result<(), Mismatch> {
        if self.dialect.is_for_spreadsheets && needs_guard(text) {
            return self.quoted_if_needed(&format!("'{text}"), false);
        }
        self.quoted_if_needed(text, looks_like_a_value(text))
    }

    /// With no quotes to be had, refuses text that would read back as anything else.
    fn unquoted(&mut self, text: &str, has_special: bool, looks_like_a_value: bool) -> Result<(), Mismatch> {
        let is_null = text.is_empty() || self.dialect.null.as_deref() == Some(text);
        if has_special
            || is_null && self.is_some
            || (is_null || looks_like_a_value) && self.shape().is_any()
            || self.dialect.is_trimmed && text.trim() != text
            || self.column() == 0 && text.starts_with('\u{feff}')
        {
            return Err(self.refusal(format_args!("{} {NEEDS_QUOTES}", excerpt(text))));
        }
        self.has_unquoted_blank |= text.trim_ascii().is_empty();
        self.put(text);
        Ok(())
    }

    fn quoted_if_needed(&mut self, text: &str, looks_like_a_value: bool) -> Result<(), Mismatch> {
        let bytes = text.as_bytes();
        let has_special = bytes.iter().fold(false, |found, &byte| found | self.columns.is_special[usize::from(byte)]);
        // Unquoted, these could read back as a null, a blank row, shorter text, a byte order mark or a number.
        let is_mistakable = bytes.trim_ascii().len() < bytes.len().max(1)
            || self.dialect.is_trimmed && text.trim().len() < text.len()
            || text.starts_with('\u{feff}')
            || self.dialect.null.as_deref() == Some(text)
            || looks_like_a_value;
        if !self.dialect.has_quoting {
            self.unquoted(text, has_special, looks_like_a_value)?;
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
        let Some(column) = self.keyed_column else {
            let column = if let Scalar::Text(key) = value { self.columns.of_key.get(key) } else { None };
            self.keyed_column = Some(*column.ok_or_else(uneven)?);
            return Ok(());
        };
        let start = self.buffer.len();
        self.cell(value)?;
        self.keyed_cells.resize(self.columns.count, 0..0);
        (self.keyed_cells[column], self.keyed_column) = (start..self.buffer.len(), None);
        Ok(())
    }

    #[cold]
    fn refusal(&self, reason: impl Display) -> Mismatch {
        Mismatch::Value(format!("in column {}, {reason}", self.column() + 1))
    }

    #[inline]
    fn finish(self) -> Result<(), Mismatch> {
        if self.count == 0 {
            return Err(Mismatch::Value("it has no cells, so it would read back as a blank line".to_owned()));
        }
        let may_be_ragged = self.outermost == Some(Container::List) && self.dialect.columns.is_none();
        if self.count != self.columns.count && !may_be_ragged || self.keyed_cells.iter().any(Range::is_empty) {
            return Err(uneven());
        }
        if !self.keyed_cells.is_sorted_by_key(|cell| cell.start) {
            let end = self.buffer.len();
            self.keyed_cells.into_iter().for_each(|cell| self.buffer.extend_from_within(cell));
            self.buffer.drain(self.start..end);
        }
        let is_blank = |&byte: &u8| byte.is_ascii_whitespace() || byte == self.dialect.written_delimiter();
        if self.has_unquoted_blank && self.buffer[self.start..].iter().all(is_blank) {
            return Err(Mismatch::Value(format!("a row of blank text {NEEDS_QUOTES}")));
        }
        let has_only_delimiters = self.buffer.len() - self.start == self.count;
        if has_only_delimiters && !self.columns.null_rows.include(self.count) {
            let reason = "its cells are all empty, so it would be passed over as blank. Fill them with `Csv::null`";
            return Err(Mismatch::Value(reason.to_owned()));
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
fn uneven() -> Mismatch {
    Mismatch::Value("its columns are not those of the file's first record".to_owned())
}

impl Observer for RowWriter<'_> {
    #[inline]
    fn some(&mut self) {
        self.is_some = true;
    }

    fn skip(&mut self) -> Result<(), Mismatch> {
        if !matches!(self.shape().bare(), Shape::Option(_)) {
            return Err(self.refusal("a field is skipped, but is not an `Option`. Remove its `skip_serializing_if`"));
        }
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
