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

/// Runs `body`, and describes its panic if it has one.
pub(crate) fn catch_panic<R>(body: impl FnOnce() -> R) -> Result<R, String> {
    static HOOK: Once = Once::new();
    // A hook cannot be set while unwinding, as when an action is called from a destructor.
    if !std::thread::panicking() {
        HOOK.call_once(|| {
            let earlier_hook = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                let _ = LOCATION.try_with(|location| location.set(info.location().map(ToString::to_string)));
                earlier_hook(info);
            }));
        });
    }
    LOCATION.take();
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|payload| match LOCATION.take() {
        Some(location) => format!("panicked at {location}: {}", panic_message(&*payload)),
        None => format!("panicked: {}", panic_message(&*payload)),
    })
}

/// The text of a caught panic.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| Some(payload.downcast_ref::<String>()?));
    text.unwrap_or("(not a string)")
}
