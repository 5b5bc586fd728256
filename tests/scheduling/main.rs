//! The scheduler: scripted scenarios against its state machine, and whole jobs on the local backend.

mod bookkeeping;
mod executor_loss;
mod fetch_failure;
mod graph;
mod launch;
mod local;
mod mailbox;
mod placement;
mod rdds;
mod redo;
mod retries;
mod script;
mod sharing;
