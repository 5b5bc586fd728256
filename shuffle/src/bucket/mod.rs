//! The shuffle itself: records go into a bucket per reducer, and come out a slice at a time.

mod buffer;
mod directory;
mod gather;
mod index;
mod layout;
mod output;
mod runs;
mod slice;
mod writer;

pub use layout::{Layout, Route};
pub use output::{BlockSource, MapOutput, OutputStore};
pub(crate) use runs::{Overflow, RunWriter};
pub(crate) use slice::hashed_position;
pub use slice::{Slice, slices};
pub use writer::ShuffleWriter;
