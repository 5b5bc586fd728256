//! The list of jobs, and one job.

use std::sync::Arc;

use axum::extract::{Query, State};
use firesteel_dag_scheduler::JobId;
use maud::{Html, html};
use serde::Deserialize;

use super::{
    graph,
    parts::{self, Found, Paging, folded_error, moment, page, progress, site, took},
    stages,
};
use crate::{
    findings,
    html::{figure, table},
    model::{Amount, Application, Job, Stage, Status, Tally},
    store::Store,
    text::{duration, number},
};

#[derive(Deserialize)]
pub(crate) struct Which {
    id: JobId,
}

pub(crate) async fn jobs(State(store): State<Arc<Store>>, Query(paging): Query<Paging>) -> Html {
    let application = &*store.read();
    let summary = &application.summary;
    let mut jobs: Vec<_> = application.jobs.values().rev().collect();
    jobs.sort_by_key(|job| !job.run.is_running());
    let (shown, pager) = paging.cut(&jobs, "?");
    let columns = [">Job", "Action", "Status", ">Started", ">Duration", ">Stages", "Tasks", ""];
    let content = html! {
        h1 { "Jobs" }
        dl.figures {
            (figure("Jobs", tally(summary.jobs)))
            (figure("Tasks", tally(summary.work.tasks)))
            (figure("Time", duration(summary.now)))
            (figure("Task time", duration(summary.work.metrics.run_time)))
            (figure("Cores", number(application.executors.slots as u64)))
            (figure("Shuffled", Amount::Data(summary.work.metrics.shuffle_write)))
        }
        (parts::findings(&findings::about(application, |_| true)))
        section #jobs {
            (table(&columns, shown.iter().map(|job| row(application, job)), "No action has run yet."))
            (pager)
            @if summary.jobs.total() > jobs.len() as u64 {
                p.note { "Older jobs are forgotten, but still count in the totals." }
            }
        }
    };
    page(application, "Jobs", "Jobs", content)
}

pub(crate) async fn job(
    State(store): State<Arc<Store>>,
    Query(Which { id }): Query<Which>,
    Query(paging): Query<Paging>,
) -> Found {
    let (application, title) = (&*store.read(), format!("Job {id}"));
    let job = application.jobs.get(&id).ok_or_else(|| parts::unknown(application, "Jobs", &title))?;
    let stages: Vec<_> = application.stages_of(job).map(|stage| (stage, job.status_of(stage))).collect();
    let found =
        findings::about(application, |stage| stage.jobs.contains(&id) && job.status_of(stage) != Status::Skipped);
    let content = html! {
        h1 { span.faint { (title) } " " (site(&job.action)) " " (job.run.status) (cancel_button(job)) }
        dl.figures {
            (figure("Started", moment(job.run.started)))
            (figure("Duration", took(&job.run, application.summary.now)))
            (figure("Stages", stage_count(application, job)))
            (figure("Tasks", task_progress(application, job)))
        }
        @if let Some(error) = &job.run.error { pre.failure { (error) } }
        (parts::findings(&found))
        section #graph { (graph::draw(&stages, application.summary.now)) }
        section #stages { (stages::list(application, &stages, paging, &format!("job?id={id}&"))) }
    };
    Ok(page(application, "Jobs", &title, content))
}

fn row(application: &Application, job: &Job) -> Html {
    html! {
        tr {
            td.n { (job.id) }
            td.name { a href={ "job?id=" (job.id) } { (site(&job.action)) } (folded_error(job.run.error.as_deref())) }
            td { (job.run.status) }
            td.n { (moment(job.run.started)) }
            td.n { (took(&job.run, application.summary.now)) }
            td.n { (stage_count(application, job)) }
            td { (task_progress(application, job)) }
            td.n { (cancel_button(job)) }
        }
    }
}

fn tally(tally: Tally) -> Html {
    let notable =
        [(tally.running, Status::Running), (tally.failed, Status::Failed), (tally.unfinished, Status::Unfinished)];
    html! {
        (number(tally.total()))
        @for (count, status) in notable {
            @if count > 0 { " " small.(status.name()) { (number(count)) " " (status.name()) } }
        }
    }
}

fn stage_count(application: &Application, job: &Job) -> Html {
    let skipped = application.stages_of(job).filter(|stage| job.status_of(stage) == Status::Skipped).count();
    html! { (number(job.stages.len() as u64)) @if skipped > 0 { " " small { (number(skipped as u64)) " skipped" } } }
}

fn task_progress(application: &Application, job: &Job) -> Html {
    let is_needed = |stage: &&Stage| {
        !job.skipped.contains(&stage.info.id) && (stage.run.has_started() || job.run.status != Status::Succeeded)
    };
    let needed = application.stages_of(job).filter(is_needed);
    progress(
        needed.clone().map(|stage| stage.finished_partitions).sum(),
        needed.clone().map(|stage| stage.info.num_partitions).sum(),
        needed.map(|stage| stage.work.tasks.failed).sum(),
    )
}

fn cancel_button(job: &Job) -> Html {
    html! {
        @if job.run.is_running() {
            form method="post" action={ "api/jobs/" (job.id) "/cancel" }
                data-question={ "Cancel job " (job.id) ", " (job.action) "?" } { button { "Cancel" } }
        }
    }
}
