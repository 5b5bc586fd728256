//! Reading an RDD's partition from inside a task.

use super::{Rdd, node::Node};
use crate::{
    data::Data,
    failure::Flow,
    flow::{Around, Batches, ByReference, ByValue, Few, Records, Sink, with_room},
    task::{AccumulatorPresence, Frame, TaskContext, UpdateOrigin},
};

impl<T> Rdd<T> {
    /// Computes a partition, or reads it from the cache, and pushes its records to `sink`.
    ///
    /// An [`Emitter`](crate::Emitter) is a sink, so a child can pass its parent's records on untouched.
    pub fn compute(&self, partition: usize, task: &TaskContext, sink: &mut dyn Sink<T>) -> Flow {
        let node = &*self.0;
        if partition >= node.num_partitions {
            return task.latch(Err(task.fail_for_good(format!("its parent has no partition {partition}"))));
        }
        let task = &task.for_parent(partition, &node.kind.site);
        let persisted = node.persisted.lock().clone();
        task.latch(with_room(task, sink, &mut |sink| match &persisted {
            Some((level, read_through)) => read_through(node, *level, task, sink),
            None => node.compute_afresh(task, sink),
        }))
    }

    /// Hands each of a partition's records to `visit`.
    #[inline]
    pub fn read(&self, partition: usize, task: &TaskContext, visit: impl FnMut(T) -> Flow) -> Flow {
        self.compute(partition, task, &mut ByValue(visit))
    }

    /// Shows each of a partition's records to `visit`, so that cached ones need no cloning.
    #[inline]
    pub fn read_refs(&self, partition: usize, task: &TaskContext, visit: impl FnMut(&T) -> Flow) -> Flow {
        self.compute(partition, task, &mut ByReference(visit))
    }

    /// A partition's records as an iterator.
    pub fn records(&self, partition: usize, task: &TaskContext) -> Records<T> {
        let rdd = self.clone();
        Records::new(task, move |task, sink| rdd.compute(partition, task, sink))
    }
}

impl<T: Data> Rdd<T> {
    /// Hands the task's partition to `reader` a few kilobytes at a time.
    pub(crate) fn read_few(&self, task: &TaskContext, reader: &mut dyn FnMut(Few<T>) -> Flow) -> Flow {
        Batches::run(reader, |sink| self.compute(task.partition(), task, sink))
    }

    /// [`read_few`](Self::read_few) for a reader that only looks.
    pub(crate) fn read_slices(&self, task: &TaskContext, look: &mut dyn FnMut(&[T]) -> Flow) -> Flow {
        self.read_few(task, &mut |few| look(few.records()))
    }
}

impl<T> Node<T> {
    /// Runs the kind's own code, keeping what it adds to accumulators apart from what its readers add.
    pub(super) fn compute_afresh(&self, task: &TaskContext, sink: &mut dyn Sink<T>) -> Flow {
        if !AccumulatorPresence::any() {
            return task.latch(self.kind.compute(task, sink));
        }
        let mut other_frame = Some(Frame::default());
        Frame::swap(&mut other_frame);
        let around = &mut |push: &mut dyn FnMut() -> Flow| {
            Frame::swap(&mut other_frame);
            let flow = push();
            Frame::swap(&mut other_frame);
            flow
        };
        let flow = task.latch(self.kind.compute(task, &mut Around { sink, around }));
        Frame::swap(&mut other_frame);
        task.close_frame(other_frame, UpdateOrigin::Rdd(self.id), flow.is_ok());
        flow
    }
}
