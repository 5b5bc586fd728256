//! Asking an action to stop.

use std::{
    cell::RefCell,
    sync::Arc,
    thread::{self, ThreadId},
};

use parking_lot::Mutex;

type Callback = Box<dyn FnOnce() + Send>;

/// Cancels the jobs that it is attached to. Clones share one state.
#[derive(Clone, Default)]
pub struct CancelToken(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_cancelled: bool,
    callbacks: Vec<(ThreadId, Callback)>,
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

    /// Cancels the jobs that are running, and any that starts later.
    pub fn cancel(&self) {
        let callbacks = {
            let mut state = self.0.lock();
            state.is_cancelled = true;
            std::mem::take(&mut state.callbacks)
        };
        callbacks.into_iter().for_each(|(_, callback)| callback());
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.lock().is_cancelled
    }

    /// Calls `callback` on cancellation, at once if that has happened.
    ///
    /// A thread waits for one job at a time, so this replaces the callback that the same thread gave before.
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) {
        let mut state = self.0.lock();
        if state.is_cancelled {
            drop(state);
            callback();
        } else {
            let caller = thread::current().id();
            state.callbacks.retain(|(thread, _)| *thread != caller);
            state.callbacks.push((caller, Box::new(callback)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_job_of_each_thread_hears_of_it() {
        let (token, (sender, heard)) = (CancelToken::default(), std::sync::mpsc::channel());
        let listen = |job: u32| {
            let sender = sender.clone();
            token.on_cancel(move || sender.send(job).unwrap());
        };
        listen(1);
        thread::scope(|scope| drop(scope.spawn(|| listen(2))));
        listen(3);
        token.cancel();
        listen(4);
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), [2, 3, 4]);
    }
}
