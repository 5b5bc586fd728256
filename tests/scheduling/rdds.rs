//! RDDs that are declared by their dependencies. Each partition is one record, whatever its parents hold.

use firesteel::{Context, Dependency, Emitter, Flow, Rdd, RddKind, TaskContext};

pub type Shape = Rdd<(u8, u8)>;

#[derive(Clone)]
pub struct Declared {
    pub partitions: usize,
    pub dependencies: Vec<Dependency>,
    /// The host of each partition, or none.
    pub hosts: Vec<&'static str>,
}

impl RddKind for Declared {
    type Item = (u8, u8);

    fn num_partitions(&self) -> usize {
        self.partitions
    }

    fn compute(&self, _: usize, _: &TaskContext, out: &mut Emitter<(u8, u8)>) -> Flow {
        out.emit((0, 0))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.dependencies.clone()
    }

    fn preferred_locations(&self, partition: usize) -> Vec<String> {
        if self.hosts.is_empty() { vec![] } else { vec![self.hosts[partition].to_owned()] }
    }
}

pub fn declare(sc: &Context, partitions: usize, dependencies: Vec<Dependency>) -> Shape {
    sc.new_rdd(Declared { partitions, dependencies, hosts: vec![] })
}

pub fn narrow(parent: &Shape) -> Shape {
    declare(parent.context(), parent.num_partitions(), vec![parent.one_to_one()])
}

pub fn both(left: &Shape, right: &Shape) -> Shape {
    declare(left.context(), left.num_partitions(), vec![left.one_to_one(), right.one_to_one()])
}

/// The result has no partitioner, so shuffling it again is never skipped.
pub fn shuffle(parent: &Shape, reducers: usize) -> Shape {
    narrow(&parent.partition_by(reducers))
}
