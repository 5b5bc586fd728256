//! The event log: a header line, then one line of JSON for each event.
//!
//! ```text
//! {"format":"firesteel-event-log","version":1}
//! {"event":"application_started","name":"word_count",..}
//! ```
//!
//! Lines are only ever appended, so a crash can damage nothing but the last one.

mod reader;
#[cfg(test)]
mod tests;
mod writer;

use std::borrow::Cow;

pub use reader::EventLogReader;
use serde::{Deserialize, Serialize};
pub use writer::EventLogWriter;

const FORMAT: &str = "firesteel-event-log";

/// Raise this whenever an earlier release could not read what this one writes, and keep a sample of each version.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: Cow<'static, str>,
    version: u32,
}
