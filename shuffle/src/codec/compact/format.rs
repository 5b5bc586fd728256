//! What both walks share.

use std::any::type_name;

use bincode::Options;

use crate::error::Error;

#[inline]
pub(super) fn options() -> impl Options {
    bincode::options().with_fixint_encoding()
}

#[cold]
pub(in crate::codec) fn error<T: ?Sized>(reason: impl ToString) -> Error {
    Error::Codec { type_name: type_name::<T>(), reason: reason.to_string() }
}
