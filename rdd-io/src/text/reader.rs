//! Reading a split as whole lines, and saying where a bad one is.

use std::{
    borrow::Cow,
    fmt::Display,
    io::{self, Read},
    ops::Range,
};

use bytesize::ByteSize;
use encoding_rs::UTF_8;

use super::{LineEnds, decode};
use crate::{
    Compression,
    error::{At, at, invalid},
    input::{Decoding, Halt, Input},
    store::FileStatus,
};

/// Small enough to stay in the processor's cache from the read to the parse.
const BLOCK_SIZE: usize = 256 << 10;

pub(crate) const NOT_UTF8: &str = "it is not UTF-8. Name the file's encoding with `ReadOptions::encoding`, or accept \
                                   replacement characters with `ReadOptions::lossy`";

/// A run of whole records in a file.
///
/// A *position* counts bytes from the start of the file once it is decompressed and in UTF-8. In a file that can be
/// split, that is the offset in the file.
pub(crate) struct Text<'a> {
    input: &'a Input<'a>,
    ends: LineEnds<'a>,
    range: Range<u64>,
    is_decoded: bool,
}

/// Whole lines, with their terminators.
pub(crate) struct Block<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) position: u64,
    pub(crate) is_last: bool,
}

impl<'a> Text<'a> {
    /// Whether a file's lines can be found from any offset in it.
    pub(crate) fn can_split(file: &FileStatus, decoding: &Decoding) -> bool {
        Compression::of(&file.path) == Compression::None
            && decoding.encoding().is_ok_and(|encoding| encoding == UTF_8)
            && LineEnds::of(decoding).are_unmistakable()
    }

    /// The lines that belong to a split.
    pub(crate) fn of_split(input: &'a Input<'a>, ends: LineEnds<'a>) -> io::Result<Self> {
        Self::of_range(input, ends)?.aligned()
    }

    /// The same, but as the bytes stand, with no decoding.
    pub(super) fn undecoded(input: &'a Input<'a>, ends: LineEnds<'a>) -> io::Result<Self> {
        Self { input, ends, range: input.split.range.clone(), is_decoded: false }.aligned()
    }

    /// A split that is known to start and end between records.
    pub(crate) fn of_range(input: &'a Input<'a>, ends: LineEnds<'a>) -> io::Result<Self> {
        let (mut range, len) = (input.split.range.clone(), input.split.file.len);
        if !input.split.is_whole() && decode::is_utf16(input.peek(0..len.min(3))?)? {
            range = if range.start == 0 { 0..len } else { len..len };
        }
        Ok(Self { input, ends, range, is_decoded: true })
    }

    pub(crate) fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// Moves both ends on to the next start of a line. Neighbours move their shared end to the same place.
    fn aligned(mut self) -> io::Result<Self> {
        self.range = self.next_line_start(self.range.start)?..self.next_line_start(self.range.end)?;
        Ok(self)
    }

    fn next_line_start(&self, offset: u64) -> io::Result<u64> {
        let len = self.input.split.file.len;
        if offset == 0 || offset == len {
            return Ok(offset);
        }
        let mut source = self.input.peek(offset..len)?;
        let (mut window, mut start) = (Vec::new(), offset);
        loop {
            let is_last = source.by_ref().take(8 << 10).read_to_end(&mut window)? == 0;
            if let Some(end) = self.ends.first_end(&window) {
                return Ok(start + end as u64);
            } else if is_last {
                return Ok(len);
            }
            start += window.drain(..window.len().saturating_sub(self.ends.longest())).len() as u64;
            if start - offset > self.limit() as u64 {
                return Err(self.too_long(offset));
            }
        }
    }

    pub(super) fn limit(&self) -> usize {
        self.input.decoding.max_record_size
    }

    /// The decoded bytes, and the position of the first.
    pub(super) fn stream(&self, source: Box<dyn Read + Send>, start: u64) -> io::Result<(Box<dyn Read + Send>, u64)> {
        let source = self.input.decompressed(source)?;
        if start == 0 && self.is_decoded {
            decode::to_utf8(source, self.input.decoding).at(self.input.path())
        } else {
            Ok((source, start))
        }
    }

    /// Hands over the text in blocks. `consume` says how many bytes it used, and sees the rest again with more.
    pub(crate) fn blocks(&self, mut consume: impl FnMut(Block) -> Result<usize, Halt>) -> Result<(), Halt> {
        if self.range.is_empty() && !self.input.split.is_whole() {
            return Ok(());
        }
        let (mut source, mut position) = self.stream(self.input.read(self.range())?, self.range.start)?;
        let mut buffer = vec![0; BLOCK_SIZE.min((self.range.end - self.range.start) as usize * 4 + 64)];
        let mut filled = 0;
        loop {
            filled += fill(&mut source, &mut buffer[filled..]).at(self.input.path())?;
            let is_last = filled < buffer.len();
            let whole = if is_last { filled } else { self.ends.whole_lines(&buffer) };
            let used = consume(Block { bytes: &buffer[..whole], position, is_last })?;
            if is_last {
                return Ok(());
            }
            buffer.copy_within(used.., 0);
            (filled, position) = (filled - used, position + used as u64);
            let longest_unfinished = self.limit().saturating_add(self.ends.longest());
            if filled > longest_unfinished {
                return Err(self.too_long(position).into());
            }
            if filled > buffer.len() / 2 || buffer.len() < BLOCK_SIZE {
                buffer.resize((buffer.len() * 2).min(longest_unfinished.saturating_add(BLOCK_SIZE)), 0);
            }
        }
    }

