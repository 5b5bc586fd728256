//! Where lines end.

use std::ops::Range;

use memchr::{memchr2, memchr2_iter, memmem, memrchr2};

use crate::input::Decoding;

/// What ends a line.
#[derive(Clone, Copy)]
pub(crate) enum LineEnds<'a> {
    /// LF, CRLF or a lone CR.
    Standard,
    /// These bytes, which are not empty.
    Custom(&'a [u8]),
}

impl<'a> LineEnds<'a> {
    pub(crate) fn of(decoding: &'a Decoding) -> Self {
        decoding.line_delimiter.as_ref().map_or(Self::Standard, |delimiter| Self::Custom(delimiter.as_bytes()))
    }

    pub(super) fn longest(self) -> usize {
        match self {
            Self::Standard => 2,
            Self::Custom(delimiter) => delimiter.len(),
        }
    }

    /// Whether a terminator is known for one without reading from the start. `aa` is not: consider `aaa`.
    pub(super) fn are_unmistakable(self) -> bool {
        match self {
            Self::Standard => true,
            Self::Custom(delimiter) => (1..delimiter.len()).all(|len| !delimiter.ends_with(&delimiter[..len])),
        }
    }

    /// The end of the first terminator that later bytes cannot make longer.
    pub(super) fn first_end(self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Standard => {
                let end = memchr2(b'\n', b'\r', bytes)?;
                (bytes[end..] != *b"\r").then(|| after_terminator(bytes, end))
            }
            Self::Custom(delimiter) => Some(memmem::find(bytes, delimiter)? + delimiter.len()),
        }
    }

    /// How many bytes are taken up by lines that have certainly ended.
    pub(super) fn whole_lines(self, bytes: &[u8]) -> usize {
        match self {
            Self::Standard => {
                memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map_or(0, |end| end + 1)
            }
            Self::Custom(delimiter) => {
                memmem::find_iter(bytes, delimiter).last().map_or(0, |end| end + delimiter.len())
            }
        }
    }

    /// A final terminator adds no empty line.
    #[inline]
    pub(super) fn for_each_line<E>(
        self,
        bytes: &[u8],
        mut each: impl FnMut(Range<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut start = 0;
        match self {
            Self::Standard => {
                for end in memchr2_iter(b'\n', b'\r', bytes) {
                    if end >= start {
                        each(start..end)?;
                        start = after_terminator(bytes, end);
                    }
                }
            }
            Self::Custom(delimiter) => {
                for end in memmem::find_iter(bytes, delimiter) {
                    each(start..end)?;
                    start = end + delimiter.len();
                }
            }
        }
        if start < bytes.len() { each(start..bytes.len()) } else { Ok(()) }
    }
}

/// Where the next line starts, given the CR or LF that ends this one.
#[inline]
pub(crate) fn after_terminator(bytes: &[u8], end: usize) -> usize {
    end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 }
}
