//! The state machine behind its lock, and the carrying out of its commands.
//!
//! The lock is re-entrant, because much that runs under it may call back: a listener cancels a job, a backend reports a
//! task as it is given it, the user's code drops an RDD. An inner call only adds commands; the outermost carries out all
//! of them, in order, before it returns.

use std::{
    cell::{Cell, RefCell},
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant},
};

use crossbeam::channel::Sender;
use firesteel_rdd_core::{Error, ExecutorId, Job, Payload, Released, Result, TaskEnv, TaskFailure, catch_panic};
use parking_lot::ReentrantMutex;

use crate::{
    backend::Backend,
    collections::Map,
    dag::{Command, DagScheduler},
    event::Event,
    ids::JobId,
    task::{TASK_STACK_SIZE, Task, failure_report},
};

/// What a thread that waits in `run_job` is told. If its channel closes instead, the scheduler is broken.
pub(super) enum Wake {
    Ended(Result<Vec<Payload>>, Box<Job>),
    SetAlarm(Instant),
}

pub(super) type Subscriber = Box<dyn FnMut(&Event) + Send>;

pub(super) struct Shared {
    state: ReentrantMutex<State>,
    started: Instant,
    this: Weak<Self>,
}

#[derive(Default)]
struct State {
    dag: RefCell<DagScheduler>,
    backend: RefCell<Option<Arc<dyn Backend>>>,
    subscribers: RefCell<Vec<Subscriber>>,
    waiters: RefCell<Map<JobId, Sender<Wake>>>,
    /// Releases made by the user's code while the state machine was running it.
    deferred: RefCell<Vec<Released>>,
    /// When the waiters will next wake up by themselves.
    alarm: Cell<Option<Duration>>,
    is_stepping: Cell<bool>,
    /// A panic in the state machine or the backend, after which neither is trusted.
    breakdown: RefCell<Option<String>>,
}

impl Shared {
    pub(super) fn new(dag: DagScheduler) -> Arc<Self> {
        let state = ReentrantMutex::new(State { dag: RefCell::new(dag), ..State::default() });
        Arc::new_cyclic(|this| Self { state, started: Instant::now(), this: this.clone() })
    }

    /// Adds a subscriber, and shows it the first event.
    pub(super) fn subscribe(&self, mut subscriber: Subscriber, first: &Event) {
        tell(&mut subscriber, first);
        self.state.lock().subscribers.borrow_mut().push(subscriber);
    }

    pub(super) fn connect(&self, backend: Arc<dyn Backend>) {
        self.state.lock().backend.replace(Some(backend));
    }

    /// Lets go of the backend and the subscribers, so that later news reaches neither.
    pub(super) fn disconnect(&self) {
        let state = self.state.lock();
        state.backend.take();
        let subscribers = state.subscribers.try_borrow_mut().map(|mut all| std::mem::take(&mut *all));
        drop(state);
        let last = Event::ApplicationEnded { time: self.started.elapsed() };
        subscribers.into_iter().flatten().for_each(|mut subscriber| tell(&mut subscriber, &last));
    }

    pub(super) fn submit(&self, job: Job, waker: Sender<Wake>) -> Result<JobId> {
        let state = self.state.lock();
        let action = job.call_site().clone();
        if state.is_stepping.get() {
            let reason = "an action cannot be called by a listener, or while another job is being planned".to_owned();
            return Err(Error::JobFailed { action, reason });
        }
        let id = self.step(|dag, now| {
            let id = dag.submit_job(now, job);
            if let Some(alarm) = state.alarm.get() {
                self.set_alarm(&waker, alarm);
            }
            state.waiters.borrow_mut().insert(id, waker);
            id
        });
        id.ok_or_else(|| Error::JobFailed { action, reason: self.breakdown() })
    }

    pub(super) fn release(&self, released: Released) {
        let state = self.state.lock();
        state.deferred.borrow_mut().push(released);
        self.step(|_, _| ());
    }

    pub(super) fn breakdown(&self) -> String {
        format!(
            "the scheduler has stopped, because it or its backend {}",
            self.state.lock().breakdown.borrow().as_deref().unwrap_or("")
        )
    }

