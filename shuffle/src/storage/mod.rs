//! Where encoded records are kept: scratch folders hold stores, and stores hold blocks.

mod block;
mod mapping;
mod scratch;
mod spool;
mod store;

pub use block::{Block, BlockBytes, BlockHeader};
pub(crate) use block::{Cursor, Form};
pub use scratch::Scratch;
pub use spool::{BlockEncoder, BlockFile, BlockReceiver, EncodedBlock};
pub(crate) use store::{Bytes, Store};
