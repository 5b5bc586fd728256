//! The one memory budget of a process.

mod budget;
mod machine;

pub(crate) use budget::Overdraft;
pub use budget::{MemoryBudget, Purpose, Reservation};
pub use machine::default_budget;
