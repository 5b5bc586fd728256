//! Splitting a file between rows.
//!
//! No look at the middle of a file can tell whether a line break there is inside quotes. So a first job searches each
//! split for quotes, once for each answer, and the driver chains the results from the top of the file. That costs
//! little more than reading the file, and is exact.

use firesteel_rdd_core::share;
use memchr::{memchr_iter, memchr3};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Csv, head::Head};
use crate::{
    input::{Halt, Input, Plan, Split},
    record::shape_of,
    text::{Block, LineEnds, Text, after_terminator},
};

/// What the lines of one split do to the quoting.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Survey {
    /// Where its first line of data starts.
    start: u64,
    /// Whether it ends inside quotes, if it starts outside them and if it starts inside.
    ends_inside: [bool; 2],
    /// If it starts inside quotes, where the next row starts.
    next_row: Option<u64>,
}

/// Moves the ends of a plan's splits to the starts of rows.
#[track_caller]
pub(crate) fn split_between_rows<T: DeserializeOwned + 'static>(
    plan: &mut Plan,
    dialect: &Csv,
) -> firesteel_rdd_core::Result<()> {
    let dialect = share(dialect.clone());
    let surveys = plan.survey(move |input| survey::<T>(&dialect, input))?;
    resolve(plan.partitions.iter_mut().flatten().filter(|split| !split.is_whole()).zip(surveys));
    Ok(())
}

fn survey<T: DeserializeOwned>(dialect: &Csv, input: &Input) -> Result<Survey, Halt> {
    let text = Text::of_split(input, LineEnds::Standard)?;
    let mut survey = Survey { start: text.range().start, ends_inside: [false, true], next_row: None };
    let Some(head) = Head::read(&text, input, dialect, &shape_of::<T>())? else { return Ok(survey) };
    survey.start = survey.start.max(head.rows_start).min(input.split.file.len);
    if !dialect.has_quoting {
        return Ok(survey);
    }
    text.blocks(|Block { bytes, position, .. }| {
        let skipped = (head.rows_start.saturating_sub(position) as usize).min(bytes.len());
        let lines = Lines { bytes: &bytes[skipped..], delimiter: head.delimiter, dialect };
        let [if_outside, if_inside] = survey.ends_inside;
        if survey.next_row.is_none() {
            survey.next_row = lines.end_of_open_row().map(|end| position + (skipped + end) as u64);
        }
        let first = lines.ends_inside(if_outside);
        survey.ends_inside = [first, if if_inside == if_outside { first } else { lines.ends_inside(if_inside) }];
        Ok(bytes.len())
    })?;
    Ok(survey)
}

/// Chains the surveys of each file's splits. One in which no row starts is left empty.
fn resolve<'a>(splits: impl IntoIterator<Item = (&'a mut Split, Survey)>) {
    let mut is_inside = false;
    let starts = Vec::from_iter(splits.into_iter().map(|(split, survey)| {
        is_inside &= split.range.start > 0;
        let start = if split.range.start == 0 {
            Some(0)
        } else if is_inside {
            survey.next_row
        } else {
            Some(survey.start)
        };
        is_inside = survey.ends_inside[usize::from(is_inside)];
        (split, start)
    }));
    let mut next_start = 0;
    for (split, start) in starts.into_iter().rev() {
        let end = if split.range.end == split.file.len { split.file.len } else { next_start };
        next_start = start.unwrap_or(end).min(end);
        split.range = next_start..end;
    }
}

/// Whole lines, read only for their quotes.
struct Lines<'a> {
    bytes: &'a [u8],
    delimiter: u8,
    dialect: &'a Csv,
}

impl Lines<'_> {
    /// A quote opens at the start of a cell, and reopens just after one that closed. Elsewhere it is text.
    fn opens(&self, quote: usize, closed_until: usize) -> bool {
        quote == closed_until || [self.delimiter, b'\n', b'\r'].contains(&self.bytes[quote - 1])
    }

    fn ends_inside(&self, mut is_inside: bool) -> bool {
        let mut closed_until = 0;
        for quote in memchr_iter(b'"', self.bytes) {
            if !is_inside {
                is_inside = self.opens(quote, closed_until);
            } else if !self.dialect.is_escaped(self.bytes, quote) {
                (is_inside, closed_until) = (false, quote + 1);
            }
        }
        is_inside
    }

    /// Where the next row starts, if the lines begin inside quotes.
    fn end_of_open_row(&self) -> Option<usize> {
        let mut closed_until = self.dialect.next_quote(self.bytes, 0)? + 1;
        let mut from = closed_until;
        loop {
            let stop = from + memchr3(b'"', b'\n', b'\r', &self.bytes[from..])?;
            if self.bytes[stop] != b'"' {
                return Some(after_terminator(self.bytes, stop));
            }
            from = stop + 1;
            if self.opens(stop, closed_until) {
                from = self.dialect.next_quote(self.bytes, from)? + 1;
                closed_until = from;
            }
        }
    }
}
