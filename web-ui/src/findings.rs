//! Why a job is slow, in plain words.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use bytesize::ByteSize;
use firesteel_dag_scheduler::{RddInfo, StageId};
use firesteel_rdd_core::RddId;
use foldhash::HashSet;
use serde::Serialize;

use crate::{
    model::{Application, Stage, Status, Task},
    text::{counted, duration, number, shorten},
};

/// Less time than this is not worth the reader's attention.
const NOTICEABLE: Duration = Duration::from_millis(500);

/// A partition is skewed if it takes this many times the median.
const SKEW: f64 = 3.0;

const LEAST_SPILL: u64 = 1 << 20;

/// The kinds that cost no more to compute than to read from a cache.
const FREE_KINDS: [&str; 2] = ["ParallelCollectionRdd", "RangeRdd"];

const MOST_FINDINGS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Skew,
    Spill,
    Recomputation,
    FewPartitions,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    pub kind: Kind,
    pub stage: StageId,
    pub title: String,
    pub evidence: String,
    pub advice: &'static str,
}

/// What there is to say about the chosen stages, the longest stages first. A loop repeats its findings, so each line of
/// the program gets only one of a kind.
pub(crate) fn about(application: &Application, is_chosen: impl Fn(&Stage) -> bool) -> Vec<Finding> {
    let now = application.summary.now;
    let mut found = Vec::new();
    for stage in application.stages().filter(|stage| is_chosen(stage)) {
        let own = [skew(stage), spill(stage), few_partitions(stage, now)];
        found.extend(own.into_iter().flatten().map(|finding| (&stage.info.site, finding)));
    }
    for Repeat { rdd, stages } in repeats(application) {
        let chosen = stages.iter().rfind(|stage| is_chosen(stage));
        found.extend(chosen.and_then(|chosen| recomputation(rdd, &stages, chosen, now)).map(|one| (&rdd.site, one)));
    }
    found.sort_by_key(|(_, finding)| Reverse(application.stage(finding.stage).map(|stage| stage.run.duration(now))));
    let mut seen = HashSet::default();
    found.retain(|(site, finding)| seen.insert((*site, finding.kind)));
    found.into_iter().map(|(_, finding)| finding).take(MOST_FINDINGS).collect()
}

fn skew(stage: &Stage) -> Option<Finding> {
    if stage.slowest < NOTICEABLE {
        return None;
    }
    let time = |task: &Task| task.run.duration(Duration::ZERO);
    let slowest = stage.succeeded_tasks().max_by_key(|task| time(task))?;
    let (longest, usual) = (time(slowest), median(stage.succeeded_tasks().map(time))?);
    if longest - usual < NOTICEABLE || longest.div_duration_f64(usual) < SKEW {
        return None;
    }
    let (records, usual_records) = (slowest.records_read(), median(stage.succeeded_tasks().map(Task::records_read))?);
    let (partition, id) = (slowest.info.partition, stage.info.id);
    let mut evidence = format!("It took {}, against a median of {}", duration(longest), duration(usual));
    let advice = if records / 2 > usual_records {
        evidence += &format!(", and read {} against {}", counted(records, "record"), number(usual_records));
        "A few keys or one file may hold most of the data. Reduce before grouping, spread the hot keys, or repartition."
    } else {
        "Its input does not explain that: look at the work done for its records, or at its machine."
    };
    let title = format!("Partition {partition} of stage {id} is skewed");
    Some(Finding { kind: Kind::Skew, stage: id, title, evidence: evidence + ".", advice })
}

/// The lower of the middle two, so that one slow task of two stands out.
fn median<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values: Vec<_> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

