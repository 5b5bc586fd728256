//! What all the tasks of one process share.

use std::sync::{Arc, Weak, atomic::AtomicBool};

use firesteel_shuffle::{
    self as shuffle, Block, BlockSource, MapOutput, MemoryBudget, OutputId, OutputStore, Scratch, Workspace,
};
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::{
    cache::{CacheStore, CachedBlocks},
    error::Result,
    ids::{ExecutorId, RddId, ShuffleId, ValueId},
    lease::Released,
    settings::Settings,
    values::ValueStore,
};

/// An executor's way to its peers and its driver.
///
/// As a [`BlockSource`] it is asked for all of a reducer's outputs, this executor's own among them.
pub trait Remote: BlockSource {
    /// A partition that another executor has cached, if one can be had. Otherwise it is computed here.
    fn fetch_cached(&self, rdd: RddId, partition: usize, space: &Workspace) -> Option<CachedBlocks>;

    /// What [`serve_value`](crate::serve_value) returns on the driver.
    fn fetch_value(&self, id: ValueId, part: usize) -> Result<Vec<u8>>;
}

/// One process's memory budget, scratch folders, cache, map outputs, broadcasts and resources.
pub struct TaskEnv {
    executor: ExecutorId,
    budget: Arc<MemoryBudget>,
    scratch: Arc<Scratch>,
    outputs: OutputStore,
    outputs_by_shuffle: Mutex<HashMap<ShuffleId, Vec<OutputId>>>,
    pub(crate) cache: CacheStore,
    pub(crate) values: Arc<ValueStore>,
    pub(crate) remote: Option<Arc<dyn Remote>>,
}

/// Contexts that were given no budget of their own share the default, so that together they do not take all of RAM.
fn budget(settings: &Settings, slots: usize) -> Result<Arc<MemoryBudget>> {
    static DEFAULT: Mutex<Weak<MemoryBudget>> = Mutex::new(Weak::new());
    let own = MemoryBudget::new(settings.memory_budget()?, slots);
    if settings.memory.is_some() {
        return Ok(own);
    }
    let mut default = DEFAULT.lock();
    let shared = default.upgrade().unwrap_or(own);
    *default = Arc::downgrade(&shared);
    Ok(shared)
}

impl TaskEnv {
    /// An environment for `slots` tasks at a time. Without `remote`, everything must be in this process.
    pub fn new(
        settings: &Settings,
        executor: ExecutorId,
        slots: usize,
        remote: Option<Arc<dyn Remote>>,
    ) -> Result<Arc<Self>> {
        let fetch = remote.clone().map(|remote| Box::new(move |id, part| remote.fetch_value(id, part)) as _);
        Ok(Arc::new(Self {
            executor,
            budget: budget(settings, slots)?,
            scratch: Scratch::new(&settings.local_dirs)?,
            outputs: OutputStore::default(),
            outputs_by_shuffle: Mutex::default(),
            cache: CacheStore::default(),
            values: ValueStore::new(fetch, settings.local_dirs.clone()),
            remote,
        }))
    }

    /// The executor that this process is.
    pub fn executor(&self) -> ExecutorId {
        self.executor
    }

    /// The map outputs that its tasks have written.
    pub fn outputs(&self) -> &OutputStore {
        &self.outputs
    }

    /// Access to its budget and scratch folders, for work that stops when `cancel` is set.
    pub fn workspace(&self, cancel: Arc<AtomicBool>) -> Workspace {
        Workspace::new(self.budget.clone(), self.scratch.clone(), cancel)
    }

    /// A partition of its cache, encoded for another executor. This may run the user's `Serialize` code.
    pub fn cached_blocks(&self, rdd: RddId, partition: usize) -> Result<Option<CachedBlocks>> {
        let cached = self.cache.get(rdd, partition);
        Ok(cached.map(|cached| cached.to_blocks(&self.workspace(Arc::default()), true)).transpose()?)
    }

    /// Frees whatever it holds of something. This may run the user's destructors.
    pub fn release(&self, released: Released) {
        match released {
            Released::Cache(rdd) => self.cache.release(rdd),
            Released::Value(id) => self.values.release(id),
            Released::Shuffle(shuffle) => {
                let outputs = self.outputs_by_shuffle.lock().remove(&shuffle);
                outputs.into_iter().flatten().for_each(|output| self.outputs.remove(output));
            }
        }
    }

    pub(super) fn publish(&self, shuffle: ShuffleId, id: OutputId, output: MapOutput) {
        self.outputs.publish(id, output);
        self.outputs_by_shuffle.lock().entry(shuffle).or_default().push(id);
    }

    pub(super) fn fetch(&self, outputs: &[OutputId], reducer: usize, space: &Workspace) -> shuffle::Result<Vec<Block>> {
        match &self.remote {
            Some(remote) => remote.fetch(outputs, reducer, space),
            None => self.outputs.fetch_whole(outputs, reducer, space),
        }
    }
}
