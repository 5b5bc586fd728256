//! What several pages have in common.

use std::time::Duration;

use axum::http::StatusCode;
use bytesize::ByteSize;
use firesteel_rdd_core::{CallSite, ExecutorId, TaskMetrics};
use maud::{Html, Output, ToHtml, html};
use serde::Deserialize;

use crate::{
    findings::Finding,
    html::{Frame, meter},
    model::{Amount, Application, Measure, Run, Status},
    text::{counted, duration, number},
};

const TABS: [(&str, &str); 6] = [
    ("Jobs", "./"),
    ("Stages", "stages"),
    ("Storage", "storage"),
    ("Executors", "executors"),
    ("Accumulators", "accumulators"),
    ("Settings", "settings"),
];

const ROWS_PER_PAGE: usize = 100;
const LONGEST_SUMMARY: usize = 64;

/// A page about one job or stage, or one that says that it is unknown.
pub(super) type Found = Result<Html, (StatusCode, Html)>;

pub(super) fn page(application: &Application, tab: &str, title: &str, content: Html) -> Html {
    let summary = &application.summary;
    let (is_live, state) = match summary.status {
        Status::Succeeded => (false, "Ended"),
        Status::Unfinished => (false, "The log stops before the program's end"),
        _ => (true, "Live"),
    };
    Frame { subject: &summary.name, title, tabs: &TABS, tab, is_live, state }.around(content)
}

pub(super) fn unknown(application: &Application, tab: &str, title: &str) -> (StatusCode, Html) {
    let content = html! { h1 { (title) } p.card.empty { "It has not started, or is too old to be remembered." } };
    (StatusCode::NOT_FOUND, page(application, tab, title, content))
}

/// Which part of a long list to show.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Paging {
    #[serde(default)]
    page: usize,
}

impl Paging {
    /// The rows of this page, and links to its neighbours. `address` ends where a parameter can follow.
    pub(super) fn cut<'a, T>(self, rows: &'a [T], address: &str) -> (&'a [T], Html) {
        let last = rows.len().saturating_sub(1) / ROWS_PER_PAGE;
        let page = self.page.min(last);
        let (start, end) = (page * ROWS_PER_PAGE, rows.len().min((page + 1) * ROWS_PER_PAGE));
        let links = html! {
            @if last > 0 {
                p.pager {
                    (number(start as u64 + 1)) " to " (number(end as u64)) " of " (number(rows.len() as u64))
                    @if page > 0 { a href={ (address) "page=" (page - 1) } { "Previous" } }
                    @if page < last { a href={ (address) "page=" (page + 1) } { "Next" } }
                }
            }
        };
        (&rows[start..end], links)
    }
}

impl ToHtml for Status {
    fn append_html_to(&self, output: &mut Output) {
        output.push(html! { span.status.(self.name()) { (self.name()) } });
    }
}

impl ToHtml for Amount {
    fn append_html_to(&self, output: &mut Output) {
        output.push(html! {
            @match *self {
                _ if self.is_zero() => span.faint { "–" },
                Self::Time(time) => (duration(time)),
                Self::Data(volume) => { (ByteSize(volume.bytes)) " " small { (counted(volume.records, "record")) } },
            }
        });
    }
}

impl ToHtml for Finding {
    fn append_html_to(&self, output: &mut Output) {
        output.push(html! {
            div.finding {
                a href={ "stage?id=" (self.stage) } { (self.title) }
                p { (self.evidence) " " span.faint { (self.advice) } }
            }
        });
    }
}

pub(super) fn findings(findings: &[Finding]) -> Html {
    html! { @if !findings.is_empty() { section #findings { @for finding in findings { (finding) } } } }
}

/// The measures that are worth a column, because some of these have them.
pub(super) fn measures_in<'a>(metrics: impl Iterator<Item = &'a TaskMetrics> + Clone) -> Vec<Measure> {
    Measure::ALL.into_iter().filter(|measure| metrics.clone().any(|metrics| !measure.of(metrics).is_zero())).collect()
}

/// The titles of a table whose last columns are measures.
pub(super) fn with_measures(columns: &[&str], measures: &[Measure]) -> Vec<String> {
    let measures = measures.iter().map(|measure| format!(">{}", measure.title()));
    columns.iter().map(ToString::to_string).chain(measures).collect()
}

pub(super) fn measure_cells(measures: &[Measure], metrics: &TaskMetrics) -> Html {
    html! { @for measure in measures { td.n { (measure.of(metrics)) } } }
}

/// A call site, with the whole path on hovering.
pub(super) fn site(site: &CallSite) -> Html {
    html! { span title={ (site.file) ":" (site.line) } { (site) } }
}

pub(super) fn executor_name(id: ExecutorId) -> String {
    if id == ExecutorId::DRIVER { "driver".to_owned() } else { id.to_string() }
}

/// A moment, counted from the start of the application.
pub(super) fn moment(time: Duration) -> Html {
    html! { span.faint { "+" (duration(time)) } }
}

pub(super) fn took(run: &Run, now: Duration) -> Amount {
    Amount::Time(run.duration(now))
}

pub(super) fn progress(done: usize, total: usize, failed: u64) -> Html {
    let caption = html! {
        (number(done as u64)) "/" (number(total as u64))
        @if failed > 0 { " " span.failed { "(" (number(failed)) " failed)" } }
    };
    meter(done as u64, total as u64, caption)
}

/// A message in a table: the end of its first line, where the cause is, and the rest on a click.
pub(super) fn folded_error(error: Option<&str>) -> Html {
    let Some(error) = error else { return Html::default() };
    let line = error.lines().next().unwrap_or_default();
    let cut = line.ceil_char_boundary(line.len().saturating_sub(LONGEST_SUMMARY));
    html! { details.error { summary { @if cut > 0 { "…" } (line[cut..]) } pre { (error) } } }
}
