//! Running one task: its code, its process's environment, its context, and its report.

mod body;
mod context;
mod env;
mod frame;
mod panic;
mod payload;
mod report;

pub use body::TaskBody;
pub(crate) use body::{Produced, TaskCode, TaskRules};
pub use context::TaskContext;
pub use env::{Remote, TaskEnv};
pub(crate) use frame::{AccumulatorPresence, Frame, add_to_frame, is_in_task};
pub use panic::{catch_panic, panic_message};
pub use payload::Payload;
pub use report::{
    AccumulatorUpdate, MapStatus, ShuffleInputs, TaskInput, TaskMetrics, TaskOutput, TaskReport, UpdateOrigin, Volume,
};
