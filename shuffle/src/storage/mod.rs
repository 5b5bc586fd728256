//! Where encoded records are kept: scratch folders hold stores, and stores hold blocks.

mod block;
mod mapping;
mod producers;
mod scratch;
mod store;

pub use block::{Block, BlockBytes, BlockHeader};
pub(crate) use block::{Cursor, Form};
pub use producers::{BlockEncoder, BlockFile, BlockReceiver, EncodedBlock};
pub use scratch::Scratch;
pub(crate) use store::{Bytes, Store};
