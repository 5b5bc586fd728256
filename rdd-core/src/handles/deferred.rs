//! A value that takes a job to work out, such as a sort's bounds.
//!
//! Transformations are lazy and cannot fail, so that job runs as part of the first action that needs the value.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use crate::{
    data::Data,
    error::Result,
    ship::{Handle, Packer, Ship, Unpacker},
    teardown::Shallow,
};

type Compute<T> = Arc<dyn Fn() -> Result<T> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Deferred<T: Data>(Handle<Slot<T>>);

struct Slot<T: 'static> {
    value: OnceLock<T>,
    /// Dropped once it has run, so that a partitioner does not keep the lineage that it sampled.
    compute: Shallow<Mutex<Option<Compute<T>>>>,
}

impl<T: Data> Deferred<T> {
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

impl<T: Data> Ship for Slot<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&self.value.get().cloned())
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let value = unpacker.value::<Option<T>>()?.map(OnceLock::from).unwrap_or_default();
        Ok(Self { value, compute: Shallow::new(Mutex::default()) })
    }
}

impl<T: Data> Deref for Deferred<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.value.get().expect("an RDD is prepared before its tasks run")
    }
}
