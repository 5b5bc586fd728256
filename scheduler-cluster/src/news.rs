//! What a driver tells its launcher.

use firesteel_rdd_core::ExecutorId;

/// A change in a driver's need for executors, or in one of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    /// Whether it has a use for executors. It starts with none.
    Demand(bool),
    /// An executor's supervisor has been in touch. From now on the driver will see it end.
    ExecutorStarting(ExecutorId),
    /// An executor can take tasks.
    ExecutorReady(ExecutorId),
    /// An executor is lost or dismissed, and its id will never be admitted again.
    ExecutorGone {
        /// The executor.
        executor: ExecutorId,
        /// Why.
        reason: String,
    },
}
