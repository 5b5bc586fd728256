//! A job's stages as a graph, from left to right, with the RDDs of each from top to bottom.

use std::{collections::BTreeMap, time::Duration};

use firesteel_dag_scheduler::{RddInfo, StageId};
use firesteel_rdd_core::RddId;
use maud::{Html, html};

use crate::{
    model::{Stage, Status},
    text::{counted, duration, shorten},
};

const MOST_STAGES: usize = 40;

/// A longer stage is drawn as its first RDDs, a gap, and its last.
const MOST_RDDS: usize = 13;

const STAGE_WIDTH: usize = 284;
const STAGE_HEADER: usize = 42;
const COLUMN_GAP: usize = 64;
const ROW_GAP: usize = 18;
const PADDING: usize = 20;
const RDD_WIDTH: usize = STAGE_WIDTH - 2 * PADDING;
const RDD_HEIGHT: usize = 46;
const RDD_PITCH: usize = RDD_HEIGHT + 20;

/// The kinds whose parent may be both in their own stage and, as they use it, behind a shuffle.
const SHUFFLE_READERS: [&str; 2] = ["ShuffledRdd", "CoGroupedRdd"];

/// A stage, and where it is drawn.
struct Placed<'a> {
    stage: &'a Stage,
    status: Status,
    /// `None` stands for the RDDs that are left out.
    rows: Vec<Option<&'a RddInfo>>,
    x: usize,
    y: usize,
}

/// Draws stages that come parents first.
pub(super) fn draw(stages: &[(&Stage, Status)], now: Duration) -> Html {
    let placed = place(&stages[stages.len().saturating_sub(MOST_STAGES)..]);
    let width = placed.values().map(|stage| stage.x + STAGE_WIDTH).max().unwrap_or(0) + 1;
    let height = placed.values().map(|stage| stage.y + stage.height()).max().unwrap_or(0) + 1;
    html! {
        div.card.drawing {
            svg.graph width=(width) height=(height) role="group" aria-label="The job's stages and their RDDs" {
                marker #arrow viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8"
                    markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L8 4L0 8z" {} }
                @for stage in placed.values() { (stage.draw(now)) }
                @for stage in placed.values() { (stage.edges(&placed)) }
            }
        }
        @if stages.len() > MOST_STAGES { p.note { "Only the last " (MOST_STAGES) " stages are drawn." } }
    }
}

/// Puts each stage in the column just left of its nearest child, which keeps edges short.
fn place<'a>(stages: &[(&'a Stage, Status)]) -> BTreeMap<StageId, Placed<'a>> {
    let mut depths: BTreeMap<_, usize> = stages.iter().map(|(stage, _)| (stage.info.id, 0)).collect();
    for (stage, _) in stages.iter().rev() {
        let depth = depths[&stage.info.id] + 1;
        for &parent in &stage.info.parents {
            depths.entry(parent).and_modify(|own| *own = depth.max(*own));
        }
    }
    let deepest = depths.values().copied().max().unwrap_or(0);
    let mut bottoms = vec![1; deepest + 1];
    let place = |&(stage, status): &(&'a Stage, Status)| {
        let mut rows: Vec<_> = stage.info.rdds.iter().map(Some).collect();
        if rows.len() > MOST_RDDS {
            rows.splice(MOST_RDDS / 2..rows.len() - MOST_RDDS / 2, [None]);
        }
        let column = deepest - depths[&stage.info.id];
        let placed = Placed { stage, status, rows, x: 1 + column * (STAGE_WIDTH + COLUMN_GAP), y: bottoms[column] };
        bottoms[column] += placed.height() + ROW_GAP;
        (stage.info.id, placed)
    };
    stages.iter().map(place).collect()
}

