//! Asking an action to stop.

use std::{cell::RefCell, sync::Arc};

use parking_lot::Mutex;

type Callback = Box<dyn FnOnce() + Send>;

/// Cancels the jobs that it is attached to. Clones share one state.
#[derive(Clone, Default)]
pub struct CancelToken(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_cancelled: bool,
    callback: Option<Callback>,
}

thread_local! {
    static CURRENT: RefCell<Option<CancelToken>> = const { RefCell::new(None) };
}

impl CancelToken {
    /// Attaches the token to every action that this thread starts from now on.
    pub fn attach_to_thread(&self) {
        CURRENT.set(Some(self.clone()));
    }

    pub(crate) fn current() -> Self {
        CURRENT.with_borrow(Option::clone).unwrap_or_default()
    }

    /// Cancels the job that is running, and any that starts later.
    pub fn cancel(&self) {
        let callback = {
            let mut state = self.0.lock();
            state.is_cancelled = true;
            state.callback.take()
        };
        if let Some(callback) = callback {
            callback();
        }
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.lock().is_cancelled
    }

    /// Calls `callback` on cancellation, at once if that has happened.
    ///
    /// A token serves one job at a time, so this replaces the callback of the job before.
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) {
        let mut state = self.0.lock();
        if state.is_cancelled {
            drop(state);
            callback();
        } else {
            state.callback = Some(Box::new(callback));
        }
    }
}
