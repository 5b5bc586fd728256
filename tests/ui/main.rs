//! The web UI, event log, progress bar and lineage export, on real contexts.
//!
//! The tests in `browser` need Chromium, and `.ci/ui` runs them.

mod access;
mod bounds;
mod browser;
mod chromium;
mod diagrams;
mod findings;
mod model;
mod program;
mod site;
