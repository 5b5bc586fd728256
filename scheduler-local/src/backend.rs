//! The thread pool as a scheduler's backend.

use std::sync::Arc;

use firesteel_dag_scheduler::{Backend, ExecutorInfo, Listener, Policy, Runtime, Task};
use firesteel_rdd_core::{ExecutorId, OutputId, Released, Result, Settings, TaskEnv};

use crate::pool::Pool;

/// Starts a scheduler that runs tasks on `threads` threads, and tries one whose closure fails `attempts` times.
///
/// Dropping it ends the threads and removes the scratch folder.
pub fn start(settings: &Settings, threads: usize, attempts: u32, listeners: Vec<Box<dyn Listener>>) -> Result<Runtime> {
    Runtime::start(settings, Policy::local(attempts), listeners, |scheduler| {
        let env = TaskEnv::new(settings, ExecutorId::DRIVER, threads, None)?;
        let pool = Pool::start(threads, &env, &scheduler)?;
        scheduler.executor_added(ExecutorInfo { id: ExecutorId::DRIVER, host: "localhost".to_owned(), slots: threads });
        Ok(LocalBackend { pool, env, threads })
    })
}

struct LocalBackend {
    pool: Pool,
    env: Arc<TaskEnv>,
    threads: usize,
}

impl Backend for LocalBackend {
    fn submit_tasks(&self, tasks: Vec<Task>) {
        self.pool.submit(tasks);
    }

    fn release(&self, released: Released) {
        self.env.release(released);
    }

    fn remove_output(&self, output: OutputId) {
        self.env.outputs().remove(output);
    }

    fn default_parallelism(&self) -> usize {
        self.threads
    }
}
