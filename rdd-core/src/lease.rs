//! Data on executors lives as long as its last handle on the driver.

use serde::{Deserialize, Serialize};

use crate::ids::{RddId, ShuffleId, ValueId};

/// Something that executors hold and nobody needs any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Released {
    /// The cached partitions of an RDD that was dropped or unpersisted.
    Cache(RddId),
    /// A shuffle's map outputs.
    Shuffle(ShuffleId),
    /// A broadcast or a resource.
    Value(ValueId),
}

/// Runs a release when it drops.
pub(crate) struct Lease(Box<dyn Fn() + Send + Sync>);

impl Lease {
    pub(crate) fn new(release: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Box::new(release))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        (self.0)();
    }
}
