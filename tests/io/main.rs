//! Files in and out, through the public API.

mod checkpoint;
#[cfg(all(feature = "cloud", unix))]
mod cloud;
mod csv;
mod damaged_objects;
mod json;
#[cfg(all(feature = "cloud", unix))]
mod minio;
mod object;
#[cfg(feature = "parquet")]
mod parquet;
mod paths;
#[cfg(feature = "parquet")]
mod peers;
mod save;
mod support;
mod text;
