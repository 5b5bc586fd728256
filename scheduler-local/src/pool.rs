//! The worker threads.
//!
//! There is no scheduler thread. A worker that finishes a task drives the scheduler itself, and keeps the first task
//! that comes out, so a run of short tasks involves no queue and wakes nobody.

use std::{
    cell::RefCell,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
};

use crossbeam::channel::{self, Receiver, Sender};
use firesteel_dag_scheduler::{SchedulerHandle, TASK_STACK_SIZE, Task, receive};
use firesteel_rdd_core::TaskEnv;

/// Tells one pool from another, since a listener of one context may cause tasks to be submitted in a second.
type PoolId = usize;

thread_local! {
    /// Set while this thread, a worker of that pool, reports a task's end: the place for its next task.
    static NEXT_TASK: RefCell<Option<(PoolId, Option<Task>)>> = const { RefCell::new(None) };
}

pub(crate) struct Pool {
    id: PoolId,
    /// Declared before the workers, because closing it is what ends them.
    queue: Sender<Task>,
    workers: Vec<Worker>,
}

struct Worker {
    thread: Option<JoinHandle<()>>,
    is_in_task: Arc<AtomicBool>,
}

impl Pool {
    pub(crate) fn start(threads: usize, env: &Arc<TaskEnv>, scheduler: &SchedulerHandle) -> io::Result<Self> {
        let (queue, tasks) = channel::unbounded();
        let mut pool = Self { id: Arc::as_ptr(env).addr(), queue, workers: Vec::new() };
        for index in 0..threads {
            let is_in_task = Arc::new(AtomicBool::new(false));
            let shift = Shift {
                pool: pool.id,
                tasks: tasks.clone(),
                env: env.clone(),
                scheduler: scheduler.clone(),
                is_in_task: is_in_task.clone(),
            };
            let thread = thread::Builder::new().name(format!("firesteel-{index}")).stack_size(TASK_STACK_SIZE);
            pool.workers.push(Worker { thread: Some(thread.spawn(|| shift.work())?), is_in_task });
        }
        Ok(pool)
    }

    /// Starts tasks, of which there are never more than there are idle workers.
    pub(crate) fn submit(&self, tasks: Vec<Task>) {
        let mut tasks = tasks.into_iter();
        // A context may be used from another thread-local's destructor, when this one is already gone.
        let _ = NEXT_TASK.try_with(|next| match &mut *next.borrow_mut() {
            Some((pool, next @ None)) if *pool == self.id => *next = tasks.next(),
            _ => {}
        });
        tasks.for_each(|task| self.queue.send(task).expect("the workers outlive the queue"));
    }
}

/// What a worker's thread owns.
struct Shift {
    pool: PoolId,
    tasks: Receiver<Task>,
    env: Arc<TaskEnv>,
    scheduler: SchedulerHandle,
    is_in_task: Arc<AtomicBool>,
}

impl Shift {
    fn work(self) {
        let mut next = None;
        while let Some(task) = next.or_else(|| receive(&self.tasks)) {
            let id = task.input.id;
            self.is_in_task.store(true, Ordering::Relaxed);
            let report = task.run(&self.env);
            self.is_in_task.store(false, Ordering::Relaxed);
            NEXT_TASK.set(Some((self.pool, None)));
            self.scheduler.task_ended(id, report);
            next = NEXT_TASK.take().and_then(|(_, task)| task);
        }
    }
}

impl Drop for Worker {
    /// Waits for the thread, unless it is this one or is in a killed task, whose closure may never return. Such a
    /// thread ends by itself when the task does.
    fn drop(&mut self) {
        let thread = self.thread.take().filter(|thread| thread.thread().id() != thread::current().id());
        if let Some(thread) = thread.filter(|_| !self.is_in_task.load(Ordering::Relaxed)) {
            let _ = thread.join();
        }
    }
}
