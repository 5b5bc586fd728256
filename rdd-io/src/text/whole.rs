//! A whole text file as one record.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::{
    LineEnds, Text,
    reader::{Line, too_large},
};
use crate::{
    error::{At, at, invalid},
    input::{Format, Halt, Input, Records},
};

/// A file's path and its contents.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WholeText;

impl Format<(String, String)> for WholeText {
    fn read(&self, input: &Input, records: &mut Records<(String, String)>) -> Result<(), Halt> {
        let text = Text::of_range(input, LineEnds::Standard)?;
        let (source, mark) = text.stream(input.read(text.range())?, 0)?;
        // As in Spark, the contents keep a UTF-8 byte order mark.
        let mut bytes = Vec::from(if mark > 0 { "\u{feff}" } else { "" });
        bytes.reserve(input.split.file.len.min(text.limit() as u64) as usize);
        source.take((text.limit() as u64).saturating_add(1)).read_to_end(&mut bytes).at(input.path())?;
        if bytes.len() > text.limit() {
            return Err(at(input.path(), invalid(too_large("the file", text.limit()))).into());
        }
        let contents = match String::from_utf8(bytes) {
            Ok(contents) => contents,
            Err(not_utf8) => match text.decode(Line::Bytes(not_utf8.as_bytes()), 0) {
                Ok(repaired) => repaired.into_owned(),
                Err(error) => return records.reject(error),
            },
        };
        records.push((input.path().to_owned(), contents))
    }
}
