//! The pages that are one table each: storage, executors, accumulators and settings.

use std::sync::Arc;

use axum::extract::{Query, State};
use bytesize::ByteSize;
use firesteel_rdd_core::StorageLevel;
use maud::{Html, html};

use super::parts::{
    Paging, executor_name, folded_error, measure_cells, measures_in, page, progress, site, with_measures,
};
use crate::{
    html::{figure, table},
    model::{Amount, Application, CachedRdd, Executor, Measure},
    store::Store,
    text::{number, shorten},
};

pub(crate) async fn storage(State(store): State<Arc<Store>>, Query(paging): Query<Paging>) -> Html {
    let application = &*store.read();
    let (rdds, size) = (Vec::from_iter(application.storage.rdds()), application.storage.size());
    let (shown, pager) = paging.cut(&rdds, "storage?");
    let columns = [">RDD", "Made by", "Status", "Level", "Cached partitions", ">Memory", ">Disk"];
    let content = html! {
        h1 { "Storage" }
        dl.figures {
            (figure("In memory", ByteSize(size.memory).to_string()))
            (figure("On disk", ByteSize(size.disk).to_string()))
        }
        (table(&columns, shown.iter().map(|rdd| cached_row(rdd)), "No RDD has been cached."))
        (pager)
    };
    page(application, "Storage", "Storage", content)
}

fn cached_row(CachedRdd { info, size, is_released, .. }: &CachedRdd) -> Html {
    let level = info.storage_level.map(|level| match level {
        StorageLevel::Memory => "memory",
        StorageLevel::MemorySerialized => "memory, serialized",
        StorageLevel::MemoryAndDisk => "memory and disk",
        StorageLevel::MemoryAndDiskSerialized => "memory and disk, serialized",
        StorageLevel::Disk => "disk",
    });
    html! {
        tr {
            td.n { (info.id) }
            td.name { @if let Some(name) = &info.name { b { (shorten(name, 200)) } " " } (site(&info.site)) }
            td { @if *is_released { span.status.skipped { "released" } } @else { span.status.succeeded { "cached" } } }
            td { (level.unwrap_or_default()) }
            td { (progress(info.cached_partitions, info.num_partitions, 0)) }
            td.n { (ByteSize(size.memory)) }
            td.n { (ByteSize(size.disk)) }
        }
    }
}

pub(crate) async fn executors(State(store): State<Arc<Store>>, Query(paging): Query<Paging>) -> Html {
    let application = &*store.read();
    let mut executors = Vec::from_iter(application.executors.all());
    executors.sort_by_key(|executor| executor.loss.is_some());
    let (shown, pager) = paging.cut(&executors, "executors?");
    let mut measures = measures_in([&application.summary.work.metrics].into_iter());
    measures.retain(|&measure| measure != Measure::WriteTime);
    let columns = ["Executor", "Host", "Status", "Busy cores", ">Tasks", ">Task time", ">Cached"];
    let rows = shown.iter().map(|executor| executor_row(application, executor, &measures));
    let content = html! {
        h1 { "Executors" }
        dl.figures {
            (figure("Alive", number(application.executors.alive().count() as u64)))
            (figure("Gone", number(application.executors.lost)))
            (figure("Cores", number(application.executors.slots as u64)))
        }
        (table(&with_measures(&columns, &measures), rows, "No executor has started yet."))
        (pager)
    };
    page(application, "Executors", "Executors", content)
}

fn executor_row(application: &Application, executor: &Executor, measures: &[Measure]) -> Html {
    let Executor { info, work, .. } = executor;
    let cached = application.storage.size_on(info.id);
    html! {
        tr {
            td { (executor_name(info.id)) }
            td.name { (info.host) (folded_error(executor.loss.as_deref())) }
            td {
                @if executor.loss.is_some() {
                    span.status.failed { "gone" }
                } @else if executor.excluded_until > Some(application.summary.now) {
                    span.status.cancelled { "excluded" }
                } @else {
                    span.status.succeeded { "alive" }
                }
            }
            td { (progress(work.tasks.running as usize, info.slots, 0)) }
            td.n {
                (number(work.tasks.total()))
                @if work.tasks.failed > 0 { " " small.failed { (number(work.tasks.failed)) " failed" } }
            }
            td.n { (Amount::Time(work.metrics.run_time)) }
            td.n { (ByteSize(cached.memory + cached.disk)) }
            (measure_cells(measures, &work.metrics))
        }
    }
}

pub(crate) async fn accumulators(State(store): State<Arc<Store>>, Query(paging): Query<Paging>) -> Html {
    let application = &*store.read();
    let (shown, pager) = paging.cut(&application.summary.accumulators, "accumulators?");
    let rows = shown.iter().map(|(name, total)| pair(name, total));
    let content = html! {
        h1 { "Accumulators" }
        (table(&["Name", "Total when the latest job ended"], rows, "No job has ended with an accumulator."))
        (pager)
    };
    page(application, "Accumulators", "Accumulators", content)
}

pub(crate) async fn settings(State(store): State<Arc<Store>>) -> Html {
    let application = &*store.read();
    let summary = &application.summary;
    let rows = summary.settings.iter().map(|(name, value)| pair(name, value));
    let content = html! {
        h1 { "Settings" }
        dl.figures {
            (figure("Program", &summary.name))
            (figure("Firesteel", &summary.version))
            @if let Some(time) = summary.started_at {
                // `to_string` would panic at a year past 9999, which a damaged log can hold.
                (figure("Started", maud::display(humantime::format_rfc3339_seconds(time))))
            }
        }
        (table(&["Name", "Value"], rows, "No setting is known."))
    };
    page(application, "Settings", "Settings", content)
}

fn pair(name: &str, value: &str) -> Html {
    html! {
        tr {
            td.key { (name) }
            td.name { @if value.is_empty() { span.faint { "–" } } @else { code { (value) } } }
        }
    }
}
