//! Every path that an application's UI answers.
//!
//! Pages all lie at the top level, so that they can link to each other without knowing the token.

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};

use crate::{api, metrics, pages, store::Store};

pub(crate) fn all(store: Arc<Store>) -> Router {
    Router::new()
        .route("/", get(pages::jobs))
        .route("/job", get(pages::job))
        .route("/stages", get(pages::stages))
        .route("/stage", get(pages::stage))
        .route("/storage", get(pages::storage))
        .route("/executors", get(pages::executors))
        .route("/accumulators", get(pages::accumulators))
        .route("/settings", get(pages::settings))
        .route("/api/application", get(api::application))
        .route("/api/jobs", get(api::jobs))
        .route("/api/jobs/{id}", get(api::job))
        .route("/api/jobs/{id}/cancel", post(api::cancel))
        .route("/api/stages", get(api::stages))
        .route("/api/stages/{id}", get(api::stage))
        .route("/api/stages/{id}/tasks", get(api::tasks))
        .route("/api/storage", get(api::storage))
        .route("/api/executors", get(api::executors))
        .route("/api/findings", get(api::findings))
        .route("/metrics", get(metrics::scrape))
        .with_state(store)
}
