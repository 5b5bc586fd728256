//! Reading a split's rows, and deciding which faults can be skipped.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use super::{
    Csv,
    head::Head,
    record::Reader,
    rows::{Malformed, Tokenizer},
};
use crate::{
    input::{Decoding, Format, Halt, Input, Records},
    record::{Mismatch, shape_of},
    store::FileStatus,
    text::{Block, LineEnds, Text},
};

impl<T: DeserializeOwned> Format<T> for Csv {
    fn can_split(file: &FileStatus, decoding: &Decoding) -> bool {
        Text::can_split(file, decoding)
    }

    fn read(&self, input: &Input, records: &mut Records<T>) -> Result<(), Halt> {
        let text = Text::of_range(input, LineEnds::Standard)?;
        let shape = shape_of::<T>();
        let Some(head) = Head::read(&text, input, self, &shape)? else { return Ok(()) };
        let reader = Reader::new(self, &head, &shape, input);
        let mut tokenizer = Tokenizer::new(head.delimiter, self);
        text.blocks(|Block { bytes, position, is_last }| {
            let mut used = (head.rows_start.saturating_sub(position) as usize).min(bytes.len());
            while let Some((len, row)) = tokenizer.next(&bytes[used..], is_last) {
                let position = position + used as u64;
                let source = bytes[used..used + len].trim_ascii_end();
                text.check_size(source.len(), position)?;
                // Skipping such a row could drop any number of good ones, and count them as one.
                let spans_lines = || memchr::memchr2(b'\n', b'\r', source).is_some();
                let joined = |column, reason: &dyn Display| {
                    let reason = format!("{reason}. The row spans lines, so a stray quote may have joined several");
                    Halt::from(text.error_in_line(position, head.label(column), reason))
                };
                used += len;
                match row.map(|row| reader.record(&row)) {
                    Ok(Ok(Some(record))) => records.push(record)?,
                    Ok(Ok(None)) => {}
                    // No row would fare better, so these are never skipped.
                    Ok(Err((_, Mismatch::MissingField(name)))) => return Err(head.lacks(name, &text).into()),
                    Err(reason @ (Malformed::Unclosed | Malformed::TooWide)) => {
                        return Err(text.error_at(position, reason).into());
                    }
                    Ok(Err((column, Mismatch::Width(reason)))) if spans_lines() => return Err(joined(column, &reason)),
                    Err(reason) if spans_lines() => return Err(joined(reason.column(), &reason)),
                    Ok(Err((column, reason))) => {
                        records.reject(|| text.error_in_line(position, head.label(column), reason))?
                    }
                    Err(reason) => {
                        records.reject(|| text.error_in_line(position, head.label(reason.column()), reason))?
                    }
                }
            }
            Ok(used)
        })
    }
}
