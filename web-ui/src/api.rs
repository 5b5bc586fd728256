//! The JSON API: the model that the pages are made from, as it is.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use firesteel_dag_scheduler::{JobId, StageId};
use serde::{Deserialize, Serialize};

use crate::{findings, store::Store};

/// The most tasks in one answer.
const MOST_TASKS: usize = 10_000;

#[derive(Deserialize)]
pub(crate) struct Window {
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

pub(crate) async fn application(State(store): State<Arc<Store>>) -> Response {
    Json(&store.read().summary).into_response()
}

pub(crate) async fn jobs(State(store): State<Arc<Store>>) -> Response {
    list(store.read().jobs.values())
}

pub(crate) async fn job(State(store): State<Arc<Store>>, Path(id): Path<JobId>) -> Response {
    found(store.read().jobs.get(&id))
}

pub(crate) async fn stages(State(store): State<Arc<Store>>) -> Response {
    list(store.read().stages())
}

pub(crate) async fn stage(State(store): State<Arc<Store>>, Path(id): Path<StageId>) -> Response {
    found(store.read().stage(id))
}

pub(crate) async fn tasks(
    State(store): State<Arc<Store>>,
    Path(id): Path<StageId>,
    Query(Window { offset, limit }): Query<Window>,
) -> Response {
    let limit = limit.unwrap_or(MOST_TASKS).min(MOST_TASKS);
    found(store.read().stage(id).map(|stage| Vec::from_iter(stage.tasks().skip(offset).take(limit))))
}

pub(crate) async fn storage(State(store): State<Arc<Store>>) -> Response {
    list(store.read().storage.rdds())
}

pub(crate) async fn executors(State(store): State<Arc<Store>>) -> Response {
    list(store.read().executors.all())
}

pub(crate) async fn findings(State(store): State<Arc<Store>>) -> Response {
    Json(findings::about(&store.read(), |_| true)).into_response()
}

/// Answers with no content, so that a browser which posts a form here stays on its page.
pub(crate) async fn cancel(State(store): State<Arc<Store>>, Path(id): Path<JobId>) -> StatusCode {
    let is_known = store.read().jobs.contains_key(&id);
    let Some(scheduler) = store.scheduler().filter(|_| is_known) else { return StatusCode::NOT_FOUND };
    // This drives the scheduler, which takes its lock and may run the user's code.
    let cancelled = tokio::task::spawn_blocking(move || scheduler.cancel_job(id)).await;
    cancelled.map_or(StatusCode::INTERNAL_SERVER_ERROR, |()| StatusCode::NO_CONTENT)
}

fn list(items: impl Iterator<Item: Serialize>) -> Response {
    Json(Vec::from_iter(items)).into_response()
}

fn found(value: Option<impl Serialize>) -> Response {
    value.map(Json).ok_or(StatusCode::NOT_FOUND).into_response()
}