    /// Hands over each line with its position.
    pub(crate) fn lines(&self, mut each: impl FnMut(Line, u64) -> Result<(), Halt>) -> Result<(), Halt> {
        self.blocks(|Block { bytes, position, .. }| {
            let valid = if self.is_decoded { simdutf8::basic::from_utf8(bytes).ok() } else { None };
            self.ends.for_each_line(bytes, |line| {
                let position = position + line.start as u64;
                self.check_size(line.len(), position)?;
                match valid {
                    Some(text) => each(Line::Text(&text[line]), position),
                    None => each(Line::Bytes(&bytes[line]), position),
                }
            })?;
            Ok(bytes.len())
        })
    }

    /// The whole lines near the start of the file, whichever split this is, read into `head`.
    pub(crate) fn head<'b>(&self, head: &'b mut Vec<u8>) -> io::Result<Block<'b>> {
        let (mut source, position) = self.entire_file()?;
        loop {
            let wanted = head.len().max(BLOCK_SIZE);
            let is_last = source.by_ref().take(wanted as u64).read_to_end(head).at(self.input.path())? < wanted;
            let whole = if is_last { head.len() } else { self.ends.whole_lines(head) };
            if is_last || whole > head.len() / 2 || head.len() > self.limit() && whole > 0 {
                return Ok(Block { bytes: &head[..whole], position, is_last });
            }
            self.check_size(head.len() - whole, position + whole as u64)?;
        }
    }

    fn entire_file(&self) -> io::Result<(Box<dyn Read + Send>, u64)> {
        self.stream(self.input.peek(0..self.input.split.file.len)?, 0)
    }

    /// A line as text, or the error for one that is not.
    pub(crate) fn decode<'l>(&self, line: Line<'l>, position: u64) -> Result<Cow<'l, str>, impl FnOnce() -> io::Error> {
        match line {
            Line::Text(text) => Ok(text.into()),
            Line::Bytes(bytes) => self
                .input
                .decoding
                .text(bytes)
                .map_err(|error| move || self.error_at(position + error.valid_up_to() as u64, NOT_UTF8)),
        }
    }

    #[inline]
    pub(crate) fn check_size(&self, len: usize, position: u64) -> io::Result<()> {
        if len > self.limit() { Err(self.too_long(position)) } else { Ok(()) }
    }

    #[cold]
    fn too_long(&self, position: u64) -> io::Error {
        self.error_in_line(position, "", too_large("the record", self.limit()))
    }

    /// An error that gives the line and column of a position.
    #[cold]
    pub(crate) fn error_at(&self, position: u64, reason: impl Display) -> io::Error {
        match self.locate(position) {
            Ok((line, column)) => {
                at(format_args!("{}, line {line}, column {column}", self.input.path()), invalid(reason))
            }
            Err(error) => error,
        }
    }

    /// An error that gives the line of a position, and then `detail`.
    #[cold]
    pub(crate) fn error_in_line(&self, position: u64, detail: impl Display, reason: impl Display) -> io::Error {
        match self.locate(position) {
            Ok((line, _)) => at(format_args!("{}, line {line}{detail}", self.input.path()), invalid(reason)),
            Err(error) => error,
        }
    }

    /// Reads the file again from its start: a split cannot know its line numbers, and only a failure needs them.
    fn locate(&self, position: u64) -> io::Result<(u64, u64)> {
        let (source, start) = self.entire_file()?;
        let mut source = source.take(position.saturating_sub(start));
        let (mut line, mut column, mut previous) = (1, 1, 0);
        let mut buffer = vec![0; BLOCK_SIZE];
        while let count @ 1.. = source.read(&mut buffer).at(self.input.path())? {
            let (bytes, mut line_start) = (&buffer[..count], 0);
            for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
                let before = if end == 0 { previous } else { bytes[end - 1] };
                line += u64::from((before, bytes[end]) != (b'\r', b'\n'));
                (column, line_start) = (1, end + 1);
            }
            column += bytes[line_start..].iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u64;
            previous = bytes[count - 1];
        }
        Ok((line, column))
    }
}

/// A line without its terminator.
#[derive(Clone, Copy)]
pub(crate) enum Line<'a> {
    Text(&'a str),
    /// From a block that was not checked, or is not all UTF-8.
    Bytes(&'a [u8]),
}

pub(super) fn too_large(what: &str, limit: usize) -> String {
    format!("{what} is larger than {}. If it should be, raise `ReadOptions::max_record_size`", ByteSize(limit as u64))
}

/// Reads until the buffer is full or the source ends.
fn fill(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len()
        && let count @ 1.. = source.read(&mut buffer[filled..])?
    {
        filled += count;
    }
    Ok(filled)
}
