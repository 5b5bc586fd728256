//! The code of a stage's tasks, and running it.

use std::{
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64},
    },
    time::Instant,
};

use firesteel_shuffle::{MapOutput, OutputId};

use super::{
    context::{ResultMeter, TaskContext, TaskState},
    env::TaskEnv,
    frame::Frame,
    panic::catch_panic,
    payload::Payload,
    report::{MapStatus, TaskInput, TaskMetrics, TaskOutput, TaskReport, UpdateOrigin, Volume},
};
use crate::{
    call_site::CallSite,
    data::Portable,
    error::{Error, Result},
    failure::{Stop, TaskFailure},
    ids::ShuffleId,
    resource::Resource,
    ship::{self, Erased, Handle, HandleList, Packer, Ship, Unpacker, Upcast},
};

/// What a task's code returns.
pub(crate) enum Produced {
    MapOutput(ShuffleId, MapOutput),
    Result(Payload),
}

pub(crate) type Run = dyn Fn(&TaskContext) -> Result<Produced, Stop> + Send + Sync;

impl<F: Fn(&TaskContext) -> Result<Produced, Stop> + Portable> Upcast<Run> for F {
    fn upcast(self: Arc<Self>) -> Arc<Run> {
        self
    }
}

/// A closure over the stage's last RDD.
pub(crate) type TaskCode = Erased<Run>;

impl TaskCode {
    pub(crate) fn of(run: impl Fn(&TaskContext) -> Result<Produced, Stop> + Portable, site: CallSite) -> Self {
        Self::new(run, site)
    }
}

/// What applies to every task of a job.
#[derive(Clone)]
pub(crate) struct TaskRules {
    pub(crate) max_result_size: u64,
    start_hooks: HandleList<Resource<()>>,
    results_in_progress: Arc<AtomicU64>,
}

impl TaskRules {
    pub(crate) fn new(max_result_size: u64, start_hooks: HandleList<Resource<()>>) -> Self {
        Self { max_result_size, start_hooks, results_in_progress: Arc::default() }
    }
}

impl Ship for TaskRules {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&self.max_result_size)?;
        packer.handle(&self.start_hooks)
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        Ok(Self::new(unpacker.value()?, unpacker.handles()?))
    }
}

/// What every task of one stage runs: its lineage back to the nearest shuffles, and what to do with the records.
#[derive(Clone)]
pub struct TaskBody(Handle<Body>);

struct Body {
    code: TaskCode,
    rules: TaskRules,
}

impl Ship for Body {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        self.code.pack(packer)?;
        self.rules.pack(packer)
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        Ok(Self { code: TaskCode::unpack(unpacker)?, rules: TaskRules::unpack(unpacker)? })
    }
}

impl TaskBody {
    pub(crate) fn new(code: TaskCode, rules: TaskRules) -> Self {
        Self(Handle::new(Body { code, rules }))
    }

    /// Packs it for another process that runs this executable.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        catch_panic(|| ship::pack(&self.0)).map_err(|panic| Error::Io(format!("serializing a task {panic}")))?
    }

    /// Rebuilds it in an executor, fetching any broadcast that `env` lacks.
    ///
    /// # Safety
    /// `bytes` must be what [`to_bytes`](Self::to_bytes) returned in a process that runs the same executable. They
    /// name code to run, so they must never come from a peer that has not been authenticated.
    #[allow(unsafe_code)]
    pub unsafe fn from_bytes(bytes: &[u8], env: &TaskEnv) -> Result<Self> {
        // SAFETY: the caller has made the same promise.
        let body = catch_panic(|| unsafe { ship::unpack(bytes, env.values.clone()) });
        body.map_err(|panic| Error::Io(format!("deserializing a task {panic}")))?.map(Self)
    }

    /// Runs one attempt, which stops soon after `cancel` is set. A panic in the user's code is in the report.
    pub fn run(&self, env: &Arc<TaskEnv>, input: TaskInput, cancel: Arc<AtomicBool>) -> TaskReport {
        let (started, Body { code, rules }) = (Instant::now(), &*self.0);
        let whole_job = rules.results_in_progress.clone();
        let state = Rc::new(TaskState {
            env: env.clone(),
            input,
            space: env.workspace(cancel),
            result_meter: ResultMeter { limit: rules.max_result_size, whole_job, own: 0.into() },
            metrics: TaskMetrics::default().into(),
            cache_changes: Vec::new().into(),
            updates: Vec::new().into(),
            cached_updates: Vec::new().into(),
            has_met_loose_order: false.into(),
        });
        let task = TaskContext::new(state.clone(), code.site.clone());

        let mut outer_frame = Some(Frame::default());
        Frame::swap(&mut outer_frame);
        let outcome = catch_panic(|| self.produce(&task)).unwrap_or_else(|panic| {
            // A panic in code that was cut off from its input is only a symptom.
            let cause = task.check().err().and_then(|stop| stop.failure().cloned());
            Err(cause.unwrap_or(TaskFailure::User(panic)))
        });
        Frame::swap(&mut outer_frame);

        let (spilled, mut metrics) = (state.space.spilled(), state.metrics.take());
        (metrics.run_time, metrics.spill) =
            (started.elapsed(), Volume { records: spilled.records, bytes: spilled.bytes });
        let mut accumulators = state.cached_updates.take();
        accumulators.extend(state.updates.take().into_iter().filter(|_| outcome.is_ok()));
        TaskReport { outcome, metrics, accumulators, cache_changes: state.cache_changes.take() }
    }

    fn produce(&self, task: &TaskContext) -> Result<TaskOutput, TaskFailure> {
        self.0.rules.start_hooks.iter().for_each(|hook| **hook);
        let produced = task.check().and_then(|()| (self.0.code)(task));
        let produced = task.latch(produced.as_ref().map(drop).map_err(Stop::clone)).and(task.check()).and(produced);
        let produced = produced.map_err(|stop| {
            stop.failure().cloned().unwrap_or(TaskFailure::Fatal("a reader did not catch its own stop".to_owned()))
        })?;

        let mut frame = Some(Frame::default());
        Frame::swap(&mut frame);
        match produced {
            Produced::Result(payload) => {
                task.close_frame(frame, UpdateOrigin::Action, true);
                Ok(TaskOutput::Result(payload))
            }
            Produced::MapOutput(shuffle, output) => {
                task.close_frame(frame, UpdateOrigin::Shuffle(shuffle), true);
                Ok(TaskOutput::Map(publish(task, shuffle, output)))
            }
        }
    }
}

fn publish(task: &TaskContext, shuffle: ShuffleId, mut output: MapOutput) -> MapStatus {
    let (env, mut metrics) = (&task.state.env, task.state.metrics.borrow_mut());
    metrics.shuffle_write = Volume { records: output.records, bytes: output.bytes };
    metrics.shuffle_write_time = output.write_time;
    let status = MapStatus {
        output: OutputId { executor: env.executor().0, task: task.id().0 },
        fingerprint: output.fingerprint,
        bytes_by_reducer: std::mem::take(&mut output.bytes_by_reducer),
    };
    env.publish(shuffle, status.output, output);
    status
}

impl std::fmt::Debug for TaskBody {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TaskBody({})", self.0.code.site)
    }
}
