//! RDDs: what they are, what can be done with them, and how one partition is computed.
//!
//! From the top down:
//!
//! | Module | Holds |
//! |---|---|
//! | `ops` | The transformations and actions, as methods of [`Rdd`] and [`Context`] |
//! | `capture_macro`, `job_handle` | [`capture!`], which turns variables into handles, and actions in the background |
//! | `kinds` | The few kinds of RDD that operations are made of |
//! | `rdd` | [`Rdd`] itself, and the [`RddKind`] trait with the five properties that define one |
//! | `partitioner` | Where a key goes: by hash, by range, or by the user's own [`Partitioner`] |
//! | `handles`, `resource` | What closures may capture: [`Broadcast`], [`Accumulator`], [`Resource`] |
//! | `context`, `scheduler`, `lineage` | The driver's side: a [`Job`] over a graph of [`Lineage`] goes to a [`Scheduler`] |
//! | `flow` | How records move between operators within a task |
//! | `task`, `cache` | The executor's side: a [`TaskBody`] runs in a [`TaskEnv`] |
//! | `ship` | Sending closures to other processes, and [`Shared`], the plainest handle |

mod action;
mod cache;
mod call_site;
mod cancel;
#[doc(hidden)]
pub mod capture_macro;
mod checkpoint;
mod context;
mod data;
mod error;
mod failure;
mod flow;
mod handles;
mod handover;
mod ids;
mod job_handle;
mod kinds;
mod lease;
mod lineage;
mod ops;
mod partitioner;
mod rdd;
mod resource;
mod scheduler;
mod settings;
mod ship;
mod task;
mod teardown;
mod values;

pub use cache::{CacheChange, CachedBlocks, CachedSize, StorageLevel};
pub use call_site::{CallSite, Operation, operation};
pub use cancel::CancelToken;
pub use checkpoint::CheckpointStore;
pub use context::Context;
pub use data::{Data, Key, Portable};
pub use error::{Error, Result};
pub use failure::{Flow, Stop, TaskFailure};
pub use firesteel_shuffle::{OutputId, SelfDescribing, stable_hash};
pub use flow::{Emitter, Lent, Records, Sink};
pub use handles::{Accumulator, Broadcast, PartitionData, SideFile};
pub use ids::{ExecutorId, RddId, ShuffleId, TaskId, ValueId};
pub use job_handle::JobHandle;
pub use kinds::Integer;
pub use lease::Released;
pub use lineage::{Dependency, Lineage, NarrowDependency, ShuffleDependency};
pub use ops::*;
pub use partitioner::{AnyPartitioning, HashPartitioner, IntoPartitioning, Partitioner, Partitioning};
pub use rdd::{Rdd, RddKind};
pub use resource::Resource;
pub use scheduler::{Job, Scheduler};
pub use settings::*;
pub use ship::{Shared, share};
pub use task::{
    AccumulatorUpdate, MapStatus, Payload, Remote, ShuffleInputs, TaskBody, TaskContext, TaskEnv, TaskInput,
    TaskMetrics, TaskOutput, TaskReport, UpdateOrigin, Volume, catch_panic, panic_message,
};
pub use values::serve_value;
