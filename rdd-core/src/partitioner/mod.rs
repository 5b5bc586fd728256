//! Which partition a key belongs to.

mod range;
mod rule;

use std::{any::Any, fmt, sync::Arc};

use firesteel_shuffle::hash_partition;
pub(crate) use range::{Bounds, Ranges, Sample};
pub(crate) use rule::Rule;

use crate::{
    call_site::CallSite,
    data::{Data, Key},
    error::Result,
    failure::{Stop, TaskFailure},
    ship::{Erased, Handle, Packer, Shared, Ship, Unpacker, Upcast, share},
};

/// A user's own rule for placing keys. Two that are equal must place every key alike.
///
/// ```
/// # use firesteel::prelude::*;
/// # let sc = firesteel::builder().strict().build()?;
/// #[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
/// struct Modulo(usize);
///
/// impl Partitioner for Modulo {
///     type Key = usize;
///
///     fn num_partitions(&self) -> usize {
///         self.0
///     }
///
///     fn partition(&self, key: &usize) -> usize {
///         key % self.0
///     }
/// }
///
/// let placed = sc.range(0..4usize).map(|n| (n, ())).partition_by(Modulo(2));
/// assert_eq!(placed.run_job(|_, pairs| Ok(pairs.map(|(n, ())| n).sum::<usize>()))?, [0 + 2, 1 + 3]);
/// # Ok::<_, firesteel::Error>(())
/// ```
pub trait Partitioner: Data + PartialEq {
    /// The keys that it places.
    type Key;

    /// How many partitions there are.
    fn num_partitions(&self) -> usize;

    /// A key's partition, which must be the same in every process. [`stable_hash`](crate::stable_hash) is.
    fn partition(&self, key: &Self::Key) -> usize;
}

/// Places keys of any type by their [`stable_hash`](crate::stable_hash). A plain count means the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HashPartitioner(pub usize);

/// What the `_with` form of an operation takes: a count, a partitioner, or another RDD's [`Partitioning`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot place keys of type `{K}`",
    note = "pass a number of partitions as a `usize`, or a `Partitioner` whose `Key` is `{K}`"
)]
pub trait IntoPartitioning<K> {
    /// Erases the partitioner's type.
    #[track_caller]
    fn into_partitioning(self) -> Partitioning<K>;
}

impl<K: Key> IntoPartitioning<K> for usize {
    fn into_partitioning(self) -> Partitioning<K> {
        Partitioning(Handle::new(Placement { partitions: self, rule: None }))
    }
}

impl<K: Key> IntoPartitioning<K> for HashPartitioner {
    fn into_partitioning(self) -> Partitioning<K> {
        self.0.into_partitioning()
    }
}

impl<P: Partitioner<Key: 'static>> IntoPartitioning<P::Key> for P {
    fn into_partitioning(self) -> Partitioning<P::Key> {
        Partitioning::new(self.num_partitions(), share(self))
    }
}

impl<K> IntoPartitioning<K> for Partitioning<K> {
    fn into_partitioning(self) -> Self {
        self
    }
}

impl<K: 'static, R: Rule<K> + Clone> Upcast<dyn Rule<K>> for R {
    fn upcast(self: Arc<Self>) -> Arc<dyn Rule<K>> {
        self
    }
}

impl<P: Partitioner<Key: 'static>> Rule<P::Key> for Shared<P> {
    fn partition(&self, key: &P::Key) -> usize {
        P::partition(self, key)
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref::<Self>().is_some_and(|other| **self == **other)
    }

    fn name(&self) -> &'static str {
        std::any::type_name::<P>()
    }
}

/// How an RDD's keys are placed: by hash, by range, or by a [`Partitioner`] of the user's.
///
/// RDDs whose partitionings are equal can be joined without a shuffle.
pub struct Partitioning<K>(Handle<Placement<K>>);

struct Placement<K> {
    partitions: usize,
    rule: Option<Erased<dyn Rule<K>>>,
}

impl<K: 'static> Partitioning<K> {
    #[track_caller]
    pub(crate) fn new(partitions: usize, rule: impl Rule<K> + Clone) -> Self {
        Self(Handle::new(Placement { partitions, rule: Some(Erased::new(rule, CallSite::current("a partitioner"))) }))
    }

    /// How many partitions there are.
    pub fn num_partitions(&self) -> usize {
        self.0.partitions
    }

    /// Works out whatever the rule needs a job for. It must come before [`locate`](Self::locate).
    pub(crate) fn prepare(&self) -> Result<()> {
        self.0.rule.as_ref().map_or(Ok(()), |rule| rule.prepare())
    }

    /// The partition of a key with this [`stable_hash`](crate::stable_hash).
    #[inline]
    pub(crate) fn locate(&self, key: &K, hash: u64) -> Result<usize, Stop> {
        let Placement { partitions, rule } = &*self.0;
        let Some(rule) = rule else { return Ok(hash_partition(hash, *partitions)) };
        let partition = rule.partition(key);
        if partition < *partitions { Ok(partition) } else { Err(out_of_range(rule.name(), partition, *partitions)) }
    }

    /// Whether its partitions are ranges of keys in the order of this very function.
    pub(crate) fn has_ranges_by<F: 'static>(&self, _compare: F) -> bool
    where
        K: Data,
    {
        self.0.rule.as_ref().is_some_and(|rule| (&**rule as &dyn Any).is::<Ranges<K, F>>())
    }

    pub(crate) fn erase(&self) -> AnyPartitioning {
        AnyPartitioning(Arc::new(self.clone()))
    }
}

#[cold]
fn out_of_range(partitioner: &str, partition: usize, partitions: usize) -> Stop {
    TaskFailure::Fatal(format!("`{partitioner}` put a key in partition {partition}, but has only {partitions}")).into()
}

impl<K: 'static> Ship for Placement<K> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&(self.partitions, self.rule.is_some()))?;
        self.rule.as_ref().map_or(Ok(()), |rule| rule.pack(packer))
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let (partitions, has_rule): (_, bool) = unpacker.value()?;
        Ok(Self { partitions, rule: has_rule.then(|| Erased::unpack(unpacker)).transpose()? })
    }
}

impl<K: 'static> Clone for Partitioning<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: 'static> PartialEq for Partitioning<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0.partitions == other.0.partitions
            && match (&self.0.rule, &other.0.rule) {
                (Some(own), Some(other)) => own.equals(&**other),
                (own, other) => own.is_none() && other.is_none(),
            }
    }
}

impl<K: 'static> fmt::Debug for Partitioning<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.0.rule.as_ref().map_or("HashPartitioner", |rule| rule.name()), self.0.partitions)
    }
}

/// A [`Partitioning`] with its key type erased, for kinds of RDD that pass one on without looking at keys.
#[derive(Clone)]
pub struct AnyPartitioning(Arc<dyn Comparable>);

trait Comparable: Any + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<K: 'static> Comparable for Partitioning<K> {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl AnyPartitioning {
    /// The partitioning, if it places keys of this type.
    pub(crate) fn of_keys<K: 'static>(&self) -> Option<Partitioning<K>> {
        (&*self.0 as &dyn Any).downcast_ref().cloned()
    }
}

impl<K: 'static> From<Partitioning<K>> for AnyPartitioning {
    fn from(partitioning: Partitioning<K>) -> Self {
        partitioning.erase()
    }
}

impl PartialEq for AnyPartitioning {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}
