//! How records move between the operators of a task.
//!
//! They are pushed. An operator is a plain loop that hands what it makes to an [`Emitter`], which passes it to the next
//! operator's [`Sink`]. So one input may make any number of outputs in bounded memory, and no operator is a state
//! machine. Where the user wants an iterator, [`Records`] runs the pushing side as a coroutine.
//!
//! A dynamic call separates each pair of operators. Plain data crosses it in batches. A record that owns memory
//! crosses alone, since nothing says how large it is, unless it comes from a cache or a sort, which have measured it.

mod batches;
mod emitter;
mod records;
mod sink;
mod stack;

pub(crate) use batches::{Batches, Few};
pub use emitter::Emitter;
pub use records::Records;
pub(crate) use sink::{Around, ByReference, ByValue};
pub use sink::{Lent, Sink};
pub(crate) use stack::with_room;
