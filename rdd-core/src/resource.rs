//! A value that each executor builds for itself.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use crate::{
    call_site::CallSite,
    data::Portable,
    error::Result,
    ids::ValueId,
    lease::Lease,
    ship::{Erased, Handle, Packer, Ship, Unpacker, Upcast},
    values::resident,
};

type Build<T> = dyn Fn() -> T + Send + Sync;

impl<T, F: Fn() -> T + Portable> Upcast<Build<T>> for F {
    fn upcast(self: Arc<Self>) -> Arc<Build<T>> {
        self
    }
}

/// A value that each executor builds for itself, once, when it is first used.
/// See [`Context::resource`](crate::Context::resource).
pub struct Resource<T>(Handle<Recipe<T>>);

struct Recipe<T> {
    id: ValueId,
    build: Erased<Build<T>>,
    built: Arc<OnceLock<T>>,
    _on_executors: Option<Lease>,
}

impl<T: Send + Sync + 'static> Resource<T> {
    pub(crate) fn new(id: ValueId, build: impl Fn() -> T + Portable, site: CallSite, lease: Option<Lease>) -> Self {
        Self(Handle::new(Recipe { id, build: Erased::new(build, site), built: Arc::default(), _on_executors: lease }))
    }
}

impl<T: Send + Sync + 'static> Ship for Recipe<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&self.id)?;
        self.build.pack(packer)
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let (id, build) = (unpacker.value()?, Erased::unpack(unpacker)?);
        Ok(Self { id, build, built: resident(&**unpacker.host(), id, || Ok(OnceLock::new()))?, _on_executors: None })
    }
}

impl<T: Send + Sync + 'static> Clone for Resource<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Resource<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.built.get_or_init(&*self.0.build)
    }
}
