//! A trait object that remembers how to ship the value behind it.

use std::{ops::Deref, sync::Arc};

use super::parcel::{Packer, Ship, Unpacker};
use crate::{call_site::CallSite, data::Portable, error::Result};

/// A closure or struct of handles that can serve as the trait object `D`.
pub(crate) trait Upcast<D: ?Sized>: Portable {
    fn upcast(self: Arc<Self>) -> Arc<D>;
}

type Pack = dyn Fn(&mut Packer, &CallSite) -> Result<()> + Send + Sync;

pub(crate) struct Erased<D: ?Sized> {
    object: Arc<D>,
    pack: Arc<Pack>,
    /// Where the user supplied the value.
    pub(crate) site: Arc<CallSite>,
}

impl<D: ?Sized + Send + Sync + 'static> Erased<D> {
    pub(crate) fn new<C: Upcast<D>>(value: C, site: CallSite) -> Self {
        let value = Arc::new(value);
        let object = value.clone().upcast();
        let pack = move |packer: &mut Packer, site: &CallSite| {
            packer.function(|unpacker| Ok(Self::new::<C>(unpacker.handles()?, unpacker.value()?)))?;
            packer.handles(&*value, site)?;
            packer.value(site)
        };
        Self { object, pack: Arc::new(pack), site: Arc::new(site) }
    }
}

impl<D: ?Sized + Send + Sync + 'static> Ship for Erased<D> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        (self.pack)(packer, &self.site)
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
