//! Algorithms that work in memory while the budget lets them, and through scratch files when it does not.

mod aggregate;
mod combine;
mod join;
mod join_table;
mod repeats;
mod sort;
mod spool;
mod table;
mod tape;

pub use aggregate::ExternalAggregator;
pub use combine::CombiningWriter;
pub use join::{JoinKind, JoinSide, join};
pub use sort::ExternalSorter;
pub use tape::Tape;
