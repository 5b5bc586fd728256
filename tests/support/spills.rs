//! Learning from the event stream which operations have spilled.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use firesteel::{Context, Event, dag_scheduler::StageInfo};

/// The operations that hold more than a record at a time, and so must be able to spill.
pub const SPILLING: [&str; 20] = [
    "aggregate_by_key",
    "cartesian",
    "cogroup",
    "cogroup3",
    "combine_by_key",
    "distinct",
    "fold_by_key",
    "full_outer_join",
    "group_by",
    "group_by_key",
    "intersection",
    "join",
    "left_outer_join",
    "reduce_by_key",
    "repartition_and_sort_within_partitions",
    "right_outer_join",
    "sort_by",
    "sort_by_key",
    "subtract",
    "subtract_by_key",
];

/// The operations that a context has been seen to spill in.
#[derive(Clone, Default)]
pub struct Spills(Arc<Mutex<BTreeSet<String>>>);

impl Spills {
    /// A strict context with the least memory that is allowed. Its threads are fixed, since they divide that memory.
    pub fn watch_tiny_context(&self) -> Context {
        let (spilled, mut suspects) = (self.0.clone(), HashMap::new());
        let listener = move |event: &Event| match event {
            Event::StageStarted { stage, info, .. } => drop(suspects.insert(*stage, only_suspect(info))),
            Event::TaskEnded { task, metrics, .. } if metrics.spill.records > 0 => {
                spilled.lock().unwrap().extend(suspects[&task.stage].clone());
            }
            _ => {}
        };
        firesteel::builder().master("local[2]").strict().memory(1 << 10).listener(listener).build().unwrap()
    }

    pub fn assert_seen_in(&self, operations: &[&str]) {
        let spilled = self.0.lock().unwrap();
        let missing: Vec<_> = operations.iter().filter(|operation| !spilled.contains(**operation)).collect();
        assert!(missing.is_empty(), "{missing:?} never spilled; only {spilled:?} did");
    }
}

/// The one operation that a stage's spills can be blamed on: it writes no shuffle and no cache, and nothing else in it
/// reads a shuffle, sorts for a repeatable order or holds records.
fn only_suspect(stage: &StageInfo) -> Option<String> {
    const HARMLESS: [&str; 7] = ["parallelize", "range", "range_step", "map", "map_values", "flat_map", "filter"];
    let names = stage.rdds.iter().map(|rdd| rdd.site.operation.trim_end_matches("_with").trim_end_matches("_desc"));
    let mut suspects: BTreeSet<_> = names.filter(|name| !HARMLESS.contains(name)).collect();
    let writes = stage.shuffle.is_some() || stage.rdds.iter().any(|rdd| rdd.storage_level.is_some());
    suspects.pop_first().filter(|_| suspects.is_empty() && !writes).map(str::to_owned)
}
