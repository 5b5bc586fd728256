//! The part of an RDD that stays on the driver, and needs no record type.

use std::sync::Arc;

use firesteel_shuffle::Layout;

use crate::{
    call_site::CallSite,
    context::Context,
    error::{Error, Result},
    lineage::{Dependency, Lineage, Prepare},
    partitioner::AnyPartitioning,
    teardown::Shallow,
};

/// What a kind of RDD says of itself when it is made.
pub(super) struct Outline {
    pub type_name: &'static str,
    pub num_partitions: usize,
    pub dependencies: Vec<Dependency>,
    pub partitioner: Option<AnyPartitioning>,
}

/// What the driver asks of it later.
pub(super) trait Planned: Send + Sync {
    fn site(&self) -> &CallSite;

    fn preferred_locations(&self, partition: usize) -> Vec<String>;

    fn check_shippable(&self, context: &Context) -> Result<()>;

    fn prepare(&self) -> Result<()>;
}

pub(super) struct Plan {
    pub context: Context,
    pub lineage: Arc<Lineage>,
    pub partitioner: Option<AnyPartitioning>,
}

impl Plan {
    pub(super) fn new(context: &Context, kind: Arc<dyn Planned>, outline: Outline) -> Self {
        let Outline { type_name, num_partitions, dependencies, partitioner } = outline;
        // A shuffle into no partitions is refused by the first action. Until then it must not pass for an empty RDD.
        let has_shuffled_input = dependencies
            .iter()
            .any(|dependency| matches!(dependency, Dependency::Shuffle(_)) && dependency.parent().num_partitions > 0);
        let lineage = Arc::new(Lineage {
            id: context.new_rdd_id(),
            kind: type_name.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default(),
            site: kind.site().clone(),
            num_partitions: num_partitions.max(has_shuffled_input.into()),
            context: context.id(),
            prepare: Shallow::new(Some(preparation(context.clone(), kind.clone(), dependencies.clone())).into()),
            dependencies: Shallow::new(dependencies),
            locations: Shallow::new(Box::new(move |partition| kind.preferred_locations(partition))),
            name: None.into(),
            persisted: None.into(),
        });
        Self { context: context.clone(), lineage, partitioner }
    }
}

fn preparation(context: Context, kind: Arc<dyn Planned>, dependencies: Vec<Dependency>) -> Prepare {
    Arc::new(move || {
        kind.check_shippable(&context)?;
        check_dependencies(&context, kind.site(), &dependencies)?;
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
