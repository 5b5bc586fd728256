//! Running actions in the background.

use std::{
    pin::Pin,
    task::{self, Poll},
    thread::{self, JoinHandle},
};

use futures_channel::oneshot::{self, Receiver};

use crate::{
    call_site::CallSite,
    cancel::CancelToken,
    context::Context,
    error::{Error, Result},
    rdd::Rdd,
    task::{catch_panic, is_in_task},
};

/// Actions that are running on a thread of their own. [`wait`](Self::wait) for their result, or `.await` it on any
/// async runtime.
///
/// Dropping the handle cancels them, as dropping a future does.
#[must_use = "dropping the handle cancels the job"]
pub struct JobHandle<R> {
    site: CallSite,
    cancel: CancelToken,
    result: Receiver<Result<R>>,
    thread: Option<JoinHandle<()>>,
}

impl Context {
    /// Starts `actions` in the background. Jobs that run at the same time share the cores fairly.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (small, large) = (sc.range(0..10), sc.range(0..1000));
    /// let job = sc.spawn(move || Ok(small.count()? + large.count()?));
    /// assert_eq!(job.wait()?, 1010);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn spawn<R: Send + 'static>(&self, actions: impl FnOnce() -> Result<R> + Send + 'static) -> JobHandle<R> {
        let (site, cancel, (sender, result)) = (CallSite::current("spawn"), CancelToken::default(), oneshot::channel());
        // A task that waited for another job could hold the core which that job needs.
        let is_refused = is_in_task();
        let (action, token) = (site.clone(), cancel.clone());
        let run = move || {
            token.attach_to_thread();
            let outcome =
                if is_refused { Ok(Err(Error::ActionInTask { action: action.clone() })) } else { catch_panic(actions) };
            let failed = |panic| Err(Error::JobFailed { action, reason: format!("on the driver, {panic}") });
            let _ = sender.send(outcome.unwrap_or_else(failed));
        };
        let thread = thread::Builder::new().name("firesteel-job".to_owned()).spawn(run).ok();
        JobHandle { site, cancel, result, thread }
    }
}

impl<T> Rdd<T> {
    /// Starts `actions` on this RDD in the background. See [`Context::spawn`].
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let job = sc.range(0..u64::MAX).filter(|n| n % 7 == 0).spawn(|endless| endless.count());
    /// job.cancel();
    /// assert!(matches!(job.wait(), Err(firesteel::Error::Cancelled { .. })));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn spawn<R: Send + 'static>(&self, actions: impl FnOnce(&Self) -> Result<R> + Send + 'static) -> JobHandle<R> {
        let rdd = self.clone();
        self.context().spawn(move || actions(&rdd))
    }
}

impl<R> JobHandle<R> {
    /// Makes the action that is running, and any that would follow it, fail with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// A token with which another thread can cancel the job while this one waits for it.
    pub fn cancel_token(&self) -> CancelToken {
        self.cancel.clone()
    }

    /// Whether the result is ready.
    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Blocks until the result is ready.
    pub fn wait(mut self) -> Result<R> {
        // The thread catches its own panics.
        let _ = self.thread.take().map(JoinHandle::join);
        self.result.try_recv().ok().flatten().unwrap_or_else(|| Err(self.no_thread()))
    }

    fn no_thread(&self) -> Error {
        Error::JobFailed { action: self.site.clone(), reason: "its thread could not be started".to_owned() }
    }
}

impl<R> Future for JobHandle<R> {
    type Output = Result<R>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<R>> {
        Pin::new(&mut self.result).poll(context).map(|result| result.unwrap_or_else(|_| Err(self.no_thread())))
    }
}

impl<R> Drop for JobHandle<R> {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl<R> std::fmt::Debug for JobHandle<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "JobHandle({})", self.site)
    }
}
