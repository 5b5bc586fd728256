//! Sending closures to another process that runs the same executable, on stable Rust.
//!
//! A closure cannot be serialized, but one that captures only *handles* can be taken apart. A handle is one pointer
//! wide, and its `Clone` reports its own address to a recorder. So cloning the closure once shows where its handles
//! are. If they cover its bytes exactly there is nothing else in it, and the other side rebuilds it by writing its own
//! handles to the same offsets. Its code is named by the offset of a function that is monomorphized for its type.
//!
//! An RDD is itself a handle, and each kind of RDD is a struct of handles and closures. So this one mechanism ships a
//! whole lineage, as a graph in which shared parents appear once.
//!
//! `capture` and `parcel` need each other, as handles and what they point to do.
//!
//! All this is compiled for each closure in a user's program, so the generic functions are shells around plain ones.
//!
//! | Module | Holds |
//! |---|---|
//! | `code` | Naming a function in a way that survives address randomization |
//! | `capture` | Handles, the recorder, and taking closures apart and putting them together |
//! | `parcel` | The graph of handles as bytes |
//! | `erased`, `shared` | The building blocks that other modules' handles are made of |

mod capture;
mod code;
mod erased;
mod parcel;
mod shared;

pub(crate) use capture::Handle;
pub(crate) use erased::{Erased, Upcast};
pub(crate) use parcel::{Host, Packer, Ship, Unpacker, check, pack, unpack};
pub(crate) use shared::{DriverOnly, HandleList};
pub use shared::{Shared, share};

#[cfg(test)]
mod tests;
