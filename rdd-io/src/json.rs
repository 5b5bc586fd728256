//! JSON lines: one value to a line.

use std::io;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    error::invalid,
    input::{Decoding, Format, Halt, Input, Records},
    output::RowFormat,
    record::{FolderValues, Mismatch, Observer, Scalar, shape_of, walk},
    store::FileStatus,
    text::{LineEnds, Text},
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JsonLines;

impl<T: DeserializeOwned> Format<T> for JsonLines {
    fn can_split(file: &FileStatus, decoding: &Decoding) -> bool {
        Text::can_split(file, decoding)
    }

    fn read(&self, input: &Input, records: &mut Records<T>) -> Result<(), Halt> {
        let folder_values = FolderValues::new(input.path(), &shape_of::<T>());
        let text = Text::of_split(input, LineEnds::of(input.decoding))?;
        text.lines(|line, position| {
            let line = match text.decode(line, position) {
                Ok(line) => line,
                Err(error) => return records.reject(error),
            };
            let mut parser = serde_json::Deserializer::from_str(&line);
            match folder_values.complete(&mut parser).and_then(|record| parser.end().map(|()| record)) {
                Ok(record) => records.push(record),
                Err(_) if line.trim().is_empty() => Ok(()),
                Err(error) => records.reject(|| {
                    let message = error.to_string();
                    let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
                    let advice = if error.is_eof() { ". Each line must hold one whole value" } else { "" };
                    text.error_at(position + error.column().saturating_sub(1) as u64, format_args!("{reason}{advice}"))
                }),
            }
        })
    }
}

impl<T: Serialize> RowFormat<T> for JsonLines {
    type State = ();

    fn extension(&self) -> &'static str {
        ".jsonl"
    }

    #[inline]
    fn append(&self, (): &mut (), record: &T, buffer: &mut Vec<u8>) -> io::Result<()> {
        walk(record, &mut OnlyFinite).map_err(invalid)?;
        serde_json::to_writer(&mut *buffer, record)?;
        buffer.push(b'\n');
        Ok(())
    }
}

/// serde_json would write NaN and the infinities as `null`.
struct OnlyFinite;

impl Observer for OnlyFinite {
    #[inline]
    fn scalar(&mut self, value: Scalar) -> Result<(), Mismatch> {
        match value {
            Scalar::F32(number) => self.scalar(Scalar::F64(number.into())),
            Scalar::F64(number) if !number.is_finite() => {
                Err(Mismatch::Value(format!("JSON cannot hold the number {number}. Map it to `None` or to text")))
            }
            _ => Ok(()),
        }
    }
}
