//! Sending the scheduler's orders to executors.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use firesteel_dag_scheduler::{Backend, SchedulerHandle, StageAttempt, Task};
use firesteel_rdd_core::{ExecutorId, OutputId, Released, Result, Settings, TaskEnv, TaskFailure, TaskId, TaskInput};
use parking_lot::Mutex;
use serde_bytes::ByteBuf;
use tokio::sync::mpsc::unbounded_channel;

use super::{
    idle::Activity,
    launch::{DriverLink, Launcher},
    roster::Roster,
    service::{Plan, Service},
};
use crate::{net::Sender, protocol::ToExecutor};

/// The default number of partitions while a cluster has no CPUs to count.
const LEAST_PARALLELISM: usize = 2;

/// Runs tasks on executor processes, which a [`Launcher`] provides.
pub(crate) struct ClusterBackend {
    roster: Arc<Roster>,
    activity: Arc<Activity>,
    /// Each running stage's code, which is encoded once however many executors it goes to.
    bodies: Mutex<HashMap<StageAttempt, Result<Arc<ByteBuf>, TaskFailure>>>,
    settings: Settings,
    /// For short jobs that run in the driver. It is made on first use, and if that fails they run on executors.
    own_env: OnceLock<Option<Arc<TaskEnv>>>,
    _service: Service,
}

impl ClusterBackend {
    /// Starts listening for executors, and has the launcher start them.
    pub(crate) fn start(settings: &Settings, launcher: Box<dyn Launcher>, scheduler: SchedulerHandle) -> Result<Self> {
        let (to_launcher, news) = unbounded_channel();
        let roster = Arc::new(Roster::new(scheduler, to_launcher));
        let activity = Arc::new(Activity::new(&roster));
        let link = DriverLink { news, roster: roster.clone() };
        let plan = Plan { settings: settings.cluster.clone(), launcher, link, activity: activity.clone() };
        let (bodies, own_env) = Default::default();
        Ok(Self { roster, activity, bodies, settings: settings.clone(), own_env, _service: Service::start(plan)? })
    }

    fn body(&self, task: &Task) -> Result<Arc<ByteBuf>, TaskFailure> {
        let known = self.bodies.lock().get(&task.stage).cloned();
        known.unwrap_or_else(|| {
            let body = task.body.to_bytes().map(|bytes| Arc::new(bytes.into()));
            let body = body.map_err(|error| TaskFailure::Fatal(error.to_string()));
            self.bodies.lock().insert(task.stage, body.clone());
            body
        })
    }

    /// Queues a task, after its stage if that is new to its executor. If that has gone, the scheduler is about to hear.
    fn queue(&self, task: &Task, body: Arc<ByteBuf>) -> Option<Sender<ToExecutor>> {
        let mut ready = self.roster.ready.lock();
        let executor = ready.get_mut(&task.executor)?;
        let TaskInput { id, partition, attempt, ref shuffles } = task.input;
        if executor.stages.insert(task.stage) {
            executor.sender.queue(&ToExecutor::Stage { id: task.stage, body, shuffles: shuffles.clone() });
        }
        executor.sender.queue(&ToExecutor::Task { stage: task.stage, id, partition, attempt });
        Some(executor.sender.clone())
    }

    fn sender(&self, executor: ExecutorId) -> Option<Sender<ToExecutor>> {
        self.roster.ready.lock().get(&executor).map(|executor| executor.sender.clone())
    }
}

/// Orders that only free things are not worth a packet of their own. They go with the next task or heartbeat.
impl Backend for ClusterBackend {
    fn submit_tasks(&self, tasks: Vec<Task>) {
        let mut senders = Vec::new();
        for task in tasks {
            match self.body(&task) {
                Ok(body) => senders.extend(self.queue(&task, body)),
                Err(failure) => self.roster.scheduler.task_failed(task.input.id, failure),
            }
        }
        senders.iter().for_each(Sender::flush);
    }

    fn kill_task(&self, executor: ExecutorId, task: TaskId) {
        if let Some(sender) = self.sender(executor) {
            sender.send(&ToExecutor::Kill(task));
        }
    }

    fn stage_ended(&self, stage: StageAttempt) {
        self.bodies.lock().remove(&stage);
        for executor in self.roster.ready.lock().values_mut() {
            if executor.stages.remove(&stage) {
                executor.sender.queue(&ToExecutor::StageEnded(stage));
            }
        }
    }

    fn release(&self, released: Released) {
        self.roster.ready.lock().values().for_each(|executor| executor.sender.queue(&ToExecutor::Release(released)));
    }

    fn remove_output(&self, output: OutputId) {
        if let Some(sender) = self.sender(ExecutorId(output.executor)) {
            sender.queue(&ToExecutor::RemoveOutput(output));
        }
    }

    fn demand_changed(&self, slots: usize) {
        self.activity.set_busy(slots > 0, &self.roster);
        let despair = self.roster.status.borrow().despair.clone();
        if let Some(reason) = despair.filter(|_| slots > 0) {
            self.roster.scheduler.fail_jobs(&reason);
        }
    }

    fn default_parallelism(&self) -> usize {
        self.roster.status.borrow().capacity.filter(|&cpus| cpus > 0).unwrap_or(LEAST_PARALLELISM)
    }

    fn ships_tasks(&self) -> bool {
        true
    }

    fn driver_env(&self) -> Option<Arc<TaskEnv>> {
        self.own_env.get_or_init(|| TaskEnv::new(&self.settings, ExecutorId::DRIVER, 1, None).ok()).clone()
    }
}
