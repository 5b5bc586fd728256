//! A large value that each executor fetches once.

use std::{ops::Deref, sync::Arc};

use firesteel_shuffle::codec::{self, Record};

use crate::{
    context::Context,
    error::Result,
    ids::ValueId,
    lease::{Lease, Released},
    ship::{Handle, Packer, Ship, Unpacker},
    values::{Export, resident},
};

/// A read-only value that each executor fetches once, and keeps until the last handle on the driver drops.
pub struct Broadcast<T>(Handle<Replica<T>>);

enum Replica<T> {
    Original { export: Arc<Export<T>>, _on_executors: Lease },
    Fetched(ValueId, Arc<T>),
}

impl Context {
    /// Makes a large value available to closures on every executor.
    ///
    /// ```
    /// # use std::collections::HashSet;
    /// # let sc = firesteel::builder().strict().build()?;
    /// let primes = sc.broadcast(HashSet::from([2, 3, 5, 7]));
    /// assert_eq!(sc.range(4..8).filter(move |n| primes.contains(n)).collect()?, [5, 7]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    pub fn broadcast<T: Record + Send + Sync + 'static>(&self, value: T) -> Broadcast<T> {
        let export = Export::new(vec![value]);
        Broadcast(Handle::new(Replica::Original { _on_executors: self.lease(Released::Value(export.id)), export }))
    }
}

impl<T: Record + Send + Sync + 'static> Ship for Replica<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(match self {
            Self::Original { export, .. } => &export.id,
            Self::Fetched(id, _) => id,
        })
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let (id, host) = (unpacker.value()?, &**unpacker.host());
        Ok(Self::Fetched(id, resident(host, id, || Ok(codec::decode(&host.fetch(id, 0)?)?))?))
    }
}

impl<T: Record + Send + Sync + 'static> Clone for Broadcast<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Broadcast<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &*self.0 {
            Replica::Original { export, .. } => &export.parts[0],
            Replica::Fetched(_, value) => value,
        }
    }
}
