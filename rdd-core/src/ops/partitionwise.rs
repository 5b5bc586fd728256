//! The primitives that all narrow transformations of one RDD come down to.

use std::{mem::needs_drop, sync::atomic::Ordering::Relaxed};

use crate::{
    call_site::operation,
    data::Portable,
    failure::Flow,
    flow::{Emitter, Lent, Sink},
    kinds::MapPartitionsRdd,
    rdd::Rdd,
    task::TaskContext,
};

/// How much of plain cached data is copied at a time: so little that the next piece loads while this one is worked on.
const PIECE_BYTES: usize = 512;

impl<T> Rdd<T> {
    /// An RDD whose partitions `compute` makes from this one's, which it reads as a kind of RDD reads its parent.
    ///
    /// Pass `keeps_partitioner` only if no key leaves its partition.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sizes = sc.range_with(0..5, 2).derive(false, |parent, task, out| {
    ///     out.emit(parent.records(task.partition(), task).count())
    /// });
    /// assert_eq!(sizes.collect()?, [2, 3]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn derive<U>(
        &self,
        keeps_partitioner: bool,
        compute: impl Fn(&Self, &TaskContext, &mut Emitter<U>) -> Flow + Portable,
    ) -> Rdd<U> {
        let _operation = operation("derive");
        let partitioner = self.any_partitioner().filter(|_| keeps_partitioner);
        self.context().new_rdd(MapPartitionsRdd::new(self, partitioner, compute))
    }

    /// An RDD of whatever `step` emits for each record.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let mirrored = sc.range(1..3).transform(false, |n, _task, out| out.emit_all([n, -n]));
    /// assert_eq!(mirrored.collect()?, [1, -1, 2, -2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn transform<U>(
        &self,
        keeps_partitioner: bool,
        step: impl Fn(T, &TaskContext, &mut Emitter<U>) -> Flow + Portable,
    ) -> Rdd<U> {
        let _operation = operation("transform");
        self.derive(keeps_partitioner, move |parent, task, out| {
            parent.read_into(task, out, |record, out| step(record, task, out))
        })
    }

    /// Hands each record of the task's partition to `step`, and keeps what it emits moving.
    #[inline]
    pub(crate) fn read_into<U>(
        &self,
        task: &TaskContext,
        out: &mut Emitter<U>,
        step: impl FnMut(T, &mut Emitter<U>) -> Flow,
    ) -> Flow {
        self.compute(task.partition(), task, &mut Flushing(Steps { task, out, step }))
    }
}

struct Steps<'a, 'b, U, F> {
    task: &'a TaskContext,
    out: &'a mut Emitter<'b, U>,
    step: F,
}

impl<T, U, F: FnMut(T, &mut Emitter<U>) -> Flow> Sink<T> for Steps<'_, '_, U, F> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        (self.step)(record, self.out)?;
        self.out.pace()
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        // A closure may be slow, so cancellation does not wait for the end of the batch.
        let cancel = self.task.workspace().cancel_flag();
        for record in batch.drain(..) {
            if cancel.load(Relaxed) {
                return self.task.check();
            }
            (self.step)(record, self.out)?;
        }
        Ok(())
    }
}

/// Sends on what the steps have emitted, at the end of each batch.
struct Flushing<'a, 'b, U, F>(Steps<'a, 'b, U, F>);

impl<T, U, F: FnMut(T, &mut Emitter<U>) -> Flow> Sink<T> for Flushing<'_, '_, U, F> {
    #[inline]
    fn push(&mut self, record: T) -> Flow {
        self.0.push(record)
    }

    fn push_all(&mut self, batch: &mut Vec<T>) -> Flow {
        self.0.push_all(batch)?;
        self.0.out.flush()
    }

    fn lend(&mut self, lent: Lent<'_, T>) -> Flow {
        let len = lent.records().len();
        let piece = if needs_drop::<T>() { len } else { PIECE_BYTES / size_of::<T>().max(1) }.max(16);
        (0..len).step_by(piece).try_for_each(|start| self.0.lend(lent.part(start..len.min(start + piece))))?;
        self.0.out.flush()
    }
}
