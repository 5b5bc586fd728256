//! A value for each partition, which only that partition's task receives.

use std::{borrow::Cow, sync::Arc};

use firesteel_shuffle::codec;

use crate::{
    data::Data,
    error::Result,
    failure::{Stop, TaskFailure},
    ids::ValueId,
    ship::{Handle, Host, Packer, Ship, Unpacker},
    values::Export,
};

/// A value for each partition of a user's own kind of RDD, such as its slice of the data or the file that it reads.
/// An executor fetches only those that its tasks ask for.
#[derive(Clone)]
pub struct PartitionData<T: Data>(Handle<Parts<T>>);

struct Parts<T> {
    id: ValueId,
    count: usize,
    source: Source<T>,
}

enum Source<T> {
    Here(Arc<Export<T>>),
    OnDriver(Arc<dyn Host>),
}

impl<T: Data> PartitionData<T> {
    /// One value for each partition, in order.
    pub fn new(values: Vec<T>) -> Self {
        let export = Export::new(values);
        Self(Handle::new(Parts { id: export.id, count: export.parts.len(), source: Source::Here(export) }))
    }

    /// How many partitions there are.
    pub fn num_partitions(&self) -> usize {
        self.0.count
    }

    /// One partition's value. On the driver this cannot fail.
    pub fn get(&self, partition: usize) -> Result<Cow<'_, T>, Stop> {
        match &self.0.source {
            Source::Here(export) => Ok(Cow::Borrowed(&export.parts[partition])),
            Source::OnDriver(host) => {
                let bytes = host.fetch(self.0.id, partition).map_err(|error| TaskFailure::Transient(error.to_string()));
                Ok(Cow::Owned(codec::decode(&bytes?)?))
            }
        }
    }
}

impl<T: Data> Ship for Parts<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&(self.id, self.count))
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let (id, count) = unpacker.value()?;
        Ok(Self { id, count, source: Source::OnDriver(unpacker.host().clone()) })
    }
}
