//! The options for writing Parquet.

use serde::{Deserialize, Serialize};

/// How Parquet files are written. Columns follow from the record's type, unless they are set here.
///
/// ```
/// # use firesteel_rdd_io::{ColumnType, Parquet};
/// let options = Parquet::new().column("price", ColumnType::Decimal { precision: 12, scale: 2 });
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[must_use]
pub struct Parquet {
    pub(super) columns: Vec<(String, ColumnType)>,
    pub(super) row_group_rows: Option<usize>,
}

impl Parquet {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the type of a field, or of the items of a list. A nested field is named like `address.since`.
    pub fn column(mut self, field: impl Into<String>, column_type: ColumnType) -> Self {
        self.columns.push((field.into(), column_type));
        self
    }

    /// The most rows in a row group, which is the unit that readers split by. The default is 1,048,576.
    pub fn row_group_rows(self, rows: usize) -> Self {
        Self { row_group_rows: Some(rows.max(1)), ..self }
    }
}

/// A column type that a field's Rust type does not settle. A value that it cannot hold exactly is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ColumnType {
    /// A string.
    Text,
    /// A date, from text such as `2000-01-02` or from days since 1970.
    Date,
    /// An instant to the microsecond, from RFC 3339 text or from microseconds since 1970.
    Timestamp,
    /// An instant to the nanosecond, which Spark does not read by default.
    TimestampNanos,
    /// A date and time with no zone, to the microsecond.
    LocalTimestamp,
    /// The same, to the nanosecond.
    LocalTimestampNanos,
    /// A decimal, from text such as `12.50`, which is how decimal types serialize.
    Decimal {
        /// How many digits it has in all, up to 38.
        precision: u8,
        /// How many of them follow the point.
        scale: u8,
    },
}
