//! Handles that need no context: a value sent inline, a value left behind, and a list of handles.

use std::{fmt, ops::Deref};

use firesteel_shuffle::Record;

use super::{
    capture::Handle,
    parcel::{Packer, Ship, Unpacker},
};
use crate::{data::Portable, error::Result};

/// Wraps a small value so that a closure can take it to any executor. For a large one, use
/// [`Context::broadcast`](crate::Context::broadcast), which is sent once and not with each stage.
///
/// ```
/// # use firesteel::prelude::*;
/// # let sc = firesteel::builder().strict().build()?;
/// let factor = share(10);
/// assert_eq!(sc.parallelize([1, 2]).map(move |x| x * *factor).collect()?, [10, 20]);
/// # Ok::<_, firesteel::Error>(())
/// ```
pub fn share<T: Record + Send + Sync + 'static>(value: T) -> Shared<T> {
    Shared(Handle::new(Inline(value)))
}

/// A value that travels with the closures that capture it. See [`share`].
pub struct Shared<T>(Handle<Inline<T>>);

struct Inline<T>(T);

impl<T: Record + Send + Sync + 'static> Ship for Inline<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&self.0)
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        unpacker.value().map(Self)
    }
}

impl<T: Record + Send + Sync + 'static> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &(*self.0).0
    }
}

impl<T: fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

/// A field of an RDD that only planning needs. It arrives on executors empty.
pub(crate) struct DriverOnly<T>(Handle<LeftBehind<T>>);

struct LeftBehind<T>(Option<T>);

impl<T> DriverOnly<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Handle::new(LeftBehind(Some(value))))
    }
}

impl<T: Send + Sync + 'static> Ship for LeftBehind<T> {
    fn pack(&self, _: &mut Packer) -> Result<()> {
        Ok(())
    }

    fn unpack(_: &mut Unpacker) -> Result<Self> {
        Ok(Self(None))
    }
}

impl<T: Send + Sync + 'static> Clone for DriverOnly<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for DriverOnly<T> {
    type Target = T;

    fn deref(&self) -> &T {
        (*self.0).0.as_ref().expect("RDDs can be made and planned only on the driver, not inside a task")
    }
}

/// Any number of handles, as one.
#[derive(Clone)]
pub(crate) struct HandleList<H: Portable>(Handle<List<H>>);

struct List<H>(Vec<H>);

impl<H: Portable> HandleList<H> {
    pub(crate) fn new(handles: Vec<H>) -> Self {
        Self(Handle::new(List(handles)))
    }
}

impl<H: Portable> Ship for List<H> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&self.0.len())?;
        self.0.iter().try_for_each(|handle| packer.handle(handle))
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        (0..unpacker.value::<usize>()?).map(|_| unpacker.handles()).collect::<Result<_>>().map(Self)
    }
}

impl<H: Portable> Deref for HandleList<H> {
    type Target = [H];

    fn deref(&self) -> &[H] {
        &(*self.0).0
    }
}
