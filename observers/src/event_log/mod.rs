//! The event log: a header line, then one line of JSON for each event.
//!
//! ```text
//! {"format":"firesteel-event-log","version":1}
//! {"event":"application_started","name":"word_count",..}
//! ```
//!
//! Lines are only ever appended, so a crash can damage nothing but the last one.

mod header;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use reader::EventLogReader;
pub use writer::EventLogWriter;
