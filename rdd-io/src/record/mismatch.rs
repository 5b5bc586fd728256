//! How a value can fail to fit its type or its format.

use std::fmt::Display;

/// An error that serde can raise. Its message says what is wrong, and the caller adds where.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Mismatch {
    #[error("{0}")]
    Value(String),
    /// A row has too few cells or too many.
    #[error("{0}")]
    Width(String),
    #[error("there is no column `{0}`")]
    MissingField(&'static str),
    #[error("`{0}` appears twice")]
    DuplicateField(&'static str),
}

impl serde::ser::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self::Value(message.to_string())
    }
}

impl serde::de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self::Value(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::MissingField(field)
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::DuplicateField(field)
    }
}
