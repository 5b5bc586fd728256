//! A stage's tasks, as quartiles and as a table.

use std::{cmp::Reverse, time::Duration};

use firesteel_dag_scheduler::Locality;
use maud::{Html, html};
use serde::Deserialize;

use super::parts::{Paging, executor_name, folded_error, measure_cells, moment, took};
use crate::{
    html::table,
    model::{Amount, Measure, Stage, Task},
};

/// The title of the column that the table is sorted by. By default, that is the partition.
#[derive(Deserialize)]
pub(crate) struct Order {
    #[serde(default)]
    sort: String,
}

pub(super) fn quartiles(stage: &Stage, measures: &[Measure]) -> Html {
    let row = |title: &str, amount: &dyn Fn(&Task) -> Amount| {
        let mut amounts: Vec<_> = stage.succeeded_tasks().map(amount).collect();
        let last = amounts.len().checked_sub(1)?;
        let mut quartile = |index: usize| *amounts.select_nth_unstable_by_key(last * index / 4, |one| one.rank()).1;
        Some(html! { tr { td { (title) } @for index in 0..=4 { td.n { (quartile(index)) } } } })
    };
    let durations = row("Duration", &|task| took(&task.run, Duration::ZERO));
    let others = measures.iter().filter_map(|measure| row(measure.title(), &|task| measure.of(&task.metrics)));
    let columns = ["", ">Least", ">25%", ">Median", ">75%", ">Most"];
    table(&columns, durations.into_iter().chain(others), "No task has succeeded.")
}

pub(super) fn list(stage: &Stage, measures: &[Measure], now: Duration, order: Order, paging: Paging) -> Html {
    let mut tasks: Vec<_> = stage.tasks().collect();
    tasks.sort_by_key(|task| (task.info.partition, task.info.id));
    let by_measure = measures.iter().find(|measure| measure.title() == order.sort);
    let sorted_by = match (&*order.sort, by_measure) {
        (_, Some(measure)) => sort(&mut tasks, measure.title(), |task| Reverse(measure.of(&task.metrics).rank())),
        ("Status", _) => sort(&mut tasks, "Status", |task| Reverse(task.run.status)),
        ("Executor", _) => sort(&mut tasks, "Executor", |task| task.info.executor),
        ("Started", _) => sort(&mut tasks, "Started", |task| task.run.started),
        ("Duration", _) => sort(&mut tasks, "Duration", |task| Reverse(task.run.duration(now))),
        _ => "Partition",
    };
    let address = |title: &str| format!("stage?id={}&sort={}", stage.info.id, title.replace(' ', "+"));
    let heading = |title: &str| html! { a.sorted[title == sorted_by] href={ (address(title)) "#tasks" } { (title) } };
    let (shown, pager) = paging.cut(&tasks, &(address(sorted_by) + "&"));
    let has_errors = stage.work.tasks.failed > 0;
    html! {
        div.card {
            table {
                thead { tr {
                    th.n { (heading("Partition")) }
                    th.n { "Attempt" }
                    th { (heading("Status")) }
                    th { (heading("Executor")) }
                    th { "Locality" }
                    th.n { (heading("Started")) }
                    th.n { (heading("Duration")) }
                    @for measure in measures { th.n { (heading(measure.title())) } }
                    @if has_errors { th { "Error" } }
                } }
                tbody { @for task in shown { tr {
                    td.n { (task.info.partition) }
                    td.n { (task.info.attempt) @if task.info.is_speculative { " " small { "speculative" } } }
                    td { (task.run.status) }
                    td { (executor_name(task.info.executor)) }
                    td { (locality(task.info.locality)) }
                    td.n { (moment(task.run.started)) }
                    td.n { (took(&task.run, now)) }
                    (measure_cells(measures, &task.metrics))
                    @if has_errors { td.name { (folded_error(task.run.error.as_deref())) } }
                } } }
            }
        }
        (pager)
    }
}

/// Sorts by one column, and returns its title.
fn sort<K: Ord>(tasks: &mut [&Task], title: &'static str, key: impl Fn(&Task) -> K) -> &'static str {
    tasks.sort_by_cached_key(|task| key(task));
    title
}

fn locality(locality: Locality) -> &'static str {
    match locality {
        Locality::Executor => "same executor",
        Locality::Host => "same host",
        Locality::NoPreference => "any",
        Locality::Remote => "remote",
    }
}
