//! Two kinds of RDD of one's own: a source, and one that depends on its parent in a way that no operation does.
//!
//! Their fields are all handles, so they run on every backend.

use std::ops::Range;

use firesteel::{Dependency, Emitter, Flow, PartitionData, RddKind, TaskContext, prelude::*};

/// The primes in some ranges, one range to a partition.
#[derive(Clone)]
struct Primes(PartitionData<Range<u64>>);

impl RddKind for Primes {
    type Item = u64;

    fn num_partitions(&self) -> usize {
        self.0.num_partitions()
    }

    fn compute(&self, partition: usize, _: &TaskContext, out: &mut Emitter<u64>) -> Flow {
        let range = self.0.get(partition)?.into_owned();
        out.emit_all(range.filter(|n| *n > 1 && (2..=n.isqrt()).all(|divisor| n % divisor != 0)))
    }
}

/// Each record with the one after it, even across the end of a partition. No partition may be empty.
#[derive(Clone)]
struct Neighbours(Rdd<u64>);

impl RddKind for Neighbours {
    type Item = (u64, u64);

    fn num_partitions(&self) -> usize {
        self.0.num_partitions()
    }

    fn dependencies(&self) -> Vec<Dependency> {
        let count = self.num_partitions();
        vec![self.0.read_by(move |partition| (partition..count).take(2).collect())]
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<(u64, u64)>) -> Flow {
        let (task, mut last) = (&task.in_repeatable_order(), None);
        let mut pair_up = |next| out.emit_all(last.replace(next).map(|last| (last, next)));
        self.0.read(partition, task, &mut pair_up)?;
        if partition + 1 < self.num_partitions() {
            self.0.records(partition + 1, &task.lazily()).take(1).try_for_each(pair_up)?;
        }
        Ok(())
    }
}

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    let primes = sc.new_rdd(Primes(PartitionData::new((0..10).map(|n| n * 10_000..(n + 1) * 10_000).collect())));
    let twins = sc.new_rdd(Neighbours(primes)).filter(|(a, b)| b - a == 2);
    println!("{}", twins.to_debug_string());
    println!("{} pairs of twin primes below 100,000", twins.count()?);
    Ok(())
}
