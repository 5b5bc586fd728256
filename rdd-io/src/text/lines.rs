//! Text files: one record to a line.

use std::{
    fmt::Display,
    io::{self, Write},
};

use serde::{Deserialize, Serialize};

use super::{LineEnds, Text, reader::Line};
use crate::{
    error::{excerpt, invalid},
    input::{Decoding, Format, Halt, Input, Records},
    output::RowFormat,
    store::FileStatus,
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Lines as strings.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lines;

impl Format<String> for Lines {
    fn can_split(file: &FileStatus, decoding: &Decoding) -> bool {
        Text::can_split(file, decoding)
    }

    fn read(&self, input: &Input, records: &mut Records<String>) -> Result<(), Halt> {
        let text = Text::of_split(input, LineEnds::of(input.decoding))?;
        text.lines(|line, position| match text.decode(line, position) {
            Ok(line) => records.push(line.into_owned()),
            Err(error) => records.reject(error),
        })
    }
}

impl<T: Display> RowFormat<T> for Lines {
    /// Whether a line has been written.
    type State = bool;

    fn extension(&self) -> &'static str {
        ""
    }

    #[inline]
    fn append(&self, has_started: &mut bool, record: &T, buffer: &mut Vec<u8>) -> io::Result<()> {
        let start = buffer.len();
        write!(buffer, "{record}")?;
        let line = &buffer[start..];
        if memchr::memchr2(b'\n', b'\r', line).is_some() {
            let line = excerpt(&String::from_utf8_lossy(line));
            return Err(invalid(format!("{line} has a line break, so it would read back as several records")));
        }
        // Readers drop one mark at the start of a file.
        if !std::mem::replace(has_started, true) && line.starts_with(BYTE_ORDER_MARK) {
            buffer.splice(start..start, BYTE_ORDER_MARK.iter().copied());
        }
        buffer.push(b'\n');
        Ok(())
    }
}

/// Lines as the bytes that the file holds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ByteLines;

impl Format<Vec<u8>> for ByteLines {
    fn can_split(file: &FileStatus, decoding: &Decoding) -> bool {
        Text::can_split(file, decoding)
    }

    fn read(&self, input: &Input, records: &mut Records<Vec<u8>>) -> Result<(), Halt> {
        Text::undecoded(input, LineEnds::of(input.decoding))?.lines(|line, _| match line {
            Line::Text(text) => records.push(text.into()),
            Line::Bytes(bytes) => records.push(bytes.into()),
        })
    }
}
