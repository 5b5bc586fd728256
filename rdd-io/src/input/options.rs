//! The options that every source shares.

use std::{borrow::Cow, io, str::Utf8Error};

use encoding_rs::{Encoding, UTF_8};
use firesteel_rdd_core::Accumulator;
use serde::{Deserialize, Serialize};

use crate::error::invalid;

/// How files are found, split and decoded. A number converts to it, as the least number of partitions.
///
/// ```
/// # use firesteel_rdd_io::ReadOptions;
/// let options = ReadOptions::new().min_partitions(16).encoding("windows-1252").recursive();
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct ReadOptions {
    pub(super) min_partitions: Option<usize>,
    pub(super) is_recursive: bool,
    pub(super) skipped: Option<Accumulator<u64>>,
    pub(super) decoding: Decoding,
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes at least this many partitions, if the files can be cut that finely. By default there is one for each
    /// core, or as many as keep each to about 64 MiB.
    pub fn min_partitions(self, count: usize) -> Self {
        Self { min_partitions: Some(count), ..self }
    }

    /// Reads folders inside folders. Without this, only `name=value` folders are entered and others are an error.
    pub fn recursive(self) -> Self {
        Self { is_recursive: true, ..self }
    }

    /// Leaves out records that cannot be read, and adds one to `count` for each.
    ///
    /// Faults of a whole file, such as damage or a missing column, are still errors.
    pub fn skip_bad_records(self, count: &Accumulator<u64>) -> Self {
        Self { skipped: Some(count.clone()), ..self }
    }

    /// The encoding of text that has no byte order mark, by a label such as `windows-1252` or `shift_jis`.
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.decoding.encoding = Some(label.into());
        self
    }

    /// Reads bytes that are not text as U+FFFD, as Spark does, instead of failing.
    pub fn lossy(mut self) -> Self {
        self.decoding.is_lossy = true;
        self
    }

    /// Ends each line of text or JSON at this, instead of at LF, CRLF or CR.
    pub fn line_delimiter(mut self, delimiter: impl Into<String>) -> Self {
        self.decoding.line_delimiter = Some(delimiter.into());
        self
    }

    /// The most bytes in a line, a CSV row or a whole text file. The default is 128 MiB.
    pub fn max_record_size(mut self, bytes: usize) -> Self {
        self.decoding.max_record_size = bytes;
        self
    }
}

impl From<usize> for ReadOptions {
    fn from(min_partitions: usize) -> Self {
        Self::new().min_partitions(min_partitions)
    }
}

/// The options that tasks need.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Decoding {
    encoding: Option<String>,
    pub(crate) line_delimiter: Option<String>,
    pub(crate) is_lossy: bool,
    pub(crate) max_record_size: usize,
}

impl Default for Decoding {
    fn default() -> Self {
        Self { encoding: None, line_delimiter: None, is_lossy: false, max_record_size: 128 << 20 }
    }
}

impl Decoding {
    pub(super) fn check(&self) -> io::Result<()> {
        if self.line_delimiter.as_deref() == Some("") {
            return Err(invalid("`ReadOptions::line_delimiter` cannot be empty"));
        }
        self.encoding().map(drop)
    }

    pub(crate) fn encoding(&self) -> io::Result<&'static Encoding> {
        let Some(label) = &self.encoding else { return Ok(UTF_8) };
        Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| invalid(format!("{label:?} is not an encoding")))
    }

    /// Bytes as text. They must be UTF-8, unless replacement characters were asked for.
    pub(crate) fn text<'a>(&self, bytes: &'a [u8]) -> Result<Cow<'a, str>, Utf8Error> {
        if self.is_lossy { Ok(String::from_utf8_lossy(bytes)) } else { str::from_utf8(bytes).map(Cow::from) }
    }
}
