//! Cutting an RDD's lineage by writing it to files. How they are written is up to a [`CheckpointStore`].

use std::sync::Arc;

use firesteel_shuffle::Scratch;

use crate::{
    call_site::operation,
    context::Context,
    data::Data,
    error::{Error, Result},
    failure::Flow,
    flow::Emitter,
    lease::Lease,
    partitioner::AnyPartitioning,
    rdd::{Rdd, RddKind},
    settings::Master,
    ship::DriverOnly,
    task::TaskContext,
};

/// A way to keep an RDD's partitions in a folder. `firesteel-rdd-io` has the one behind `checkpoint`.
pub trait CheckpointStore: 'static {
    /// The form of a folder's path or URL that means the same in every process, and for as long as it runs.
    fn resolve(folder: &str) -> Result<String>;

    /// Writes every partition to a folder that does not exist yet, and returns what reads them back.
    fn write<T: Data>(rdd: &Rdd<T>, folder: &str) -> Result<impl RddKind<Item = T> + use<Self, T>>;

    /// Removes a folder that `write` may have made.
    fn remove(folder: &str) -> Result<()>;
}

impl<T: Data> Rdd<T> {
    /// `checkpoint`, with a store of the user's choice.
    #[track_caller]
    pub fn checkpoint_in<S: CheckpointStore>(&self) -> Result<Self> {
        let _operation = operation("checkpoint_in");
        let (root, scratch) = checkpoint_root(self.context())?;
        let folder = format!("{}/checkpoint-{:016x}", S::resolve(&root)?.trim_end_matches('/'), rand::random::<u64>());
        let files = Lease::new({
            let folder = folder.clone();
            move || {
                let _kept_until_now = &scratch;
                if let Err(error) = S::remove(&folder) {
                    tracing::warn!("cannot remove a checkpoint: {error}");
                }
            }
        });
        let reader = S::write(self, &folder)?;
        let plan = DriverOnly::new(Plan { partitioner: self.any_partitioner(), _files: files });
        Ok(self.context().new_rdd(CheckpointRdd { reader, plan }))
    }
}

/// The folder that checkpoints go under, with the scratch space that it is part of, if it is.
fn checkpoint_root(context: &Context) -> Result<(String, Option<Arc<Scratch>>)> {
    let settings = context.settings();
    if let Some(folder) = &settings.checkpoint_dir {
        return Ok((folder.clone(), None));
    }
    if context.scheduler().ships_tasks() && !matches!(settings.master, Some(Master::LocalCluster { .. })) {
        return Err(Error::Setting {
            name: "FIRESTEEL_CHECKPOINT_DIR",
            value: String::new(),
            reason: "on a cluster, `checkpoint` needs a folder or URL that every executor can reach".to_owned(),
        });
    }
    let scratch = Scratch::new(&settings.local_dirs)?;
    let folder = scratch.folders().next().expect("scratch space has a folder").display().to_string();
    Ok((folder, Some(scratch)))
}

#[derive(Clone)]
struct CheckpointRdd<R> {
    reader: R,
    plan: DriverOnly<Plan>,
}

struct Plan {
    partitioner: Option<AnyPartitioning>,
    _files: Lease,
}

impl<R: RddKind> RddKind for CheckpointRdd<R> {
    type Item = R::Item;

    fn num_partitions(&self) -> usize {
        self.reader.num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<R::Item>) -> Flow {
        self.reader.compute(partition, task, out)
    }

    fn partitioner(&self) -> Option<AnyPartitioning> {
        self.plan.partitioner.clone()
    }
}
