//! The primitives that all operations by key on one RDD come down to.

use firesteel_shuffle::{
    Aggregator, ExternalAggregator, Slice,
    codec::{digest, trimmed},
    slices,
};

use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    failure::Flow,
    flow::Emitter,
    kinds::{Shuffle, ShuffledRdd, emit_unordered},
    partitioner::{IntoPartitioning, Partitioning},
    rdd::Rdd,
    task::TaskContext,
};

/// Spark's rule: the partitioner with the most partitions, unless another input has ten times as many.
pub(super) fn default_partitioning<K: Key>(inputs: &[(Option<Partitioning<K>>, usize)]) -> Partitioning<K> {
    let most = inputs.iter().map(|(_, partitions)| *partitions).max().unwrap_or(0);
    let existing = inputs.iter().rev().filter_map(|(partitioning, _)| partitioning.clone());
    let widest = existing.max_by_key(Partitioning::num_partitions);
    widest.filter(|widest| most < 10 * widest.num_partitions()).unwrap_or_else(|| most.into_partitioning())
}

/// What the engine needs to know of an aggregator beyond its three functions.
pub(super) trait Combining<V>: Aggregator<V, Combiner: Data> + Portable {
    fn shuffle<K: Key>(&self, parent: &Rdd<(K, V)>, partitioning: &Partitioning<K>) -> Shuffle
    where
        V: Data,
    {
        Shuffle::combining(parent, partitioning, self.clone())
    }

    /// Puts a combiner's insides in an order that any attempt would give.
    fn make_repeatable(_combiner: &mut Self::Combiner) {}
}

impl<V: Data, F: Fn(V, V) -> V + Portable> Combining<V> for firesteel_shuffle::Reduce<F> {}

impl<V, A: Portable, B: Portable, C: Portable> Combining<V> for firesteel_shuffle::Combine<A, B, C> where
    Self: Aggregator<V, Combiner: Data>
{
}

impl<V: Data> Combining<V> for firesteel_shuffle::Group {
    /// Gathering values on the map side would only move them twice.
    fn shuffle<K: Key>(&self, parent: &Rdd<(K, V)>, partitioning: &Partitioning<K>) -> Shuffle {
        Shuffle::by_key(parent, partitioning, true)
    }

    fn make_repeatable(group: &mut Vec<V>) {
        group.sort_by_cached_key(digest);
    }
}

impl<K: Key, V: Data> Rdd<(K, V)> {
    /// What [`default_partitioning`] needs to know of it.
    pub(super) fn placement(&self) -> (Option<Partitioning<K>>, usize) {
        (self.partitioner(), self.num_partitions())
    }

    pub(super) fn default_partitioning(&self) -> Partitioning<K> {
        default_partitioning(&[self.placement()])
    }

    pub(super) fn default_partitioning_with<W: Data>(&self, other: &Rdd<(K, W)>) -> Partitioning<K> {
        default_partitioning(&[self.placement(), other.placement()])
    }

    /// Moves each pair to its key's partition, unless it is there already.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let placed = sc.parallelize([('a', 1), ('b', 2), ('a', 3)]).partition_by(4);
    /// assert_eq!(placed.partitioner().unwrap().num_partitions(), 4);
    /// assert_eq!(placed.filter(|(key, _)| *key == 'a').glom().filter(|pairs| !pairs.is_empty()).count()?, 1);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn partition_by(&self, partitioner: impl IntoPartitioning<K>) -> Self {
        let _operation = operation("partition_by");
        let partitioning = partitioner.into_partitioning();
        if self.is_placed_by(&partitioning) {
            return self.clone();
        }
        ShuffledRdd::of(self, Shuffle::by_key(self, &partitioning, false), partitioning, |bucket, task, out| {
            let bucket = Slice::whole(task.workspace(), bucket);
            emit_unordered(task, out, |out| bucket.for_each_pair(|pair| out.emit(pair)))
        })
    }

    /// Combines each key's values, shuffling them first unless they are in place.
    pub(super) fn combine<A: Combining<V>>(
        &self,
        partitioning: Partitioning<K>,
        aggregator: A,
    ) -> Rdd<(K, A::Combiner)> {
        if self.is_placed_by(&partitioning) {
            return self.combine_in_place(aggregator);
        }
        ShuffledRdd::of(self, aggregator.shuffle(self, &partitioning), partitioning, move |bucket, task, out| {
            emit_unordered(task, out, |out| {
                let mut table = ExternalAggregator::new(task.workspace(), &aggregator);
                slices(task.workspace(), [bucket]).try_for_each(|[slice]| {
                    table.insert_slice(&slice)?;
                    emit_combined(&mut table, task, out)
                })
            })
        })
    }

    /// Combines each key's values within each partition.
    pub(super) fn combine_in_place<A: Combining<V>>(&self, aggregator: A) -> Rdd<(K, A::Combiner)> {
        self.derive(true, move |parent, task, out| {
            emit_unordered(task, out, |out| {
                let mut table = ExternalAggregator::new(task.workspace(), &aggregator);
                parent.read(task.partition(), &task.in_bulk(), |(key, value)| {
                    Ok(table.insert(trimmed(key), trimmed(value))?)
                })?;
                emit_combined(&mut table, task, out)
            })
        })
    }
}

pub(super) fn emit_combined<K: Key, V: Data, A: Combining<V>>(
    table: &mut ExternalAggregator<K, V, A>,
    task: &TaskContext,
    out: &mut Emitter<(K, A::Combiner)>,
) -> Flow {
    table.drain(|mut pair| {
        if task.needs_repeatable_order {
            A::make_repeatable(&mut pair.1);
        }
        out.emit(pair)
    })
}
