//! A progress bar for jobs that take a while.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use firesteel_dag_scheduler::{Event, JobId, Listener, StageId, TaskOutcome};
use indicatif::{ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use crate::ticker::Ticker;

/// A job that ends sooner draws nothing.
const PATIENCE: Duration = Duration::from_secs(1);

/// A listener that draws one line on stderr while a job has been running for over a second.
///
/// The line shows the oldest job, and is wiped before that job's action returns.
pub struct ProgressBar {
    state: Arc<Mutex<State>>,
    _painter: Ticker,
}

#[derive(Default)]
struct State {
    jobs: BTreeMap<JobId, Job>,
    /// The running stages, and the job that each runs for.
    owners: BTreeMap<StageId, JobId>,
    bar: Option<indicatif::ProgressBar>,
}

struct Job {
    action: String,
    started: Instant,
    stages: BTreeMap<StageId, Count>,
}

#[derive(Clone, Copy)]
struct Count {
    done: usize,
    total: usize,
}

impl ProgressBar {
    /// A bar on stderr, or `None` if that is not a terminal.
    pub fn on_terminal() -> Option<Self> {
        if ProgressDrawTarget::stderr().is_hidden() {
            return None;
        }
        let state = Arc::<Mutex<State>>::default();
        let painted = state.clone();
        let painter = Ticker::start("firesteel-progress", move || painted.lock().paint()).ok()?;
        Some(Self { state, _painter: painter })
    }
}

impl Listener for ProgressBar {
    fn on_event(&mut self, event: &Event) {
        self.state.lock().apply(event);
    }
}

impl State {
    fn apply(&mut self, event: &Event) {
        match event {
            Event::JobStarted { job, action, stages, .. } => {
                let needed = stages.iter().filter(|stage| !stage.is_skipped);
                let stages = needed.map(|stage| (stage.id, Count { done: 0, total: stage.num_partitions })).collect();
                self.jobs.insert(*job, Job { action: action.to_string(), started: Instant::now(), stages });
            }
            Event::StageStarted { job, tasks, info, .. } => {
                self.owners.insert(info.id, *job);
                let count = Count { done: info.num_partitions - tasks, total: info.num_partitions };
                self.jobs.get_mut(job).map(|job| job.stages.insert(info.id, count));
            }
            Event::TaskEnded { task, outcome: TaskOutcome::Succeeded, .. } => {
                let job = self.owners.get(&task.stage.id).and_then(|job| self.jobs.get_mut(job));
                if let Some(count) = job.and_then(|job| job.stages.get_mut(&task.stage.id)) {
                    count.done = count.total.min(count.done + 1);
                }
            }
            Event::StageEnded { stage, .. } => {
                self.owners.remove(&stage.id);
            }
            Event::JobEnded { job, .. } => {
                if self.jobs.keys().next() == Some(job) {
                    self.wipe();
                }
                self.jobs.remove(job);
            }
            _ => {}
        }
    }

    fn paint(&mut self) {
        let Some(job) = self.jobs.values().next().filter(|job| job.started.elapsed() >= PATIENCE) else { return };
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix} [{wide_bar}] {pos}/{len} tasks, {elapsed}{msg}");
            indicatif::ProgressBar::no_length()
                .with_style(style.expect("the template is valid").progress_chars("=> "))
                .with_prefix(job.action.clone())
                .with_elapsed(job.started.elapsed())
        });
        bar.update(|state| {
            state.set_len(job.stages.values().map(|count| count.total as u64).sum());
            state.set_pos(job.stages.values().map(|count| count.done as u64).sum());
        });
        bar.set_message(if self.jobs.len() > 1 { format!(", 1 of {} jobs", self.jobs.len()) } else { String::new() });
    }

    fn wipe(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}
