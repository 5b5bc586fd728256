//! Files in and out, through the public API.

mod checkpoint;
#[cfg(all(feature = "cloud", unix))]
mod cloud;
mod csv;
mod json;
mod object;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "parquet")]
mod peers;
mod save;
mod support;
mod text;
