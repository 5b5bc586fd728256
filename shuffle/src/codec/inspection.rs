//! What the serializers that only look at a value have in common.

use std::{any::type_name, fmt};

use serde::{Serializer, ser};

/// Their error. It carries nothing, because a value that cannot be serialized is reported where it is written.
#[derive(Debug, thiserror::Error)]
#[error("a value could not be inspected")]
pub(super) struct Unreadable;

impl ser::Error for Unreadable {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

/// Whether `S` is one of them, and so should be shown a value itself and not an encoding of it.
pub(super) fn is_inspector<S: Serializer>() -> bool {
    type_name::<S::Error>() == type_name::<Unreadable>()
}
