//! The `parquet` crate's errors as this crate's.

use std::io;

use parquet::errors::ParquetError;

use crate::error::invalid;

/// Keeps a failure of the store apart from a fault in the file, since only the first is worth another attempt.
pub(super) fn to_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(invalid, |error| *error),
        other => invalid(other),
    }
}
