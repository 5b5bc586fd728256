//! Where in the user's program an RDD was made or an action was called.

use std::{borrow::Cow, cell::Cell, fmt, marker::PhantomData, panic::Location};

use serde::{Deserialize, Serialize};

/// An operation and the line that called it. Prints as `count at main.rs:52`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallSite {
    /// The public method that the user called.
    pub operation: Cow<'static, str>,
    /// The source file, as the compiler names it.
    pub file: Cow<'static, str>,
    /// The line in that file.
    pub line: u32,
}

thread_local! {
    static OUTERMOST: Cell<Option<(&'static str, &'static Location<'static>)>> = const { Cell::new(None) };
}

impl CallSite {
    /// The outermost [`operation`] under way on this thread, or else `name` at the caller's line.
    #[track_caller]
    pub fn current(name: &'static str) -> Self {
        let (operation, location) = OUTERMOST.get().unwrap_or((name, Location::caller()));
        Self { operation: operation.into(), file: location.file().into(), line: location.line() }
    }
}

impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        write!(f, "{} at {file}:{}", self.operation, self.line)
    }
}

/// Names the RDDs and jobs made until the guard drops, unless an enclosing operation already does.
///
/// An operation that is built from others opens with `let _operation = operation("key_by");`, and is
/// `#[track_caller]`, so that lineages show the user's call and not the operation's insides.
#[track_caller]
pub fn operation(name: &'static str) -> Operation {
    operation_at(name, Location::caller())
}

/// [`operation`], for one that goes on after its call has returned.
pub(crate) fn operation_at(name: &'static str, location: &'static Location<'static>) -> Operation {
    let is_outermost = OUTERMOST.get().is_none();
    if is_outermost {
        OUTERMOST.set(Some((name, location)));
    }
    Operation { is_outermost, stays_on_its_thread: PhantomData }
}

/// The guard that [`operation`] returns.
#[must_use = "the name applies only while the guard lives"]
pub struct Operation {
    is_outermost: bool,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Drop for Operation {
    fn drop(&mut self) {
        if self.is_outermost {
            OUTERMOST.set(None);
        }
    }
}
