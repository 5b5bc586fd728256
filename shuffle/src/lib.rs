//! Moving and regrouping more records than fit in memory. Nothing here knows about RDDs.
//!
//! ```text
//!  map side                        map output                    reduce side
//!  ShuffleWriter     ──┐     run: [blocks…][index]      ┌──► ExternalAggregator
//!  CombiningWriter   ──┴──►  run: [blocks…][index]  ──► slices ──► join
//!                            in memory, or in one file  └──► ExternalSorter
//! ```
//!
//! A writer encodes records into one buffer. When that fills, it is rearranged into a *run*: a [`Block`] for each
//! reducer and *slice*, a slice being a range of hashes or of keys. A reducer fetches its blocks from a
//! [`BlockSource`] and works through them a [`Slice`] at a time, so that its table stays in the CPU's cache.
//!
//! Everything that grows holds a [`Reservation`] from the [`MemoryBudget`], and writes to the [`Scratch`] folders when
//! it is refused more. A [`Workspace`] brings those two together for one task.
//!
//! ```
//! use firesteel_shuffle::{ExternalAggregator, Reduce, Workspace};
//!
//! let space = Workspace::with_budget(64 << 10)?;
//! let add = Reduce(|a: u64, b: u64| a + b);
//! let mut sums = ExternalAggregator::new(&space, &add);
//! for n in 0..100_000u64 {
//!     sums.insert(n % 10_000, 1)?;
//! }
//! let mut keys = 0;
//! sums.drain(|(_, count)| {
//!     assert_eq!(count, 10);
//!     keys += 1;
//!     Ok::<_, firesteel_shuffle::Error>(())
//! })?;
//! assert_eq!(keys, 10_000);
//! assert!(space.spilled().records > 0);
//! # Ok::<_, firesteel_shuffle::Error>(())
//! ```

mod aggregator;
mod batch;
mod bucket;
pub mod codec;
mod error;
mod external;
mod hash;
mod memory;
mod prefetch;
mod storage;
mod workspace;

pub use aggregator::{Aggregator, Combine, Group, Reduce, Slot};
pub use batch::{BATCH_BYTES, Batch};
pub use bucket::{BlockSource, Layout, MapOutput, OutputStore, Route, ShuffleWriter, Slice, slices};
pub use codec::{Record, SelfDescribing};
pub use error::{Error, OutputId, Result};
pub use external::{CombiningWriter, ExternalAggregator, ExternalSorter, JoinKind, JoinSide, Tape, join};
pub use hash::{hash_partition, stable_hash};
pub use memory::{MemoryBudget, Purpose, Reservation, default_budget};
pub use storage::{Block, BlockBytes, BlockEncoder, BlockFile, BlockHeader, BlockReceiver, EncodedBlock, Scratch};
pub use workspace::{Spilled, Workspace};
