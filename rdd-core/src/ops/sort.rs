//! The primitives that all sorts come down to.

use std::cmp::Ordering;

use firesteel_shuffle::{
    ExternalSorter, Slice,
    codec::{digest, trimmed},
    slices,
};

use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    error::Result,
    failure::{Flow, Stop},
    flow::Emitter,
    handles::Deferred,
    kinds::{Shuffle, ShuffledRdd},
    partitioner::{Bounds, Partitioning, Ranges, Sample},
    rdd::Rdd,
    ship::share,
    task::TaskContext,
};

impl<K: Data, V: Data> Rdd<(K, V)> {
    /// Sorts pairs by key in the order of `compare`, into `partitions` ranges. The sort is not stable.
    ///
    /// The first action on the result also samples this RDD, to choose the ranges.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([(2.5, 'a'), (0.5, 'b')]);
    /// assert_eq!(pairs.sort_by_key_cmp_with(2, f64::total_cmp).collect()?, [(0.5, 'b'), (2.5, 'a')]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_cmp_with(&self, partitions: usize, compare: impl Fn(&K, &K) -> Ordering + Portable) -> Self {
        let _operation = operation("sort_by_key_cmp_with");
        let ranges = self.ranges(partitions, compare);
        let (partitioning, router) = (Partitioning::new(partitions, ranges.clone()), ranges.clone());
        let shuffle = Shuffle::routed_together(self, partitions, true, move |pairs, routes| {
            router.route_all(pairs, routes);
            Ok(())
        });
        ShuffledRdd::of(self, shuffle, partitioning, move |bucket, task, out| {
            let mut sorter = sorter(task, |a: &(K, V), b: &(K, V)| (ranges.compare)(&a.0, &b.0));
            slices(task.workspace(), [bucket]).try_for_each(|[slice]| {
                slice.for_each(|(key, _)| ranges.route(key).position, |pair| sorter.insert(pair))?;
                sorter.drain_batches(&mut |batch| out.emit_batch(batch))
            })
        })
    }

    /// A partitioner that cuts keys into ranges in the order of `compare`, with about as many of this RDD's in each.
    ///
    /// The first action that needs the ranges samples this RDD for them.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 2)]);
    /// let backward = pairs.range_partitioner_cmp(2, |a, b| b.cmp(a));
    /// assert_eq!(pairs.partition_by(backward).collect()?, [('b', 2), ('a', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn range_partitioner_cmp(
        &self,
        partitions: usize,
        compare: impl Fn(&K, &K) -> Ordering + Portable,
    ) -> Partitioning<K> {
        let _operation = operation("range_partitioner_cmp");
        Partitioning::new(partitions, self.ranges(partitions, compare))
    }

    /// Moves each pair to its key's partition, and sorts each partition in the order of `compare`.
    pub(super) fn sort_within(
        &self,
        partitioning: Partitioning<K>,
        compare: impl Fn(&(K, V), &(K, V)) -> Ordering + Portable,
    ) -> Self
    where
        K: Key,
    {
        fn emit_sorted<T: Data>(
            compare: impl Fn(&T, &T) -> Ordering,
            task: &TaskContext,
            out: &mut Emitter<T>,
            produce: impl FnOnce(&mut dyn FnMut(T) -> Flow) -> Flow,
        ) -> Flow {
            let mut sorter = sorter(task, compare);
            // The order that records come in is of no consequence after the sort.
            let has_met_loose_order = task.state.has_met_loose_order.get();
            produce(&mut |record| Ok(sorter.insert(record)?))?;
            task.state.has_met_loose_order.set(has_met_loose_order);
            sorter.drain_batches(&mut |batch| out.emit_batch(batch))
        }

        if self.is_placed_by(&partitioning) {
            return self.derive(true, move |parent, task, out| {
                emit_sorted(&compare, task, out, |insert| {
                    parent.read(task.partition(), &task.in_bulk(), |pair| insert(trimmed(pair)))
                })
            });
        }
        ShuffledRdd::of(self, Shuffle::by_key(self, &partitioning, false), partitioning, move |bucket, task, out| {
            emit_sorted(&compare, task, out, |insert| Slice::whole(task.workspace(), bucket).for_each_pair(insert))
        })
    }

    fn ranges<F: Fn(&K, &K) -> Ordering + Portable>(&self, partitions: usize, compare: F) -> Ranges<K, F> {
        let (rdd, for_bounds) = (self.clone(), compare.clone());
        let bounds = Deferred::new(move || {
            let samples = if partitions > 1 { rdd.sample_keys(partitions)? } else { Vec::new() };
            Ok(Bounds::choose(samples, partitions, &for_bounds))
        });
        Ranges { bounds, compare }
    }

    /// Draws alike from each partition, and then again from any so large that it deserved far more.
    fn sample_keys(&self, ranges: usize) -> Result<Vec<Sample<K>>> {
        let inputs = self.num_partitions();
        let wanted = (ranges * 100).clamp(1 << 16, 1 << 20);
        let room = (self.context().max_result_size() / 8).min(64 << 20) as usize;
        let draw = |partitions: Vec<usize>| {
            let quota = share((2 * wanted / partitions.len().max(1) + 1, room / partitions.len().max(1)));
            self.run_tasks(partitions, false, move |rdd, task| {
                let (mut sample, (most_keys, most_bytes)) = (Sample::new(task.partition()), *quota);
                rdd.read_refs(task.partition(), task, |pair| {
                    sample.offer(pair, most_keys, most_bytes);
                    Ok(())
                })?;
                Ok::<_, Stop>(sample)
            })
        };
        let mut samples = draw((0..inputs).collect())?;
        let total: u64 = samples.iter().map(|sample| sample.records).sum();
        let is_undersampled = |sample: &Sample<K>| {
            let deserved = sample.records as f64 * (wanted as f64 / total as f64).min(1.0);
            sample.records > 4 * total / inputs as u64 && (sample.len() as f64) < deserved / 4.0
        };
        let large: Vec<_> = (0..inputs).filter(|&partition| is_undersampled(&samples[partition])).collect();
        if !large.is_empty() {
            large.iter().zip(draw(large.clone())?).for_each(|(&partition, sample)| samples[partition] = sample);
        }
        Ok(samples)
    }
}

/// A sorter that also orders tied records, if a reader needs a repeatable order.
pub(super) fn sorter<T: Data>(
    task: &TaskContext,
    compare: impl Fn(&T, &T) -> Ordering,
) -> ExternalSorter<'_, T, impl Fn(&T, &T) -> Ordering> {
    let breaks_ties = task.needs_repeatable_order;
    task.state.has_met_loose_order.update(|has_met| has_met || !breaks_ties);
    ExternalSorter::new(task.workspace(), move |a: &T, b: &T| {
        let order = compare(a, b);
        if breaks_ties && order.is_eq() { by_digest(a, b) } else { order }
    })
}

#[cold]
fn by_digest<T: Data>(a: &T, b: &T) -> Ordering {
    digest(a).cmp(&digest(b))
}
