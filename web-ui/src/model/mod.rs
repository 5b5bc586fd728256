//! What the events have told of an application.
//!
//! Memory is bounded however long it runs: the oldest stages lose their task lists first, and then the oldest jobs are
//! forgotten with their stages. Totals always count everything. Events may come from a damaged log, so one that names
//! something unknown is ignored.

mod application;
mod executors;
mod job;
mod run;
mod stage;
mod storage;
mod task;
mod work;

pub(crate) use application::Application;
pub(crate) use executors::Executor;
pub(crate) use job::Job;
pub(crate) use run::{Run, Status};
pub(crate) use stage::Stage;
pub(crate) use storage::CachedRdd;
pub(crate) use task::{Amount, Measure, Task};
pub(crate) use work::Tally;
