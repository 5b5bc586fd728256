//! A stage's tasks over time, with a lane for each slot of each executor.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    time::Duration,
};

use firesteel_rdd_core::ExecutorId;
use maud::{Html, html};

use super::parts::executor_name;
use crate::{
    model::{Stage, Status, Task},
    text::{counted, duration},
};

const LEFT: f64 = 84.0;
const WIDTH: f64 = 1_070.0;
const TOP: usize = 26;
const MOST_LANES: usize = 64;

/// Tasks that together are narrower than this are drawn as one bar.
const NARROWEST: f64 = 6.0;

struct Lane<'a> {
    executor: ExecutorId,
    tasks: Vec<&'a Task>,
}

/// One task, or a run of very short ones.
struct Bar<'a> {
    first: &'a Task,
    count: u64,
    status: Status,
    from: f64,
    to: f64,
}

pub(super) fn draw(stage: &Stage, now: Duration) -> Html {
    let end_of = |task: &Task| task.run.ended.unwrap_or(now);
    let start = stage.tasks().map(|task| task.run.started).min().unwrap_or_default();
    let span = stage.tasks().map(end_of).max().unwrap_or_default().saturating_sub(start).max(Duration::from_micros(10));
    let x = |since_start: Duration| LEFT + WIDTH * since_start.div_duration_f64(span);
    let extent = |task: &Task| [task.run.started, end_of(task)].map(|time| x(time.saturating_sub(start)));

    let mut lanes = lanes(stage, end_of);
    let all_lanes = lanes.len();
    if all_lanes > MOST_LANES {
        lanes.sort_by_key(|lane| Reverse(lane.tasks.last().map(|task| end_of(task))));
        lanes.truncate(MOST_LANES);
    }
    lanes.sort_by_key(|lane| lane.executor);
    let pitch = if lanes.len() > 16 { 13 } else { 24 };
    let bottom = TOP + lanes.len() * pitch;
    html! {
        div.card.drawing {
            svg.timeline viewBox={ "0 0 1200 " (bottom + 4) } role="img" aria-label="When each task ran" {
                @for tick in ticks(span) {
                    @let x = format!("{:.1}", x(tick));
                    line x1=(x) x2=(x) y1=(TOP - 6) y2=(bottom) {}
                    text.tick x=(x) y="12" { (duration(tick)) }
                }
                @for (index, lane) in lanes.iter().enumerate() {
                    @let y = TOP + index * pitch;
                    @if index == 0 || lanes[index - 1].executor != lane.executor {
                        text x="0" y=(y + pitch / 2 + 2) {
                            @if lane.executor != ExecutorId::DRIVER { "executor " }
                            (executor_name(lane.executor))
                        }
                    }
                    @for bar in bars(lane, extent) {
                        rect.(bar.status.name()) x=(format!("{:.1}", bar.from)) y=(y) rx="2"
                            width=(format!("{:.1}", (bar.to - bar.from).max(2.0))) height=(pitch - 3) {
                            title { (bar.describe(now)) }
                        }
                    }
                }
            }
        }
        @if all_lanes > MOST_LANES {
            p.note { "These are the " (MOST_LANES) " cores of " (all_lanes) " that ended last." }
        }
    }
}

/// Events do not say which slot ran a task, so each takes the lane of its executor that has been free the longest.
fn lanes(stage: &Stage, end_of: impl Fn(&Task) -> Duration) -> Vec<Lane<'_>> {
    let mut tasks: Vec<_> = stage.tasks().collect();
    tasks.sort_by_key(|task| task.info.id);
    let mut lanes = Vec::new();
    let mut free_at: BTreeMap<ExecutorId, BinaryHeap<Reverse<(Duration, usize)>>> = BTreeMap::new();
    for task in tasks {
        let free_at = free_at.entry(task.info.executor).or_default();
        let index = match free_at.peek() {
            Some(&Reverse((time, index))) if time <= task.run.started => {
                free_at.pop();
                index
            }
            _ => {
                lanes.push(Lane { executor: task.info.executor, tasks: Vec::new() });
                lanes.len() - 1
            }
        };
        lanes[index].tasks.push(task);
        free_at.push(Reverse((end_of(task), index)));
    }
    lanes
}

fn bars<'a>(lane: &Lane<'a>, extent: impl Fn(&Task) -> [f64; 2]) -> Vec<Bar<'a>> {
    let mut bars: Vec<Bar<'_>> = Vec::new();
    for &task in &lane.tasks {
        let [from, to] = extent(task);
        match bars.last_mut() {
            Some(bar) if to - bar.from < NARROWEST => {
                (bar.to, bar.count, bar.status) = (to, bar.count + 1, bar.status.max(task.run.status));
            }
            _ => bars.push(Bar { first: task, count: 1, status: task.run.status, from, to }),
        }
    }
    bars
}

impl Bar<'_> {
    fn describe(&self, now: Duration) -> String {
        let Task { info, run, .. } = self.first;
        match self.count {
            1 => format!("Partition {}: {}, {}", info.partition, duration(run.duration(now)), run.status.name()),
            count => counted(count, "short task"),
        }
    }
}

/// About ten round times from zero to `span`.
fn ticks(span: Duration) -> impl Iterator<Item = Duration> {
    let decimal = (0..7).flat_map(|power| [1, 2, 5].map(|digit| Duration::from_micros(digit * 10u64.pow(power))));
    let clock = [10, 30, 60, 120, 300, 600, 1_800].map(Duration::from_secs);
    let hours = Duration::from_secs((span.as_secs() / 36_000 + 1) * 3_600);
    let step = decimal.chain(clock).find(|&step| step >= span / 10).unwrap_or(hours);
    (0..).map_while(move |index| step.checked_mul(index).filter(|&tick| tick <= span))
}
