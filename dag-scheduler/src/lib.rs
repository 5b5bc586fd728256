//! Firesteel's scheduler: it cuts jobs into stages, places their tasks, and recovers from failures.
//!
//! ```text
//!  action ── run_job ──▶ Runtime ── submit_tasks ──▶ Backend
//!                         │   ▲                         │
//!                news and │   │ commands                │ task_ended, executor_added, executor_lost
//!                the time ▼   │                         ▼
//!                      DagScheduler ◀──────────── SchedulerHandle
//! ```
//!
//! [`DagScheduler`] is a state machine with no thread, lock, clock or socket, so the thread pool, the cluster and a
//! simulator all drive the same code. [`Runtime`] joins it to a [`Backend`], and tells each [`Listener`] of every
//! [`Event`].

mod backend;
mod cache_tracker;
mod collections;
mod dag;
mod event;
mod executor;
mod ids;
mod map_output_tracker;
mod placement;
mod policy;
mod runtime;
mod task;
mod user_code;

pub use backend::Backend;
pub use dag::{Command, DagScheduler};
pub use event::{Event, Locality, Outcome, RddInfo, StageInfo, TaskInfo, TaskOutcome};
pub use executor::{ExecutorInfo, ExecutorLoss};
pub use ids::{JobId, StageAttempt, StageId};
pub use policy::Policy;
pub use runtime::{Listener, Runtime, SchedulerHandle, receive};
pub use task::{TASK_STACK_SIZE, Task, TaskKind};
