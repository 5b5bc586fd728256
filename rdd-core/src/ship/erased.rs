//! A trait object that remembers how to ship the value behind it.

use std::{ops::Deref, sync::Arc};

use super::parcel::{Packer, Ship, Unpack, Unpacker};
use crate::{call_site::CallSite, data::Portable, error::Result};

/// A closure or struct of handles that can serve as the trait object `D`.
pub(crate) trait Upcast<D: ?Sized>: Portable {
    fn upcast(self: Arc<Self>) -> Arc<D>;
}

/// The same value, seen as something to pack.
trait Pack<D: ?Sized>: Send + Sync {
    fn pack(&self, packer: &mut Packer, site: &CallSite) -> Result<()>;
}

impl<D: ?Sized + 'static, C: Upcast<D>> Pack<D> for C {
    fn pack(&self, packer: &mut Packer, site: &CallSite) -> Result<()> {
        packer.handles_for::<C, Erased<D>>(self, site)
    }
}

pub(crate) struct Erased<D: ?Sized> {
    object: Arc<D>,
    pack: Arc<dyn Pack<D>>,
    /// Where the user supplied the value.
    pub(crate) site: Arc<CallSite>,
}

impl<D: ?Sized + 'static> Erased<D> {
    pub(crate) fn new<C: Upcast<D>>(value: C, site: CallSite) -> Self {
        let value = Arc::new(value);
        Self { object: value.clone().upcast(), pack: value, site: Arc::new(site) }
    }
}

impl<D: ?Sized + 'static, C: Upcast<D>> Unpack<C> for Erased<D> {
    type Output = Self;

    fn finish(rebuilt: C, unpacker: &mut Unpacker) -> Result<Self> {
        Ok(Self::new(rebuilt, unpacker.value()?))
    }
}

impl<D: ?Sized + Send + Sync + 'static> Ship for Erased<D> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        self.pack.pack(packer, &self.site)?;
        packer.value(&*self.site)
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        unpacker.call()
    }
}

impl<D: ?Sized> Clone for Erased<D> {
    fn clone(&self) -> Self {
        Self { object: self.object.clone(), pack: self.pack.clone(), site: self.site.clone() }
    }
}

impl<D: ?Sized> Deref for Erased<D> {
    type Target = D;

    #[inline]
    fn deref(&self) -> &D {
        &self.object
    }
}
