//! Parquet, through Arrow record batches.

mod chunks;
mod columns;
mod error;
mod exact;
mod options;
mod read;
mod schema;
mod write;

pub use options::{ColumnType, Parquet};
