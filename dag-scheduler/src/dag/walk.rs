//! Walks over lineage. Each is a loop that visits a shared parent once, so depth and sharing cost nothing extra.

use std::{collections::BTreeMap, ops::ControlFlow, sync::Arc};

use firesteel_rdd_core::{Dependency, Lineage, RddId, ShuffleDependency, ShuffleId};

use crate::{cache_tracker::CacheTracker, collections::Set};

/// What a stage's tasks can reach without crossing a shuffle.
#[derive(Default)]
pub(super) struct StageScan<'a> {
    /// The RDDs that they compute or read from the cache.
    pub(super) rdds: Vec<&'a Arc<Lineage>>,
    /// Every persisted RDD, even behind another.
    pub(super) persisted: Vec<&'a Arc<Lineage>>,
    /// Every RDD, even behind a cached one.
    pub(super) reach: Set<RddId>,
    pub(super) inputs: BTreeMap<ShuffleId, Input<'a>>,
}

pub(super) struct Input<'a> {
    pub(super) shuffle: &'a Arc<ShuffleDependency>,
    /// Whether it lies behind a fully cached RDD, and so is read only if a cached partition is gone.
    pub(super) is_hidden: bool,
}

pub(super) fn scan_stage<'a>(last: &'a Arc<Lineage>, cache: &CacheTracker) -> StageScan<'a> {
    let mut scan = StageScan::default();
    let (mut visible, mut hidden) = (vec![last], Vec::new());
    // All that is visible comes first, so what can be reached both ways counts as visible.
    while let Some((rdd, is_hidden)) = visible.pop().map(|rdd| (rdd, false)).or_else(|| Some((hidden.pop()?, true))) {
        if !scan.reach.insert(rdd.id) {
            continue;
        }
        scan.rdds.extend((!is_hidden).then_some(rdd));
        scan.persisted.extend(rdd.storage_level().map(|_| rdd));
        let hides = is_hidden || cache.is_fully_cached(rdd);
        for dependency in rdd.dependencies() {
            match dependency {
                Dependency::Narrow(narrow) if !narrow.is_read_by_tasks() => {}
                Dependency::Narrow(narrow) => if hides { &mut hidden } else { &mut visible }.push(&narrow.parent),
                Dependency::Shuffle(shuffle) => {
                    scan.inputs.entry(shuffle.id).or_insert(Input { shuffle, is_hidden: hides }).is_hidden &= hides;
                }
            }
        }
    }
    scan
}

/// The roots and all that they depend on through dependencies that `follow` accepts, parents first.
pub(super) fn ancestors<'a>(
    roots: impl IntoIterator<Item = &'a Lineage>,
    mut follow: impl FnMut(&'a Dependency) -> bool,
) -> Vec<&'a Lineage> {
    let mut seen = Set::default();
    let mut found: Vec<_> = roots.into_iter().filter(|rdd| seen.insert(rdd.id)).collect();
    let mut next = 0;
    while let Some(&rdd) = found.get(next) {
        let parents = rdd.dependencies().iter().filter(|dependency| follow(dependency)).map(|it| &**it.parent());
        found.extend(parents.filter(|parent| seen.insert(parent.id)));
        next += 1;
    }
    found.sort_unstable_by_key(|rdd| rdd.id);
    found
}

/// Those of the roots and their ancestors that are computed from a shuffle, however indirectly.
pub(super) fn descendants<'a>(shuffle: &ShuffleDependency, roots: impl IntoIterator<Item = &'a Lineage>) -> Set<RddId> {
    let mut descendants = Set::default();
    for rdd in ancestors(roots, |dependency| dependency.parent().id > shuffle.parent.id) {
        let descends = |dependency: &Dependency| {
            matches!(dependency, Dependency::Shuffle(it) if it.id == shuffle.id)
                || descendants.contains(&dependency.parent().id)
        };
        if rdd.dependencies().iter().any(descends) {
            descendants.insert(rdd.id);
        }
    }
    descendants
}

/// Visits the partitions that one task computes, depth first from its last. This runs the user's code, which may panic.
pub(super) fn visit_partitions<'a, B>(
    last: &'a Lineage,
    partition: usize,
    mut visit: impl FnMut(&'a Lineage, usize) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut seen = Set::default();
    let mut stack = Vec::new();
    let mut next = Some((last, partition));
    while let Some((rdd, partition)) = next {
        visit(rdd, partition)?;
        for dependency in rdd.dependencies().iter().rev() {
            if let Dependency::Narrow(narrow) = dependency {
                let partitions = narrow.parent_partitions(partition).into_iter().rev();
                stack.extend(partitions.map(|partition| (&*narrow.parent, partition)));
            }
        }
        next = std::iter::from_fn(|| stack.pop()).find(|(rdd, partition)| seen.insert((rdd.id, *partition)));
    }
    ControlFlow::Continue(())
}
