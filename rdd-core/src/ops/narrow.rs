//! Transformations of one record at a time.

use crate::{
    call_site::operation,
    data::{Data, Portable},
    failure::Flow,
    flow::{Emitter, Lent, Sink},
    kinds::CartesianRdd,
    rdd::Rdd,
};

impl<T> Rdd<T> {
    /// Replaces each record with what `f` makes of it.
    #[track_caller]
    pub fn map<U>(&self, f: impl Fn(T) -> U + Portable) -> Rdd<U> {
        let _operation = operation("map");
        self.transform(false, move |record, _, out| out.emit(f(record)))
    }

    /// Keeps the records that `keep` accepts.
    #[track_caller]
    pub fn filter(&self, keep: impl Fn(&T) -> bool + Portable) -> Self {
        let _operation = operation("filter");
        self.derive(true, move |parent, task, out| {
            parent.compute(task.partition(), task, &mut Filter { keep: &keep, out })
        })
    }

    /// Replaces each record with all of those that `f` makes of it.
    #[track_caller]
    pub fn flat_map<I: IntoIterator<Item: 'static>>(&self, f: impl Fn(T) -> I + Portable) -> Rdd<I::Item> {
        let _operation = operation("flat_map");
        self.transform(false, move |record, _, out| out.emit_all(f(record)))
    }

    /// Replaces each record with those that `f` pushes. Use it where they are made from borrowed parts of the input.
    #[track_caller]
    pub fn flat_map_into<U>(&self, f: impl Fn(T, &mut Emitter<U>) + Portable) -> Rdd<U> {
        let _operation = operation("flat_map_into");
        self.transform(false, move |record, _, out| out.lend_to(|out| f(record, out)))
    }

    /// This RDD's records and then the other's. See [`Context::union`](crate::Context::union).
    #[track_caller]
    pub fn union(&self, other: &Self) -> Self {
        self.context().union([self.clone(), other.clone()])
    }

    /// Every pair of a record of this RDD and one of the other.
    #[track_caller]
    pub fn cartesian<U: Data>(&self, other: &Rdd<U>) -> Rdd<(T, U)>
    where
        T: Clone,
    {
        let _operation = operation("cartesian");
        self.context().new_rdd(CartesianRdd { left: self.clone(), right: other.clone() })
    }
}

impl<K, V> Rdd<(K, V)> {
    /// Replaces each value with what `f` makes of it, and keeps the partitioner.
    #[track_caller]
    pub fn map_values<W>(&self, f: impl Fn(V) -> W + Portable) -> Rdd<(K, W)> {
        let _operation = operation("map_values");
        self.transform(true, move |(key, value), _, out| out.emit((key, f(value))))
    }

    /// The value of each pair.
    #[track_caller]
    pub fn values(&self) -> Rdd<V> {
        let _operation = operation("values");
        self.map(|(_, value)| value)
    }
}

/// Passes records on in the form that they came in, so that borrowed ones stay borrowed.
struct Filter<'a, 'b, T, F> {
    keep: F,
    out: &'a mut Emitter<'b, T>,
}

impl<T, F: Fn(&T) -> bool> Sink<T> for Filter<'_, '_, T, F> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        if (self.keep)(&record) {
            self.out.emit(record)?;
        }
        self.out.pace()
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        batch.retain(&self.keep);
        if batch.is_empty() { Ok(()) } else { self.out.push_all(batch) }
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        let mut start = 0;
        for run in lent.records().split(|record| !(self.keep)(record)) {
            if !run.is_empty() {
                self.out.lend(lent.part(start..start + run.len()))?;
            }
            start += run.len() + 1;
        }
        Ok(())
    }
}
