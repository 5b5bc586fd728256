//! Dropping the user's values on the driver, where a panic must not reach the scheduler.

use firesteel_rdd_core::catch_panic;

/// Drops something that may own the user's values.
pub(crate) fn discard<T>(value: T) {
    if let Err(panic) = catch_panic(|| drop(value)) {
        tracing::warn!("a destructor {panic}");
    }
}
