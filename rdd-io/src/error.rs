//! Inside this crate every failure is an [`io::Error`] whose message names the file.

use std::{fmt::Display, io};

use firesteel_rdd_core::TaskFailure;

/// The data or the request is at fault, so another attempt would fail in the same way.
pub(crate) fn invalid(message: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.to_string())
}

/// The file is not the one that was planned for.
pub(crate) fn changed(path: &str) -> io::Error {
    Named::error(io::ErrorKind::InvalidData, format!("{path} changed after the job was planned"))
}

/// Marks a message that names its file already.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Named(String);

impl Named {
    fn error(kind: io::ErrorKind, message: String) -> io::Error {
        io::Error::new(kind, Self(message))
    }
}

/// Puts `place` in front of an error's message, unless a lower layer has named a place.
pub(crate) fn at(place: impl Display, error: io::Error) -> io::Error {
    if error.get_ref().is_some_and(|inner| inner.is::<Named>()) {
        return error;
    }
    Named::error(error.kind(), format!("{place}: {error}"))
}

/// [`at`] for results.
pub(crate) trait At<T> {
    fn at(self, place: impl Display) -> io::Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, place: impl Display) -> io::Result<T> {
        self.map_err(|error| at(place, error))
    }
}

/// Turns "not found" into `None`.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// The start of a user's text, quoted and escaped for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Only a failure that may pass, such as a store's timeout, is worth another attempt.
pub(crate) fn to_failure(error: io::Error) -> TaskFailure {
    use io::ErrorKind::*;
    match error.kind() {
        InvalidData | InvalidInput | UnexpectedEof | NotFound | PermissionDenied => {
            TaskFailure::Fatal(error.to_string())
        }
        _ => TaskFailure::Transient(error.to_string()),
    }
}
