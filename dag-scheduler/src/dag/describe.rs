//! Stages and RDDs as events show them.

use std::collections::BTreeMap;

use firesteel_rdd_core::{Lineage, ShuffleDependency};

use super::{
    DagScheduler,
    walk::{self, StageScan},
};
use crate::{
    event::{RddInfo, StageInfo},
    ids::{JobId, StageId},
};

impl DagScheduler {
    /// The stages that a new job needs, and the finished ones that they read. Looking no further keeps the cost of each
    /// job in a long loop from growing.
    pub(super) fn describe_job(&self, job: JobId) -> Vec<StageInfo> {
        let active = &self.jobs[&job];
        let scan = walk::scan_stage(&active.job.rdd, &self.cache);
        let mut stages =
            BTreeMap::from([(active.result_stage, self.describe_active_stage(active.result_stage, &scan))]);
        let mut inputs: Vec<_> = scan.inputs.into_values().filter(|_| !active.results.is_empty()).collect();
        while let Some(input) = inputs.pop() {
            let id = self.map_outputs.stage(input.shuffle.id);
            if !input.is_hidden && !stages.contains_key(&id) {
                let scan = walk::scan_stage(&input.shuffle.parent, &self.cache);
                let info = self.describe_map_stage(input.shuffle, &scan);
                inputs.extend(scan.inputs.into_values().filter(|_| !info.is_skipped));
                stages.insert(id, info);
            }
        }
        stages.into_values().collect()
    }

    pub(super) fn describe_active_stage(&self, id: StageId, scan: &StageScan<'_>) -> StageInfo {
        let stage = &self.stages[&id];
        match &stage.shuffle {
            Some(shuffle) => self.describe_map_stage(shuffle, scan),
            None => StageInfo {
                id,
                shuffle: None,
                site: self.jobs[&stage.job].job.call_site().clone(),
                num_partitions: stage.partitions.len(),
                parents: self.describe_parents(scan),
                rdds: self.describe_rdds(scan),
                is_skipped: false,
            },
        }
    }

    fn describe_map_stage(&self, shuffle: &ShuffleDependency, scan: &StageScan<'_>) -> StageInfo {
        StageInfo {
            id: self.map_outputs.stage(shuffle.id),
            shuffle: Some(shuffle.id),
            site: shuffle.parent.site.clone(),
            num_partitions: shuffle.parent.num_partitions,
            parents: self.describe_parents(scan),
            rdds: self.describe_rdds(scan),
            is_skipped: self.map_outputs.is_complete(shuffle.id),
        }
    }

    fn describe_parents(&self, scan: &StageScan<'_>) -> Vec<StageId> {
        let visible = scan.inputs.values().filter(|input| !input.is_hidden);
        visible.map(|input| self.map_outputs.stage(input.shuffle.id)).collect()
    }

    fn describe_rdds(&self, scan: &StageScan<'_>) -> Vec<RddInfo> {
        let mut rdds: Vec<_> = scan.rdds.iter().map(|rdd| self.describe_rdd(rdd)).collect();
        rdds.sort_unstable_by_key(|rdd| rdd.id);
        rdds
    }

    fn describe_rdd(&self, rdd: &Lineage) -> RddInfo {
        RddInfo {
            id: rdd.id,
            kind: rdd.kind.to_owned(),
            name: rdd.name(),
            site: rdd.site.clone(),
            num_partitions: rdd.num_partitions,
            parents: rdd.dependencies().iter().map(|dependency| dependency.parent().id).collect(),
            storage_level: rdd.storage_level(),
            cached_partitions: self.cache.count(rdd.id),
        }
    }
}
