//! Running the user's code on the driver, where a panic must not reach the scheduler.

use std::panic::{AssertUnwindSafe, catch_unwind};

use firesteel_rdd_core::panic_message;

/// Runs `code`, and turns a panic into its message.
pub(crate) fn guarded<R>(code: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|panic| panic_message(&*panic).to_owned())
}

/// Drops something that may own the user's values.
pub(crate) fn discard<T>(value: T) {
    if let Err(panic) = guarded(|| drop(value)) {
        tracing::warn!("a destructor panicked: {panic}");
    }
}
