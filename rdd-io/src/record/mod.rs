//! What the formats need to know about the user's serde types.

mod cell;
mod explore;
mod folder_values;
mod mismatch;
mod names;
mod probe;
mod sample;
mod shape;
mod walk;

pub(crate) use cell::Cell;
pub(crate) use explore::shape_of;
pub(crate) use folder_values::FolderValues;
pub(crate) use mismatch::Mismatch;
pub(crate) use names::find_column;
pub(crate) use shape::Shape;
#[cfg(feature = "parquet")]
pub(crate) use shape::{Number, TextKind};
pub(crate) use walk::{Container, Observer, Scalar, walk};
