//! The shuffle itself: records go into a bucket per reducer, and come out a slice at a time.

mod buffer;
mod index;
mod output;
mod runs;
mod slice;
mod writer;

pub use output::{BlockSource, MapOutput, OutputStore};
pub use runs::{Layout, Route};
pub(crate) use runs::{Overflow, RunWriter};
pub(crate) use slice::hashed_position;
pub use slice::{Slice, slices};
pub use writer::ShuffleWriter;
