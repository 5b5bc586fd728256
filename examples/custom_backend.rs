//! A backend of your own: this one starts a thread for every task, and says so.
//!
//! The scheduler does the planning, placement, retries and recovery. A backend announces its executors, runs what it is
//! given, and reports each end.

use std::{sync::Arc, thread};

use firesteel_dag_scheduler::{Backend, ExecutorInfo, Policy, Runtime, SchedulerHandle, Task};
use firesteel_rdd_core::{Context, ExecutorId, OutputId, Released, Result, Settings, TaskEnv};

const SLOTS: usize = 2;

struct ThreadPerTask {
    env: Arc<TaskEnv>,
    scheduler: SchedulerHandle,
}

impl Backend for ThreadPerTask {
    fn submit_tasks(&self, tasks: Vec<Task>) {
        for task in tasks {
            println!("stage {}, partition {}: {:?}", task.stage, task.input.partition, task.kind);
            let (env, scheduler) = (self.env.clone(), self.scheduler.clone());
            thread::spawn(move || {
                let (id, report) = (task.input.id, task.run(&env));
                // The scratch folder goes with the last `env`, and the program may end as soon as this task has.
                drop(env);
                scheduler.task_ended(id, report);
            });
        }
    }

    fn release(&self, released: Released) {
        self.env.release(released);
    }

    fn remove_output(&self, output: OutputId) {
        self.env.outputs().remove(output);
    }

    fn default_parallelism(&self) -> usize {
        SLOTS
    }
}

fn main() -> Result<()> {
    let settings = Settings::from_env()?;
    let runtime = Runtime::start(&settings, Policy::local(1), Vec::new(), |scheduler| {
        scheduler.executor_added(ExecutorInfo { id: ExecutorId::DRIVER, host: "localhost".to_owned(), slots: SLOTS });
        Ok(ThreadPerTask { env: TaskEnv::new(&settings, ExecutorId::DRIVER, SLOTS, None)?, scheduler })
    })?;
    let sc = Context::new(settings, Arc::new(runtime))?;

    let mut sums = sc.parallelize(1..=100u32).map(|n| (n % 3, n)).reduce_by_key(|a, b| a + b).collect()?;
    sums.sort_unstable();
    println!("{sums:?}");
    Ok(())
}
