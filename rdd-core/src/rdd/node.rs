//! What an `Rdd` points to, on the driver and on an executor.

use std::{any::Any, sync::Arc};

use parking_lot::Mutex;

use super::{
    kind::RddKind,
    plan::{Outline, Plan, Planned},
};
use crate::{
    cache::StorageLevel,
    call_site::CallSite,
    context::Context,
    error::{Error, Result},
    failure::Flow,
    flow::{Emitter, Sink},
    ids::RddId,
    ship::{Erased, Packer, Ship, Unpacker, Upcast},
    task::TaskContext,
    teardown::Shallow,
};

/// [`RddKind`] as a trait object.
pub(super) trait Kind<T>: Any + Send + Sync {
    fn compute(&self, task: &TaskContext, sink: &mut dyn Sink<T>) -> Flow;

    fn preferred_locations(&self, partition: usize) -> Vec<String>;

    fn prepare(&self) -> Result<()>;
}

impl<K: RddKind> Kind<K::Item> for K {
    fn compute(&self, task: &TaskContext, sink: &mut dyn Sink<K::Item>) -> Flow {
        Emitter::run(sink, task, &mut |out| RddKind::compute(self, task.partition(), task, out))
    }

    fn preferred_locations(&self, partition: usize) -> Vec<String> {
        RddKind::preferred_locations(self, partition)
    }

    fn prepare(&self) -> Result<()> {
        RddKind::prepare(self)
    }
}

impl<K: RddKind> Upcast<dyn Kind<K::Item>> for K {
    fn upcast(self: Arc<Self>) -> Arc<dyn Kind<K::Item>> {
        self
    }
}

/// Serves a partition from the cache, computing it first if it must. Only `persist` knows that `T` can be cached.
pub(super) type ReadThrough<T> = dyn Fn(&Node<T>, StorageLevel, &TaskContext, &mut dyn Sink<T>) -> Flow + Send + Sync;

pub(super) struct Node<T: 'static> {
    pub id: RddId,
    pub num_partitions: usize,
    pub kind: Shallow<Erased<dyn Kind<T>>>,
    pub persisted: Mutex<Option<(StorageLevel, Erased<ReadThrough<T>>)>>,
    plan: Option<Plan>,
}

impl<T> Node<T> {
    pub(super) fn new<K: RddKind<Item = T>>(context: &Context, kind: K, site: CallSite) -> Self {
        let outline = Outline {
            type_name: std::any::type_name::<K>(),
            num_partitions: kind.num_partitions(),
            dependencies: kind.dependencies(),
            partitioner: kind.partitioner(),
        };
        Self::planned(context, Erased::new(kind, site), outline)
    }

    fn planned(context: &Context, kind: Erased<dyn Kind<T>>, outline: Outline) -> Self {
        let plan = Plan::new(context, Arc::new(kind.clone()), outline);
        let (id, num_partitions) = (plan.lineage.id, plan.lineage.num_partitions);
        Self { id, num_partitions, kind: Shallow::new(kind), persisted: None.into(), plan: Some(plan) }
    }

    pub(super) fn plan(&self) -> &Plan {
        self.plan.as_ref().expect("RDDs can be made and planned only on the driver, not inside a task")
    }
}

impl<T: 'static> Planned for Erased<dyn Kind<T>> {
    fn site(&self) -> &CallSite {
        &self.site
    }

    fn preferred_locations(&self, partition: usize) -> Vec<String> {
        (**self).preferred_locations(partition)
    }

    fn check_shippable(&self, context: &Context) -> Result<()> {
        context.check_shippable(self)
    }

    fn prepare(&self) -> Result<()> {
        (**self).prepare()
    }
}

impl<T> Ship for Node<T> {
    const IS_CHECKED_APART: bool = true;

    fn pack(&self, packer: &mut Packer) -> Result<()> {
        let (level, read_through) = self.persisted.lock().clone().unzip();
        packer.value(&(self.id, self.num_partitions, level))?;
        self.kind.pack(packer)?;
        read_through.map_or(Ok(()), |read_through| read_through.pack(packer))
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let (id, num_partitions, level): (_, _, Option<_>) = unpacker.value()?;
        let kind = Shallow::new(Erased::unpack(unpacker)?);
        let persisted = level.map(|level| Ok::<_, Error>((level, Erased::unpack(unpacker)?))).transpose()?;
        Ok(Self { id, num_partitions, kind, persisted: persisted.into(), plan: None })
    }
}
