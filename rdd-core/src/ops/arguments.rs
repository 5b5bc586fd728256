//! Refusing an action's arguments. A transformation uses [`Context::invalid`](crate::Context::invalid).

use crate::{call_site::CallSite, error::Error};

/// An error that names the operation which is under way.
pub(super) fn invalid(reason: impl Into<String>) -> Error {
    Error::Invalid { site: CallSite::current("an action"), reason: reason.into() }
}
