//! Where a task would best run.

use std::{collections::BTreeMap, ops::ControlFlow};

use firesteel_rdd_core::{Dependency, Lineage, ShuffleId, catch_panic};

use super::{DagScheduler, walk};
use crate::placement::Place;

/// A reducer prefers a host that holds at least one part in this many of its input.
const PARTS_OF_INPUT: u64 = 5;

/// Less than this is fetched sooner than a slot can be waited for.
const LEAST_BYTES_WORTH_WAITING_FOR: u64 = 1 << 20;

impl DagScheduler {
    /// The places of the nearest partition that is cached or has locations of its own, or else the hosts of the task's
    /// shuffled input. The error describes a panic in the user's code.
    pub(super) fn preferred_places(&self, rdd: &Lineage, partition: usize) -> Result<Vec<Place>, String> {
        if self.policy.locality_wait.is_none() {
            return Ok(Vec::new());
        }
        let mut reducers = Vec::new();
        let found = catch_panic(|| {
            walk::visit_partitions(rdd, partition, |rdd, partition| {
                let mut places: Vec<_> = self.cache.locations(rdd.id, partition).map(Place::Executor).collect();
                if places.is_empty() {
                    places.extend(rdd.preferred_locations(partition).into_iter().map(|host| Place::Host(host.into())));
                }
                reducers.extend(rdd.dependencies().iter().filter_map(|dependency| match dependency {
                    Dependency::Shuffle(shuffle) => Some((shuffle.id, partition)),
                    Dependency::Narrow(_) => None,
                }));
                if places.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(places) }
            })
        })?;
        Ok(found.break_value().unwrap_or_else(|| self.hosts_of_input(&reducers)))
    }

    fn hosts_of_input(&self, reducers: &[(ShuffleId, usize)]) -> Vec<Place> {
        let mut by_host = BTreeMap::new();
        for (executor, bytes) in reducers.iter().flat_map(|&(id, reducer)| self.map_outputs.blocks(id, reducer)) {
            if let Some(host) = self.placement.host_of(executor) {
                *by_host.entry(host).or_insert(0) += bytes;
            }
        }
        let least = (by_host.values().sum::<u64>() / PARTS_OF_INPUT).max(LEAST_BYTES_WORTH_WAITING_FOR);
        by_host.into_iter().filter(|&(_, bytes)| bytes >= least).map(|(host, _)| Place::Host(host.clone())).collect()
    }
}
