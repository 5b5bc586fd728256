//! Hash tables with a fixed seed, so that the same news always leads to the same commands.

use foldhash::fast::FixedState;

pub(crate) type Map<K, V> = std::collections::HashMap<K, V, FixedState>;
pub(crate) type Set<T> = std::collections::HashSet<T, FixedState>;
