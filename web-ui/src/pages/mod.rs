//! The pages, each made on the server from the model. No page grows with the application: lists come a page at a time,
//! and drawings leave out what would not fit.

mod graph;
mod jobs;
mod parts;
mod resources;
mod stages;
mod tasks;
mod timeline;

pub(crate) use jobs::{job, jobs};
pub(crate) use resources::{accumulators, executors, settings, storage};
pub(crate) use stages::{stage, stages};
