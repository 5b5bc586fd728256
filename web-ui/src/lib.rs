//! Firesteel's web UI, JSON API and metrics, made from the event stream alone.
//!
//! ```text
//!  scheduler or event log ── Event ──▶ WebUi ──▶ Application ──▶ findings ──▶ pages, API, metrics ──▶ Server
//! ```
//!
//! | Module | Holds |
//! |---|---|
//! | `listener`, `store` | [`WebUi`], and the backlog that keeps its work out of the scheduler's way |
//! | `model` | An application's jobs, stages, tasks, executors and cache, within fixed bounds |
//! | `findings` | Why a job is slow, in plain words |
//! | `routes`, `pages`, `api`, `metrics` | What is served |
//! | [`html`] | The frame and the small parts that pages are made of |
//! | `text` | Numbers, times and names as people read them |
//! | `server`, `guard` | A [`Server`] on loopback, and who may use it |

mod api;
mod findings;
mod guard;
pub mod html;
mod listener;
mod metrics;
mod model;
mod pages;
mod routes;
mod server;
mod store;
mod text;

pub use listener::WebUi;
pub use server::Server;
