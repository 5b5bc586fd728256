//! The handles that a context makes for closures to capture.

mod accumulator;
mod broadcast;
mod deferred;
mod partition_data;
mod side_file;

pub use accumulator::Accumulator;
pub use broadcast::Broadcast;
pub(crate) use deferred::{Carried, Deferred};
pub use partition_data::PartitionData;
pub use side_file::SideFile;
