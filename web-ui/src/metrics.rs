//! The application's totals, in Prometheus's text format. No label holds a user's text, and none grows with the run.

use std::{fmt::Write, sync::Arc};

use axum::{extract::State, http::header::CONTENT_TYPE, response::IntoResponse};

use crate::{model::Application, store::Store};

pub(crate) async fn scrape(State(store): State<Arc<Store>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], render(&store.read()))
}

fn render(application: &Application) -> String {
    let mut text = String::new();
    let mut family = |name: &str, help: &str, samples: &[(String, f64)]| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(text, "# HELP firesteel_{name} {help}\n# TYPE firesteel_{name} {kind}");
        for (labels, value) in samples {
            let _ = writeln!(text, "firesteel_{name}{labels} {value}");
        }
    };
    let only = |value: f64| [(String::new(), value)];
    let by = |label: &'static str| move |(name, value): (&str, u64)| (format!("{{{label}=\"{name}\"}}"), value as f64);

    let (summary, executors) = (&application.summary, &application.executors);
    for (what, tally) in [("jobs", summary.jobs), ("stages", summary.stages), ("tasks", summary.work.tasks)] {
        family(&format!("{what}_running"), &format!("The {what} that are running."), &only(tally.running as f64));
        let ended = [("succeeded", tally.succeeded), ("failed", tally.failed), ("cancelled", tally.cancelled)];
        family(&format!("{what}_ended_total"), &format!("The {what} that have ended."), &ended.map(by("outcome")));
    }

    let metrics = &summary.work.metrics;
    family("task_seconds_total", "The time that tasks have run for.", &only(metrics.run_time.as_secs_f64()));
    let flows = [
        ("input", metrics.input),
        ("cache_read", metrics.cache_read),
        ("output", metrics.output),
        ("shuffle_read", metrics.shuffle_read),
        ("shuffle_write", metrics.shuffle_write),
        ("spill", metrics.spill),
    ];
    let (bytes, records) = (flows.map(|(flow, all)| (flow, all.bytes)), flows.map(|(flow, all)| (flow, all.records)));
    family("bytes_total", "The bytes that tasks have read and written.", &bytes.map(by("flow")));
    family("records_total", "The records that tasks have read and written.", &records.map(by("flow")));

    let cached = application.storage.size();
    let places = [("memory", cached.memory), ("disk", cached.disk)];
    family("cached_bytes", "The size of all cached partitions.", &places.map(by("place")));
    family("executors", "The executors that are alive.", &only(executors.alive().count() as f64));
    family("executors_lost_total", "The executors that are gone.", &only(executors.lost as f64));
    family("slots", "How many tasks can run at once.", &only(executors.slots as f64));
    text
}
