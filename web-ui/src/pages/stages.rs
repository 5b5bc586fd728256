//! The list of stages, and one stage.

use std::sync::Arc;

use axum::extract::{Query, State};
use firesteel_dag_scheduler::StageId;
use maud::{Html, html};
use serde::Deserialize;

use super::{
    parts::{self, Found, Paging, folded_error, measure_cells, measures_in, page, progress, site, took, with_measures},
    tasks::{self, Order},
    timeline,
};
use crate::{
    findings,
    html::{figure, table},
    model::{Application, Measure, Stage, Status},
    store::Store,
    text::number,
};

/// A stage that a loop reads is listed by every job of the loop.
const MOST_JOB_LINKS: usize = 5;

#[derive(Deserialize)]
pub(crate) struct Which {
    id: StageId,
}

pub(crate) async fn stages(State(store): State<Arc<Store>>, Query(paging): Query<Paging>) -> Html {
    let application = &*store.read();
    let mut stages: Vec<_> = application.stages().rev().map(|stage| (stage, stage.run.status)).collect();
    stages.sort_by_key(|(stage, _)| !stage.run.is_running());
    let content = html! { h1 { "Stages" } section #stages { (list(application, &stages, paging, "stages?")) } };
    page(application, "Stages", "Stages", content)
}

pub(crate) async fn stage(
    State(store): State<Arc<Store>>,
    Query(Which { id }): Query<Which>,
    Query(order): Query<Order>,
    Query(paging): Query<Paging>,
) -> Found {
    let (application, title) = (&*store.read(), format!("Stage {id}"));
    let stage = application.stage(id).ok_or_else(|| parts::unknown(application, "Stages", &title))?;
    let (now, metrics) = (application.summary.now, &stage.work.metrics);
    let measures = measures_in([metrics].into_iter());
    let (listed, all) = (stage.tasks().count() as u64, stage.work.tasks.total());
    let content = html! {
        h1 { span.faint { (title) } " " (site(&stage.info.site)) " " (stage.run.status) }
        dl.figures {
            (figure("Job", job_links(stage)))
            (figure("Duration", took(&stage.run, now)))
            (figure("Tasks", task_progress(stage)))
            @if stage.attempts > 1 { (figure("Attempts", stage.attempts)) }
            @for measure in &measures { (figure(measure.title(), measure.of(metrics))) }
        }
        @if let Some(error) = &stage.run.error { pre.failure { (error) } }
        @if let Some(error) = &stage.retried_after { pre.failure { "An earlier attempt failed: " (error) } }
        (parts::findings(&findings::about(application, |other| other.info.id == id)))
        @if listed < all {
            p.note { "To save memory, only " (number(listed)) " of its " (number(all)) " tasks are listed and drawn." }
        }
        @if listed > 0 {
            section #timeline { h2 { "Timeline" } (timeline::draw(stage, now)) }
            section #quartiles { h2 { "Quartiles of the tasks that succeeded" } (tasks::quartiles(stage, &measures)) }
            section #tasks { h2 { "Tasks" } (tasks::list(stage, &measures, now, order, paging)) }
        }
    };
    Ok(page(application, "Stages", &title, content))
}

/// A table of stages, each with the status to show for it. A skipped stage shows none of its earlier work.
pub(super) fn list(application: &Application, stages: &[(&Stage, Status)], paging: Paging, address: &str) -> Html {
    let (shown, pager) = paging.cut(stages, address);
    let ran = shown.iter().filter(|(_, status)| *status != Status::Skipped);
    let mut measures = measures_in(ran.map(|(stage, _)| &stage.work.metrics));
    measures.retain(|&measure| measure != Measure::WriteTime);
    let rows = shown.iter().map(|&(stage, status)| {
        html! {
            tr {
                td.n { (stage.info.id) }
                td.name {
                    a href={ "stage?id=" (stage.info.id) } { (site(&stage.info.site)) }
                    (folded_error(stage.run.error.as_deref()))
                }
                td { (status) }
                @if status == Status::Skipped {
                    td colspan=(2 + measures.len()) {}
                } @else {
                    td.n { (took(&stage.run, application.summary.now)) }
                    td { (task_progress(stage)) }
                    (measure_cells(&measures, &stage.work.metrics))
                }
            }
        }
    });
    let columns = with_measures(&[">Stage", "Ends with", "Status", ">Duration", "Tasks"], &measures);
    html! { (table(&columns, rows, "No stage has run yet.")) (pager) }
}

fn task_progress(stage: &Stage) -> Html {
    progress(stage.finished_partitions, stage.info.num_partitions, stage.work.tasks.failed)
}

fn job_links(stage: &Stage) -> Html {
    html! {
        @for (index, job) in stage.jobs.iter().take(MOST_JOB_LINKS).enumerate() {
            @if index > 0 { ", " }
            a href={ "job?id=" (job) } { (job) }
        }
        @if stage.jobs.len() > MOST_JOB_LINKS { ", …" }
    }
}