    /// Gives the state machine one input. Returns `None` if it is broken, or is itself the caller.
    pub(super) fn step<R>(&self, input: impl FnOnce(&mut DagScheduler, Duration) -> R) -> Option<R> {
        let state = self.state.lock();
        if state.breakdown.borrow().is_some() {
            return None;
        }
        let now = self.started.elapsed();
        if state.is_stepping.replace(true) {
            return Some(input(&mut *state.dag.try_borrow_mut().ok()?, now));
        }
        let outcome = catch_panic(|| {
            let result = input(&mut state.dag.borrow_mut(), now);
            while let Some(command) = state.next_command(now) {
                self.carry_out(&state, command);
            }
            self.keep_time(&state, now);
            result
        });
        state.is_stepping.set(false);
        outcome
            .map_err(|panic| {
                state.breakdown.replace(Some(panic));
                state.waiters.take();
            })
            .ok()
    }

    fn carry_out(&self, state: &State, command: Command) {
        match (command, state.backend.borrow().as_deref()) {
            (Command::Publish(event), _) => {
                state.subscribers.borrow_mut().iter_mut().for_each(|subscriber| tell(subscriber, &event));
            }
            (Command::EndJob { id, result, job }, _) => {
                let waiter = state.waiters.borrow_mut().remove(&id).expect("every job has a waiter");
                let _ = waiter.send(Wake::Ended(result, job));
            }
            (_, None) => {}
            (Command::SubmitTasks(mut tasks), Some(backend)) => {
                if let [Task { executor: ExecutorId::DRIVER, .. }] = tasks[..]
                    && let Some(env) = backend.driver_env()
                {
                    self.run_in_driver(tasks.remove(0), env);
                } else {
                    backend.submit_tasks(tasks);
                }
            }
            (Command::KillTask(executor, task), Some(backend)) => backend.kill_task(executor, task),
            (Command::RemoveOutput(output), Some(backend)) => backend.remove_output(output),
            (Command::Release(released), Some(backend)) => {
                if let Err(panic) = catch_panic(|| backend.release(released)) {
                    tracing::warn!("while {released:?} was freed, a destructor {panic}");
                }
            }
            (Command::StageEnded(stage), Some(backend)) => backend.stage_ended(stage),
            (Command::DemandChanged(slots), Some(backend)) => backend.demand_changed(slots),
        }
    }

    /// The task gets a thread of its own, because the caller's may have a small stack or be inside an async runtime.
    fn run_in_driver(&self, task: Task, env: Arc<TaskEnv>) {
        let (id, this) = (task.input.id, self.this.clone());
        let thread = thread::Builder::new().name("firesteel-driver-task".to_owned()).stack_size(TASK_STACK_SIZE);
        let spawned = thread.spawn(move || {
            let report = task.run(&env);
            drop(env);
            this.upgrade().and_then(|shared| shared.step(|dag, now| dag.task_ended(now, id, report)));
        });
        if let Err(error) = spawned {
            let report = failure_report(TaskFailure::Transient(format!("cannot start a thread: {error}")));
            self.step(|dag, now| dag.task_ended(now, id, report));
        }
    }

    /// Wakes the waiters to set their alarms, but only if those would otherwise ring too late.
    fn keep_time(&self, state: &State, now: Duration) {
        let alarm = state.alarm.get().filter(|&alarm| alarm > now);
        let sooner = state.dag.borrow().poll_timer().filter(|&timer| alarm.is_none_or(|alarm| timer < alarm));
        state.alarm.set(sooner.or(alarm));
        if let Some(timer) = sooner {
            state.waiters.borrow().values().for_each(|waiter| self.set_alarm(waiter, timer));
        }
    }

    fn set_alarm(&self, waiter: &Sender<Wake>, time: Duration) {
        if let Some(instant) = self.started.checked_add(time) {
            let _ = waiter.send(Wake::SetAlarm(instant));
        }
    }
}

impl State {
    fn next_command(&self, now: Duration) -> Option<Command> {
        let mut dag = self.dag.borrow_mut();
        for released in self.deferred.take() {
            dag.release(now, released);
        }
        dag.poll_command()
    }
}

fn tell(subscriber: &mut Subscriber, event: &Event) {
    if let Err(panic) = catch_panic(|| subscriber(event)) {
        tracing::warn!("a listener {panic}");
    }
}
