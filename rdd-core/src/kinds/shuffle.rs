//! What every kind that reads a shuffle needs: the dependency and its map side.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use firesteel_shuffle::{
    Aggregator, Block, CombiningWriter, Layout, MapOutput, Route, ShuffleWriter, hash_partition, stable_hash,
};

use crate::{
    call_site::CallSite,
    data::{Data, Key, Portable},
    error::Result,
    failure::{Flow, Stop},
    ids::ShuffleId,
    lease::Released,
    lineage::{Dependency, ShuffleDependency},
    partitioner::Partitioning,
    rdd::Rdd,
    ship::{DriverOnly, Shared, share},
    task::{Produced, TaskCode, TaskContext},
    teardown::Shallow,
};

/// The reduce side's hold on a shuffle. Only its id is shipped, so a stage's lineage ends here.
#[derive(Clone)]
pub(crate) struct Shuffle {
    id: Shared<ShuffleId>,
    dependency: DriverOnly<Arc<ShuffleDependency>>,
}

impl Shuffle {
    fn new<T>(
        parent: &Rdd<T>,
        reducers: usize,
        is_sliced: bool,
        write: impl Fn(&Rdd<T>, Layout, &TaskContext) -> Result<MapOutput, Stop> + Portable,
    ) -> Self {
        let (context, rdd) = (parent.context(), parent.clone());
        let id = context.new_shuffle_id();
        let plan = share((id, Layout { maps: parent.num_partitions(), reducers, is_sliced }));
        let map_task = move |task: &TaskContext| Ok(Produced::MapOutput(plan.0, write(&rdd, plan.1, task)?));
        let dependency = ShuffleDependency {
            id,
            parent: parent.lineage().clone(),
            num_reducers: reducers,
            map_code: Shallow::new(TaskCode::of(map_task, CallSite::current("a shuffle"))),
            last_change: 0.into(),
            _outputs: context.lease(Released::Shuffle(id)),
        };
        Self { id: share(id), dependency: DriverOnly::new(Arc::new(dependency)) }
    }

    /// Sends each record where `route` says.
    pub(crate) fn routed<T: Data>(
        parent: &Rdd<T>,
        reducers: usize,
        is_sliced: bool,
        route: impl Fn(&T) -> Result<Route, Stop> + Portable,
    ) -> Self {
        Self::routed_together(parent, reducers, is_sliced, move |records, routes| {
            records.iter().zip(routes).try_for_each(|(record, place)| route(record).map(|route| *place = route))
        })
    }

    /// Like [`routed`](Self::routed), with a function that fills in the routes of several records at once.
    pub(crate) fn routed_together<T: Data>(
        parent: &Rdd<T>,
        reducers: usize,
        is_sliced: bool,
        route: impl Fn(&[T], &mut [Route]) -> Flow + Portable,
    ) -> Self {
        Self::new(parent, reducers, is_sliced, move |parent, layout, task| write(parent, layout, task, &mut &route))
    }

    /// Deals records out in turn. Each map task starts at a reducer of its own, and deals alike on every attempt.
    pub(crate) fn round_robin<T: Data>(parent: &Rdd<T>, reducers: usize) -> Self {
        Self::new(parent, reducers, false, |parent, layout, task| {
            let mut reducer = hash_partition(stable_hash(&task.partition()), layout.reducers);
            write(parent, layout, &task.in_repeatable_order(), &mut |_, routes| {
                routes.fill_with(|| {
                    reducer = if reducer + 1 < layout.reducers { reducer + 1 } else { 0 };
                    Route { reducer, position: 0 }
                });
                Ok(())
            })
        })
    }

    /// Sends each pair to its key's partition, and within that to a slice by its key's hash.
    pub(crate) fn by_key<K: Key, V: Data>(
        parent: &Rdd<(K, V)>,
        partitioning: &Partitioning<K>,
        is_sliced: bool,
    ) -> Self {
        let partitioning = partitioning.clone();
        Self::routed(parent, partitioning.num_partitions(), is_sliced, move |(key, _)| {
            let hash = stable_hash(key);
            Ok(Route::in_bucket(partitioning.locate(key, hash)?, hash))
        })
    }

    /// Like [`by_key`](Self::by_key), but combines on the map side while that pays.
    pub(crate) fn combining<K: Key, V: Data, A>(
        parent: &Rdd<(K, V)>,
        partitioning: &Partitioning<K>,
        aggregator: A,
    ) -> Self
    where
        A: Aggregator<V, Combiner: Data> + Portable,
    {
        let (partitioning, pause) = (partitioning.clone(), share(AtomicBool::new(false)));
        Self::new(parent, partitioning.num_partitions(), true, move |parent, layout, task| {
            let locate = |key: &K, hash| partitioning.locate(key, hash);
            let mut writer = CombiningWriter::new(task.workspace(), layout, &aggregator, locate);
            if pause.load(Relaxed) {
                writer.pause();
            }
            parent.read_few(task, &mut |few| {
                if writer.is_paused() {
                    writer.pass_through(few.records())
                } else {
                    few.give_to(&mut |batch| writer.write_all(batch))
                }
            })?;
            pause.store(writer.advises_pause(), Relaxed);
            writer.finish()
        })
    }

    pub(crate) fn dependency(&self) -> Dependency {
        Dependency::Shuffle(Arc::clone(&self.dependency))
    }

    /// The task's bucket from every map output.
    pub(crate) fn fetch(&self, task: &TaskContext) -> Result<Vec<Block>, Stop> {
        task.fetch(*self.id)
    }
}

type RouteAll<'a, T> = &'a mut dyn FnMut(&[T], &mut [Route]) -> Flow;

/// The map side of a shuffle that does not combine.
fn write<T: Data>(parent: &Rdd<T>, layout: Layout, task: &TaskContext, route: RouteAll<T>) -> Result<MapOutput, Stop> {
    let (mut writer, mut routes) = (ShuffleWriter::new(task.workspace(), layout), Vec::new());
    parent.read_slices(task, &mut |records| {
        routes.resize(records.len(), Route::default());
        route(records, &mut routes)?;
        Ok(writer.write_all(records, &routes)?)
    })?;
    Ok(writer.finish()?)
}
