//! A value that takes a job to work out, such as a sort's bounds.
//!
//! Transformations are lazy and cannot fail, so that job runs as part of the first action that needs the value.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use super::Broadcast;
use crate::{
    data::{Data, Portable},
    error::Result,
    ship::{Handle, Packer, Ship, Unpacker},
    teardown::Shallow,
};

type Compute<T> = Arc<dyn Fn() -> Result<T> + Send + Sync>;

/// What a [`Deferred`] can hold: a small value, which travels with each stage, or the broadcast of a large one.
pub(crate) trait Carried: Portable {
    fn pack(&self, packer: &mut Packer) -> Result<()>;

    fn unpack(unpacker: &mut Unpacker) -> Result<Self>;
}

impl<T: Data> Carried for T {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(self)
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        unpacker.value()
    }
}

impl<T: Data> Carried for Broadcast<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.handle(self)
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        unpacker.handles()
    }
}

#[derive(Clone)]
pub(crate) struct Deferred<T: Carried>(Handle<Slot<T>>);

struct Slot<T: 'static> {
    value: OnceLock<T>,
    /// Dropped once it has run, so that a partitioner does not keep the lineage that it sampled.
    compute: Shallow<Mutex<Option<Compute<T>>>>,
}

impl<T: Carried> Deferred<T> {
    pub(crate) fn new(compute: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        let compute = Shallow::new(Mutex::new(Some(Arc::new(compute) as Compute<T>)));
        Self(Handle::new(Slot { value: OnceLock::new(), compute }))
    }

    /// Works the value out if nobody has. Where two actions race, the first to finish sets it for both.
    pub(crate) fn prepare(&self) -> Result<()> {
        let Some(compute) = self.0.compute.lock().clone() else { return Ok(()) };
        let value = compute()?;
        self.0.value.get_or_init(|| value);
        *self.0.compute.lock() = None;
        Ok(())
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

impl<T: Carried> Ship for Slot<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        let value = self.value.get();
        packer.value(&value.is_some())?;
        value.map_or(Ok(()), |value| value.pack(packer))
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let value = if unpacker.value()? { T::unpack(unpacker)?.into() } else { OnceLock::new() };
        Ok(Self { value, compute: Shallow::new(Mutex::default()) })
    }
}

impl<T: Carried> Deref for Deferred<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.value.get().expect("an RDD is prepared before its tasks run")
    }
}
