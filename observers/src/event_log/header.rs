//! A log's first line, which says what the file is.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub(super) const FORMAT: &str = "firesteel-event-log";

/// Raise this whenever an earlier release could not read what this one writes, and keep a sample of each version.
pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) format: Cow<'static, str>,
    pub(super) version: u32,
}
