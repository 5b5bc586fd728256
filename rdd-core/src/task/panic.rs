//! Carrying a panic in the user's code as a value.

use std::{
    any::Any,
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

thread_local! {
    /// Where this thread last panicked. Only a panic hook is told.
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `body`, which may be the user's code, and describes its panic if it has one: `panicked at FILE:LINE:COLUMN: why`.
pub fn catch_panic<R>(body: impl FnOnce() -> R) -> Result<R, String> {
    static HOOK: Once = Once::new();
    // A hook cannot be set while unwinding, as when an action is called from a destructor.
    if !std::thread::panicking() {
        HOOK.call_once(|| {
            let earlier_hook = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                swap_location(info.location().map(ToString::to_string));
                earlier_hook(info);
            }));
        });
    }
    // A destructor may get here while an earlier panic is on its way to an outer call.
    let earlier = swap_location(None);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    let location = swap_location(earlier);
    outcome.map_err(|payload| match location {
        Some(location) => format!("panicked at {location}: {}", panic_message(&*payload)),
        None => format!("panicked: {}", panic_message(&*payload)),
    })
}

/// Does nothing once the thread is ending, when another thread-local's destructor may still drop an RDD.
fn swap_location(location: Option<String>) -> Option<String> {
    LOCATION.try_with(|last| last.replace(location)).ok().flatten()
}

/// The text of a caught panic.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| Some(payload.downcast_ref::<String>()?));
    text.unwrap_or("(not a string)")
}
