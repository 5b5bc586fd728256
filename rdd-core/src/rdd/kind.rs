//! The five properties that define an RDD.

use crate::{
    data::Portable, error::Result, failure::Flow, flow::Emitter, lineage::Dependency, partitioner::AnyPartitioning,
    task::TaskContext,
};

/// A kind of RDD. The engine's own are made this way too.
///
/// [`compute`](Self::compute) runs on executors, and the rest on the driver. To run on a cluster, the fields must all
/// be handles or closures of handles: [`Rdd`](crate::Rdd), [`Shared`](crate::Shared),
/// [`PartitionData`](crate::PartitionData), [`Broadcast`](crate::Broadcast) and so on.
///
/// ```
/// # use firesteel::prelude::*;
/// use firesteel::{Emitter, Flow, RddKind, Shared, TaskContext};
///
/// /// Partition `i` holds `i` copies of a word.
/// #[derive(Clone)]
/// struct Staircase(Shared<String>);
///
/// impl RddKind for Staircase {
///     type Item = String;
///
///     fn num_partitions(&self) -> usize {
///         3
///     }
///
///     fn compute(&self, partition: usize, _: &TaskContext, out: &mut Emitter<String>) -> Flow {
///         out.emit_all(std::iter::repeat_n(self.0.to_string(), partition))
///     }
/// }
///
/// # let sc = firesteel::builder().strict().build()?;
/// assert_eq!(sc.new_rdd(Staircase(share("step".to_owned()))).count()?, 3);
/// # Ok::<_, firesteel::Error>(())
/// ```
pub trait RddKind: Portable {
    /// Its records.
    type Item: 'static;

    /// How many partitions it has.
    fn num_partitions(&self) -> usize;

    /// Emits one partition's records. It may be called again for the same partition, and should then do the same.
    ///
    /// Parents are read with [`Rdd::read`](crate::Rdd::read) and its kin.
    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<Self::Item>) -> Flow;

    /// Each RDD that `compute` reads, as [`Rdd::one_to_one`](crate::Rdd::one_to_one) and its kin describe it.
    fn dependencies(&self) -> Vec<Dependency> {
        Vec::new()
    }

    /// How its keys are placed, if its records are pairs and that is known.
    fn partitioner(&self) -> Option<AnyPartitioning> {
        None
    }

    /// The hosts that hold a partition's input.
    fn preferred_locations(&self, _partition: usize) -> Vec<String> {
        Vec::new()
    }

    /// Runs before its first job, after its parents' has. An error fails the action.
    fn prepare(&self) -> Result<()> {
        Ok(())
    }
}
