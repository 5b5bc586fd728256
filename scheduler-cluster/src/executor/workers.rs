//! The threads that run tasks, and the stages that those belong to.

use std::{
    collections::HashMap,
    io, mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use crossbeam::channel::{self, Receiver, RecvTimeoutError};
use firesteel_dag_scheduler::{StageAttempt, TASK_STACK_SIZE};
use firesteel_rdd_core::{
    Released, ShuffleInputs, TaskBody, TaskEnv, TaskFailure, TaskId, TaskInput, TaskOutput, TaskReport, panic_message,
};
use parking_lot::Mutex;
use serde_bytes::ByteBuf;

use super::crash;
use crate::{net::Sender, protocol::FromExecutor};

/// How long an executor that is told to stop waits for its cancelled tasks.
const STOP_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Workers {
    shared: Arc<Shared>,
    stages: HashMap<StageAttempt, Arc<Stage>>,
    queue: channel::Sender<Work>,
    /// Closes when the last worker has finished.
    finished: Receiver<()>,
}

struct Shared {
    env: Arc<TaskEnv>,
    driver: Sender<FromExecutor>,
    cancel_flags: Mutex<HashMap<TaskId, Arc<AtomicBool>>>,
}

struct Stage {
    encoded: Arc<ByteBuf>,
    /// Decoded by the first task that needs it, because that runs the user's code and may fetch broadcasts.
    body: Mutex<Option<TaskBody>>,
    shuffles: Arc<ShuffleInputs>,
}

struct Work {
    stage: Arc<Stage>,
    input: TaskInput,
    cancel: Arc<AtomicBool>,
}

impl Workers {
    pub(super) fn start(env: Arc<TaskEnv>, count: usize, driver: Sender<FromExecutor>) -> io::Result<Self> {
        let shared = Arc::new(Shared { env, driver, cancel_flags: Mutex::default() });
        let ((queue, work), (running, finished)) = (channel::unbounded(), channel::bounded(0));
        for number in 0..count {
            let (shared, work, running) = (shared.clone(), work.clone(), running.clone());
            thread::Builder::new().name(format!("firesteel-task-{number}")).stack_size(TASK_STACK_SIZE).spawn(
                move || {
                    crash::protect_thread();
                    work.iter().for_each(|work| shared.run(work));
                    drop((shared, running));
                },
            )?;
        }
        Ok(Self { shared, stages: HashMap::new(), queue, finished })
    }

    pub(super) fn env(&self) -> &TaskEnv {
        &self.shared.env
    }

    pub(super) fn add_stage(&mut self, id: StageAttempt, encoded: Arc<ByteBuf>, shuffles: Arc<ShuffleInputs>) {
        self.stages.insert(id, Arc::new(Stage { encoded, body: Mutex::default(), shuffles }));
    }

    pub(super) fn add_task(&self, stage: StageAttempt, id: TaskId, partition: usize, attempt: u32) {
        let stage = self.stages[&stage].clone();
        let input = TaskInput { id, partition, attempt, shuffles: stage.shuffles.clone() };
        let cancel = self.shared.cancel_flags.lock().entry(id).or_default().clone();
        self.queue.send(Work { stage, input, cancel }).expect("workers outlive their queue");
    }

    pub(super) fn kill(&self, task: TaskId) {
        if let Some(flag) = self.shared.cancel_flags.lock().get(&task) {
            flag.store(true, Relaxed);
        }
    }

    pub(super) fn remove_stage(&mut self, id: StageAttempt) {
        despite_destructors(|| drop(self.stages.remove(&id)));
    }

    pub(super) fn release(&self, released: Released) {
        despite_destructors(|| self.shared.env.release(released));
    }

    /// Cancels every task and, unless one ignores that, drops what the executor holds, such as the user's resources.
    pub(super) fn stop(self) {
        let Self { shared, stages, queue, finished } = self;
        shared.cancel_flags.lock().values().for_each(|flag| flag.store(true, Relaxed));
        drop(queue);
        if finished.recv_timeout(STOP_WAIT) == Err(RecvTimeoutError::Disconnected) {
            despite_destructors(|| drop((stages, shared)));
        }
    }
}

impl Shared {
    fn run(&self, Work { stage, input, cancel }: Work) {
        let id = input.id;
        let outcome = stage.body(&self.env).map(|body| encoded(body.run(&self.env, input, cancel)));
        self.cancel_flags.lock().remove(&id);
        self.driver.send(&match outcome {
            Ok(report) => FromExecutor::TaskEnded(id, Box::new(report)),
            Err(failure) => FromExecutor::TaskNotStarted(id, failure),
        });
        despite_destructors(|| drop(stage));
    }
}

impl Stage {
    #[allow(unsafe_code)]
    fn body(&self, env: &Arc<TaskEnv>) -> Result<TaskBody, TaskFailure> {
        let mut body = self.body.lock();
        match &*body {
            Some(body) => Ok(body.clone()),
            // SAFETY: the bytes are from `to_bytes` in the driver. It has proved that it knows the application's secret,
            // and admits an executor only if their executables have the same hash.
            None => match unsafe { TaskBody::from_bytes(&self.encoded, env) } {
                Ok(decoded) => Ok(body.insert(decoded).clone()),
                Err(error) => Err(TaskFailure::Transient(error.to_string())),
            },
        }
    }
}

/// Runs the user's `Serialize` code on what a task returns. If that fails, the task has failed.
fn encoded(mut report: TaskReport) -> TaskReport {
    let encode = || {
        if let Ok(TaskOutput::Result(payload)) = &mut report.outcome {
            payload.encode()?;
        }
        report.accumulators.iter_mut().try_for_each(|update| update.value.encode())
    };
    let failure = match catch_unwind(AssertUnwindSafe(encode)) {
        Ok(Ok(())) => return report,
        Ok(Err(error)) => error.into(),
        Err(panic) => TaskFailure::User(format!("serializing its result panicked: {}", panic_message(&*panic))),
    };
    let unsendable = (mem::replace(&mut report.outcome, Err(failure)), mem::take(&mut report.accumulators));
    despite_destructors(|| drop(unsendable));
    report
}

/// The user's destructors may panic. The panic's message is printed, and so reaches the driver.
fn despite_destructors(free: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(free));
}
