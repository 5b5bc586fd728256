//! The options for reading and writing CSV.

use std::io;

use serde::{Deserialize, Serialize};

use crate::error::invalid;

/// How a CSV file is laid out.
///
/// By default a struct or a map goes with a header, and a tuple, list or single value goes without one. Reading finds
/// the delimiter, and writing uses a comma.
///
/// ```
/// # use firesteel_rdd_io::Csv;
/// let german = Csv::new().delimiter(';').decimal_comma();
/// let two_of_many = Csv::new().columns(["city", "population"]);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Csv {
    delimiter: Option<char>,
    pub(super) has_header: Option<bool>,
    pub(super) columns: Option<Vec<String>>,
    pub(super) skipped_lines: usize,
    pub(super) null: Option<String>,
    pub(super) has_quoting: bool,
    pub(super) has_backslash_escapes: bool,
    pub(super) has_decimal_comma: bool,
    pub(super) is_trimmed: bool,
    pub(super) is_for_spreadsheets: bool,
}

impl Default for Csv {
    fn default() -> Self {
        Self::new()
    }
}

impl Csv {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            delimiter: None,
            has_header: None,
            columns: None,
            skipped_lines: 0,
            null: None,
            has_quoting: true,
            has_backslash_escapes: false,
            has_decimal_comma: false,
            is_trimmed: false,
            is_for_spreadsheets: false,
        }
    }

    /// Tab-separated values.
    pub fn tsv() -> Self {
        Self::new().delimiter('\t')
    }

    /// For files that people will open in a spreadsheet: a byte order mark, CRLF, and a `'` in front of any text
    /// that could run as a formula. Reading with this dialect takes the `'` off again.
    pub fn spreadsheet() -> Self {
        Self { is_for_spreadsheets: true, ..Self::new() }
    }

    /// The character between cells, which must be ASCII.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Whether there is a header. Without one, a struct's fields are the columns in order.
    pub fn header(self, has_header: bool) -> Self {
        Self { has_header: Some(has_header), ..self }
    }

    /// The header's names for the record's values, in order. Reading picks those columns and ignores the rest.
    /// To save maps, list their keys.
    pub fn columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Reading passes over this many lines at the top of each file.
    pub fn skip_lines(self, count: usize) -> Self {
        Self { skipped_lines: count, ..self }
    }

    /// Text that stands for `None` unless it is in quotes, such as `NA`. An empty cell always does.
    pub fn null(self, text: impl Into<String>) -> Self {
        Self { null: Some(text.into()), ..self }
    }

    /// `"` is an ordinary character, as in many TSV files.
    pub fn no_quoting(self) -> Self {
        Self { has_quoting: false, ..self }
    }

    /// Inside quotes, `\"` is a quote and `\\` a backslash, as Spark writes them. Other backslashes stay.
    pub fn backslash_escapes(self) -> Self {
        Self { has_backslash_escapes: true, ..self }
    }

    /// Floating-point numbers are written like `1,5`.
    pub fn decimal_comma(self) -> Self {
        Self { has_decimal_comma: true, ..self }
    }

    /// Reading takes the spaces off both ends of text that is not in quotes. Numbers may always be padded.
    pub fn trim(self) -> Self {
        Self { is_trimmed: true, ..self }
    }

    pub(crate) fn check(&self) -> io::Result<()> {
        let is_usable = |delimiter: char| {
            delimiter.is_ascii() && !delimiter.is_ascii_alphanumeric() && !"\"\r\n'+-.".contains(delimiter)
        };
        let special = ['"', '\r', '\n', self.delimiter.unwrap_or(',')];
        match self.delimiter {
            Some(delimiter) if !is_usable(delimiter) => Err(invalid(format!("{delimiter:?} cannot be a delimiter"))),
            _ if self.null.as_ref().is_some_and(|null| null.contains(special)) => {
                Err(invalid("the text for `Csv::null` cannot hold a quote, a line break or the delimiter"))
            }
            _ if self.columns.is_some() && self.has_header == Some(false) => {
                Err(invalid("`Csv::columns` names the columns of a header, so it cannot go with `header(false)`"))
            }
            _ => Ok(()),
        }
    }

    /// Text without the `'` that this dialect would have put in front of it.
    #[inline]
    pub(super) fn unguarded<'a>(&self, text: &'a str) -> &'a str {
        if !self.is_for_spreadsheets {
            return text;
        }
        text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
    }

    /// Whether a quote that is inside quotes has a backslash of its own in front.
    #[inline]
    pub(super) fn is_escaped(&self, bytes: &[u8], quote: usize) -> bool {
        self.has_backslash_escapes && bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
    }

    /// The first quote from `start` on that is not escaped.
    #[inline]
    pub(super) fn next_quote(&self, bytes: &[u8], start: usize) -> Option<usize> {
        memchr::memchr_iter(b'"', &bytes[start..])
            .map(|quote| start + quote)
            .find(|&quote| !self.is_escaped(bytes, quote))
    }

    pub(super) fn chosen_delimiter(&self) -> Option<u8> {
        self.delimiter.map(|delimiter| delimiter as u8)
    }

    #[inline]
    pub(super) fn written_delimiter(&self) -> u8 {
        self.chosen_delimiter().unwrap_or(b',')
    }
}

/// The delimiters that reading looks for.
pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// Whether the spreadsheet dialect puts a `'` in front. Text that starts with one gets another, to read back exactly.
pub(super) fn needs_guard(text: &str) -> bool {
    text.starts_with(['\t', '\r', '\n', '\''])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}
