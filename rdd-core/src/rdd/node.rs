//! What an `Rdd` points to, on the driver and on an executor.

use std::{any::Any, sync::Arc};

use firesteel_shuffle::Layout;
use parking_lot::Mutex;

use super::kind::RddKind;
use crate::{
    cache::StorageLevel,
    call_site::CallSite,
    context::Context,
    error::{Error, Result},
    failure::Flow,
    flow::{Emitter, Sink},
    ids::RddId,
    lineage::{Dependency, Lineage, Prepare},
    partitioner::AnyPartitioning,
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
        Emitter::run(sink, task, |out| RddKind::compute(self, task.partition(), task, out))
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

/// What stays on the driver.
pub(super) struct Plan {
    pub context: Context,
    pub lineage: Arc<Lineage>,
    pub partitioner: Option<AnyPartitioning>,
}

impl<T> Node<T> {
    pub(super) fn new<K: RddKind<Item = T>>(context: &Context, kind: K, site: CallSite) -> Self {
        let (num_partitions, dependencies, partitioner) =
            (kind.num_partitions(), kind.dependencies(), kind.partitioner());
        // A shuffle into no partitions is refused by the first action. Until then it must not pass for an empty RDD.
        let has_shuffled_input = |dependency: &Dependency| matches!(dependency, Dependency::Shuffle(shuffle) if shuffle.parent.num_partitions > 0);
        let num_partitions = num_partitions.max(dependencies.iter().any(has_shuffled_input).into());
        let kind_name = std::any::type_name::<K>().split('<').next().and_then(|path| path.rsplit("::").next());
        let kind = Erased::<dyn Kind<T>>::new(kind, site.clone());
        let (id, for_locations) = (context.new_rdd_id(), kind.clone());
        let lineage = Arc::new(Lineage {
            id,
            kind: kind_name.unwrap_or_default(),
            site,
            num_partitions,
            context: context.id(),
            prepare: Shallow::new(Some(preparation(context.clone(), kind.clone(), dependencies.clone())).into()),
            dependencies: Shallow::new(dependencies),
            locations: Shallow::new(Box::new(move |partition| for_locations.preferred_locations(partition))),
            name: None.into(),
            persisted: None.into(),
        });
        let plan = Some(Plan { context: context.clone(), lineage, partitioner });
        Self { id, num_partitions, kind: Shallow::new(kind), persisted: None.into(), plan }
    }

    pub(super) fn plan(&self) -> &Plan {
        self.plan.as_ref().expect("RDDs can be made and planned only on the driver, not inside a task")
    }
}

fn preparation<T: 'static>(context: Context, kind: Erased<dyn Kind<T>>, dependencies: Vec<Dependency>) -> Prepare {
    Arc::new(move || {
        context.check_shippable(&kind)?;
        check_dependencies(&context, &kind.site, &dependencies)?;
        kind.prepare()
    })
}

fn check_dependencies(context: &Context, site: &CallSite, dependencies: &[Dependency]) -> Result<()> {
    let invalid = |reason| Err(Error::Invalid { site: site.clone(), reason });
    for dependency in dependencies {
        // Ids are a context's own, so another's RDD would be mistaken for one of these.
        if dependency.parent().context != context.id() {
            return invalid("its inputs belong to different contexts".to_owned());
        }
        if let Dependency::Shuffle(shuffle) = dependency {
            let (least, most) = (shuffle.parent.num_partitions.min(1), Layout::MOST_REDUCERS);
            if !(least..=most).contains(&shuffle.num_reducers) {
                return invalid(format!("it needs from 1 to {most} partitions, not {}", shuffle.num_reducers));
            }
            context.check_shippable(&*shuffle.map_code)?;
        }
    }
    Ok(())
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
