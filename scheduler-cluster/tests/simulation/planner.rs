//! Real RDDs and real jobs, declared by their shape, with nothing to run them.

use std::sync::{
    Arc,
    mpsc::{Receiver, Sender, channel},
};

use firesteel_rdd_core::{
    CachedSize, Context, Dependency, Emitter, Error, Flow, Job, Payload, Rdd, RddId, RddKind, Released, Result,
    Scheduler, Settings, TaskContext,
};

pub type Shape = Rdd<(u8, u8)>;

pub struct Planner {
    sc: Context,
    jobs: Receiver<Job>,
}

impl Planner {
    /// What its RDDs release as they are dropped goes to `releases`.
    pub fn new(releases: Sender<Released>) -> Self {
        let (job_sender, jobs) = channel();
        let mut settings = Settings::default();
        settings.memory = Some(1 << 30);
        Self { sc: Context::new(settings, Arc::new(Interceptor(job_sender, releases))).unwrap(), jobs }
    }

    pub fn declare(
        &self,
        partitions: usize,
        dependencies: Vec<Dependency>,
        hosts: impl Fn(usize) -> Vec<String> + Send + Sync + 'static,
    ) -> Shape {
        self.sc.new_rdd(Declared { partitions, dependencies, hosts: Arc::new(hosts) })
    }

    pub fn job(&self, rdd: &Shape, partitions: impl IntoIterator<Item = usize>, allow_local: bool) -> Job {
        rdd.run_job_with(partitions, allow_local, |_, _| Ok(())).expect_err("the job is intercepted");
        self.jobs.try_recv().expect("the action has submitted it")
    }
}

struct Interceptor(Sender<Job>, Sender<Released>);

impl Scheduler for Interceptor {
    fn run_job(&self, job: Job) -> Result<Vec<Payload>> {
        let action = job.call_site().clone();
        self.0.send(job).expect("the planner is waiting for it");
        Err(Error::Cancelled { action })
    }

    fn release(&self, released: Released) {
        let _ = self.1.send(released);
    }

    fn cached_partitions(&self, _: RddId) -> Vec<CachedSize> {
        Vec::new()
    }

    fn default_parallelism(&self) -> usize {
        1
    }

    fn ships_tasks(&self) -> bool {
        false
    }
}

#[derive(Clone)]
struct Declared {
    partitions: usize,
    dependencies: Vec<Dependency>,
    hosts: Arc<dyn Fn(usize) -> Vec<String> + Send + Sync>,
}

impl RddKind for Declared {
    type Item = (u8, u8);

    fn num_partitions(&self) -> usize {
        self.partitions
    }

    fn compute(&self, _: usize, _: &TaskContext, _: &mut Emitter<(u8, u8)>) -> Flow {
        unreachable!("executors are simulated")
    }

    fn dependencies(&self) -> Vec<Dependency> {
        self.dependencies.clone()
    }

    fn preferred_locations(&self, partition: usize) -> Vec<String> {
        (self.hosts)(partition)
    }
}
