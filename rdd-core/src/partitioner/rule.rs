//! What every way of placing keys but the hash has in common.

use std::any::Any;

use crate::error::Result;

/// Any rule but hashing.
pub(crate) trait Rule<K>: Any + Send + Sync {
    fn partition(&self, key: &K) -> usize;

    fn equals(&self, other: &dyn Any) -> bool;

    fn name(&self) -> &'static str;

    fn prepare(&self) -> Result<()> {
        Ok(())
    }
}