fn spill(stage: &Stage) -> Option<Finding> {
    let metrics = &stage.work.metrics;
    let (spilled, shuffled) = (metrics.spill.bytes, metrics.shuffle_read.bytes.max(metrics.shuffle_write.bytes));
    (spilled >= LEAST_SPILL.max(shuffled / 4)).then(|| Finding {
        kind: Kind::Spill,
        stage: stage.info.id,
        title: format!("Stage {} spills heavily", stage.info.id),
        evidence: format!(
            "It wrote {} to disk for lack of memory, and shuffled {}.",
            ByteSize(spilled),
            ByteSize(shuffled)
        ),
        advice: "Raise FIRESTEEL_MEMORY, cache less, or drop fields and records before the shuffle.",
    })
}

fn few_partitions(stage: &Stage, now: Duration) -> Option<Finding> {
    let (partitions, time) = (stage.info.num_partitions, stage.run.duration(now));
    (partitions < stage.slots && stage.is_whole() && time >= NOTICEABLE).then(|| Finding {
        kind: Kind::FewPartitions,
        stage: stage.info.id,
        title: format!("Stage {} has too few partitions", stage.info.id),
        evidence: format!(
            "It has {} for {}, which left {} idle for {}.",
            counted(partitions as u64, "partition"),
            counted(stage.slots as u64, "core"),
            number((stage.slots - partitions) as u64),
            duration(time)
        ),
        advice: "Give its source or shuffle more partitions, with the operation's _with form, or repartition.",
    })
}

/// An RDD, and the stages that each computed all of it.
struct Repeat<'a> {
    rdd: &'a RddInfo,
    stages: Vec<&'a Stage>,
}

/// The RDDs that are worth caching. Of a chain that is computed again and again, that is only the last.
fn repeats(application: &Application) -> Vec<Repeat<'_>> {
    let mut all: BTreeMap<RddId, Repeat<'_>> = BTreeMap::new();
    for stage in application.stages().filter(|stage| stage.run.status == Status::Succeeded && stage.is_whole()) {
        for rdd in stage.info.rdds.iter().filter(|rdd| rdd.cached_partitions < rdd.num_partitions) {
            let repeat = all.entry(rdd.id).or_insert(Repeat { rdd, stages: Vec::new() });
            repeat.rdd = rdd;
            repeat.stages.push(stage);
        }
    }
    let mut explained = HashSet::default();
    for child in all.values() {
        let parents = child.rdd.parents.iter().filter_map(|parent| all.get(parent));
        explained.extend(parents.filter(|parent| child.covers(parent)).map(|parent| parent.rdd.id));
    }
    let is_cacheable = |rdd: &RddInfo| rdd.storage_level.is_none() && !FREE_KINDS.contains(&&*rdd.kind);
    all.retain(|id, repeat| repeat.stages.len() > 1 && is_cacheable(repeat.rdd) && !explained.contains(id));
    all.into_values().collect()
}

impl Repeat<'_> {
    /// Whether each stage that computed `parent` computed this too. Both lists are in order of id.
    fn covers(&self, parent: &Self) -> bool {
        let has = |stage: &&Stage| self.stages.binary_search_by_key(&stage.info.id, |own| own.info.id).is_ok();
        parent.stages.iter().all(has)
    }
}

fn recomputation(rdd: &RddInfo, stages: &[&Stage], chosen: &Stage, now: Duration) -> Option<Finding> {
    // The RDD takes no longer than the quickest stage that computes it.
    let quickest = stages.iter().map(|stage| stage.run.duration(now)).min()?;
    let saving = quickest.saturating_mul(stages.len() as u32 - 1);
    let name = rdd.name.as_ref().map_or_else(|| rdd.id.to_string(), |name| format!("“{}”", shorten(name, 60)));
    let times = if stages.len() == 2 { "twice".to_owned() } else { counted(stages.len() as u64, "time") };
    (saving >= NOTICEABLE).then(|| Finding {
        kind: Kind::Recomputation,
        stage: chosen.info.id,
        title: format!("RDD {name} ({}) was computed {times}", rdd.site),
        evidence: format!("Keeping it would have saved up to {}.", duration(saving)),
        advice: "Call cache() on it before its first action.",
    })
}