impl Placed<'_> {
    fn height(&self) -> usize {
        STAGE_HEADER + self.rows.len() * RDD_PITCH
    }

    fn top_of(&self, row: usize) -> usize {
        self.y + STAGE_HEADER + row * RDD_PITCH
    }

    fn row_of(&self, id: RddId) -> Option<usize> {
        self.rows.iter().position(|rdd| rdd.is_some_and(|rdd| rdd.id == id))
    }

    fn draw(&self, now: Duration) -> Html {
        let (info, left) = (&self.stage.info, self.x + PADDING);
        html! {
            a.stage.(self.status.name()) href={ "stage?id=" (info.id) } {
                rect x=(self.x) y=(self.y) width=(STAGE_WIDTH) height=(self.height()) rx="10" {}
                text.title x=(left) y=(self.y + 26) { "Stage " (info.id) }
                text.aside x=(left + RDD_WIDTH) y=(self.y + 26) {
                    (counted(info.num_partitions as u64, "task")) " · "
                    @match self.status {
                        Status::Succeeded => (duration(self.stage.run.duration(now))),
                        status => (status.name()),
                    }
                }
                @for (row, rdd) in self.rows.iter().enumerate() {
                    @if let Some(rdd) = rdd {
                        (draw_rdd(rdd, left, self.top_of(row)))
                    } @else {
                        text.tick x=(left + RDD_WIDTH / 2) y=(self.top_of(row) + 28) {
                            (counted((info.rdds.len() + 1 - self.rows.len()) as u64, "more RDD"))
                        }
                    }
                }
            }
        }
    }

    /// The edges into its RDDs.
    fn edges(&self, all: &BTreeMap<StageId, Placed<'_>>) -> Html {
        let parent_stages = self.stage.info.parents.iter().filter_map(|id| all.get(id));
        let writers: BTreeMap<_, _> =
            parent_stages.filter_map(|stage| Some((stage.stage.info.rdds.last()?.id, stage))).collect();
        html! {
            @for (row, rdd) in self.rows.iter().enumerate().filter_map(|(row, rdd)| Some((row, (*rdd)?))) {
                @for &parent in &rdd.parents {
                    @let above = self.row_of(parent);
                    @let may_shuffle = above.is_none() || SHUFFLE_READERS.contains(&&*rdd.kind);
                    @if let Some(writer) = writers.get(&parent).filter(|_| may_shuffle) {
                        path.edge.shuffle d=(self.shuffle_edge(writer, row)) {}
                    } @else if let Some(above) = above {
                        path.edge d=(self.narrow_edge(above, row)) {}
                    }
                }
            }
        }
    }

    /// Straight down to the next RDD, or round the right of those between.
    fn narrow_edge(&self, from: usize, to: usize) -> String {
        let (left, right) = (self.x + PADDING, self.x + PADDING + RDD_WIDTH);
        if from + 1 == to {
            return format!("M{} {}V{}", left + RDD_WIDTH / 2, self.top_of(from) + RDD_HEIGHT, self.top_of(to));
        }
        let [from, to] = [from, to].map(|row| self.top_of(row) + RDD_HEIGHT / 2);
        format!("M{right} {from}h6q8 0 8 8V{}q0 8 -8 8H{right}", to - 8)
    }

    fn shuffle_edge(&self, writer: &Placed<'_>, row: usize) -> String {
        let (from_x, to_x) = (writer.x + PADDING + RDD_WIDTH, self.x + PADDING);
        let (from_y, to_y) = (writer.top_of(writer.rows.len() - 1) + RDD_HEIGHT / 2, self.top_of(row) + RDD_HEIGHT / 2);
        let middle = from_x.midpoint(to_x);
        format!("M{from_x} {from_y}C{middle} {from_y} {middle} {to_y} {} {to_y}H{to_x}", to_x - 10)
    }
}

fn draw_rdd(rdd: &RddInfo, x: usize, y: usize) -> Html {
    let is_cached = rdd.storage_level.is_some();
    let kind = format!("{}[{}]", rdd.kind, rdd.id);
    let heading = shorten(rdd.name.as_ref().unwrap_or(&kind), if is_cached { 24 } else { 30 });
    html! {
        g.rdd.cached[is_cached] {
            title {
                @if let Some(name) = &rdd.name { (shorten(name, 500)) "\n" }
                (kind) ", " (counted(rdd.num_partitions as u64, "partition")) "\n"
                (rdd.site.operation) " at " (rdd.site.file) ":" (rdd.site.line)
                @if let Some(level) = rdd.storage_level { "\n" (level) }
            }
            rect x=(x) y=(y) width=(RDD_WIDTH) height=(RDD_HEIGHT) rx="6" {}
            text.title x=(x + 10) y=(y + 19) { (heading) }
            @if is_cached { text.aside x=(x + RDD_WIDTH - 10) y=(y + 19) { "cached" } }
            text x=(x + 10) y=(y + 36) { (shorten(&rdd.site.to_string(), 40)) }
        }
    }
}
