//! The life of a task: queued, launched, and ended one way or another.

use std::sync::{Arc, atomic::Ordering};

use firesteel_rdd_core::{
    AccumulatorUpdate, CacheChange, ExecutorId, Released, TaskFailure, TaskId, TaskInput, TaskMetrics, TaskOutput,
    TaskReport, catch_panic,
};

use super::{Command, DagScheduler, active::RunningTask};
use crate::{
    event::{Event, Locality, TaskInfo, TaskOutcome},
    ids::{JobId, StageId},
    map_output_tracker::Registered,
    placement::{Assignment, Wish},
    task::{Task, TaskKind},
    user_code::discard,
};

impl DagScheduler {
    /// Queues an unfinished partition, if its stage is running and no task is working on it.
    pub(super) fn queue_task(&mut self, id: StageId, index: usize) {
        let Some(stage) = self.stages.get(&id).filter(|stage| stage.attempt.is_some()) else { return };
        let partition = &stage.partitions[index];
        if partition.is_running() {
            return;
        }
        let wish = if partition.failures > 0 {
            Ok(Wish::Retry(partition.failed_on.clone()))
        } else {
            self.preferred_places(&stage.rdd, self.partition_at(id, index)).map(Wish::Near)
        };
        match wish {
            Ok(wish) => self.placement.push(id, index, wish),
            Err(panic) => self.give_up_on_stage(id, &format!("cannot be placed, because finding its data {panic}")),
        }
    }

    /// The partition of a stage's last RDD that has this index in the stage.
    pub(super) fn partition_at(&self, id: StageId, index: usize) -> usize {
        let stage = &self.stages[&id];
        if stage.shuffle.is_some() { index } else { self.jobs[&stage.job].job.partitions[index] }
    }

    /// Fills the free slots.
    pub(super) fn launch_tasks(&mut self) {
        let mut tasks = Vec::new();
        while let Some(assignment) = self.placement.assign(self.now, TaskId(self.next_task)) {
            tasks.push(self.launch(assignment));
        }
        if !tasks.is_empty() {
            self.commands.push_back(Command::SubmitTasks(tasks));
        }
    }

    /// Launches a stage's only task in the driver, unless its data is on particular hosts.
    pub(super) fn launch_in_driver(&mut self, stage: StageId) -> bool {
        let places = self.preferred_places(&self.stages[&stage].rdd, self.partition_at(stage, 0));
        let is_at_home_anywhere = places.is_ok_and(|places| places.is_empty());
        if is_at_home_anywhere {
            let (executor, locality) = (ExecutorId::DRIVER, Locality::NoPreference);
            let task = self.launch(Assignment { stage, index: 0, executor, locality });
            self.commands.push_back(Command::SubmitTasks(vec![task]));
        }
        is_at_home_anywhere
    }

    fn launch(&mut self, Assignment { stage, index, executor, locality }: Assignment) -> Task {
        let id = TaskId(self.next_task);
        self.next_task += 1;
        let (partition, launched) = (self.partition_at(stage, index), self.now);
        let stage = self.stage_mut(stage);
        let running = stage.attempt.as_ref().expect("only a running stage has queued tasks");
        let attempt = stage.attempts.tasks[index];
        let is_speculative = stage.partitions[index].is_running();
        stage.attempts.tasks[index] += 1;
        stage.partitions[index].add_copy(id);

        let info = TaskInfo { id, stage: running.id, partition, attempt, executor, locality, is_speculative, launched };
        let task = Task {
            executor,
            kind: stage.shuffle.as_ref().map_or(TaskKind::ResultTask, |shuffle| TaskKind::ShuffleMapTask(shuffle.id)),
            stage: running.id,
            body: running.body.clone(),
            input: TaskInput { id, partition, attempt, shuffles: running.shuffles.clone() },
            cancelled: Arc::default(),
        };
        let (cancelled, reach) = (task.cancelled.clone(), running.reach.clone());
        self.tasks.insert(id, RunningTask { info, index, cancelled, killed_for: None, reach });
        self.publish(|_, time| Event::TaskStarted { time, task: info });
        task
    }

    pub(super) fn kill_tasks_of(&mut self, id: StageId) {
        let stage = self.stage_mut(id);
        let copies = stage.partitions.iter_mut().flat_map(|partition| std::mem::take(&mut partition.copies));
        let (tasks, job) = (copies.flatten().collect::<Vec<_>>(), stage.job);
        tasks.into_iter().for_each(|task| self.kill_task(task, job));
    }

    /// Tells a task to stop. It keeps its slot until it reports, and nothing that it produces will count.
    fn kill_task(&mut self, id: TaskId, job: JobId) {
        let task = self.tasks.get_mut(&id).expect("a partition lists only running tasks");
        task.killed_for = Some(job);
        task.cancelled.store(true, Ordering::Relaxed);
        self.commands.push_back(Command::KillTask(task.info.executor, id));
        self.job_mut(job).dying_tasks += 1;
    }

    pub(super) fn end_task(&mut self, id: TaskId, report: TaskReport) {
        let Some(executor) = self.tasks.get(&id).map(|task| task.info.executor) else { return discard(report) };
        let TaskReport { outcome, metrics, mut accumulators, cache_changes } = report;
        cache_changes.into_iter().for_each(|change| self.change_cache(executor, change));
        if let (Ok(TaskOutput::Map(status)), Some(_)) = (&outcome, self.tasks[&id].killed_for) {
            self.commands.push_back(Command::RemoveOutput(status.output));
        }
        if outcome.is_err() {
            // These are for the partitions that it cached before it failed, which no retry will compute or count.
            let running = &self.tasks[&id];
            let job = running.killed_for.unwrap_or_else(|| self.stages[&running.info.stage.id].job);
            self.accumulate(job, std::mem::take(&mut accumulators));
        }
        match (self.retire_task(id, outcome.as_ref().err(), metrics), outcome) {
            (Some(task), Ok(output)) => self.accept_output(&task, output, accumulators),
            (Some(task), Err(failure)) => self.recover_from(&task, failure),
            (None, outcome) => discard((outcome, accumulators)),
        }
    }

    /// Frees a task's slot and publishes its end. Returns it, unless it had been killed and so no longer matters.
    pub(super) fn retire_task(
        &mut self,
        id: TaskId,
        failure: Option<&TaskFailure>,
        metrics: TaskMetrics,
    ) -> Option<RunningTask> {
        let task = self.tasks.remove(&id)?;
        self.placement.task_ended(task.info.executor, id);
        self.publish(|_, time| {
            let outcome = match failure {
                _ if task.killed_for.is_some() => TaskOutcome::Killed,
                Some(failure) => TaskOutcome::Failed(failure.clone()),
                None => TaskOutcome::Succeeded,
            };
            Event::TaskEnded { time, task: task.info, outcome, metrics }
        });
        if let Some(job) = task.killed_for {
            self.lift_quarantine_of(id);
            self.bury_task(job);
            return None;
        }
        self.stage_mut(task.info.stage.id).partitions[task.index].remove_copy(id);
        Some(task)
    }

    pub(super) fn change_cache(&mut self, executor: ExecutorId, change: CacheChange) {
        if self.cache.knows(change.rdd) {
            self.cache.apply(executor, change);
            self.publish(|_, time| Event::CacheChanged { time, executor, change });
        } else if change.size.is_some() {
            // The RDD was released while the task ran, so nothing else would ever free this.
            self.commands.push_back(Command::Release(Released::Cache(change.rdd)));
        }
    }

    fn accept_output(&mut self, task: &RunningTask, output: TaskOutput, updates: Vec<AccumulatorUpdate>) {
        let (id, run_time) = (task.info.stage.id, self.now - task.info.launched);
        let stage = self.stage_mut(id);
        if let Some(attempt) = &mut stage.attempt {
            attempt.succeeded += 1;
            attempt.time_to_succeed += run_time;
        }
        let (job, shuffle) = (stage.job, stage.shuffle.clone());
        let partition = &mut stage.partitions[task.index];
        let (rivals, failed_on) = (std::mem::take(&mut partition.copies), std::mem::take(&mut partition.failed_on));
        rivals.into_iter().flatten().for_each(|rival| self.kill_task(rival, job));
        self.placement.withdraw(id, task.index);
        self.blame_hosts(&failed_on, task.info.executor);

        match (output, shuffle) {
            (TaskOutput::Map(status), Some(shuffle)) => {
                let registered = self.map_outputs.register((shuffle.id, task.index), status);
                if registered == Registered::First {
                    self.accumulate(job, updates);
                } else {
                    discard(updates);
                }
                if registered == Registered::Changed {
                    self.redo_readers_of(&shuffle);
                }
                if self.map_outputs.is_complete(shuffle.id) {
                    self.finish_map_stage(id);
                }
            }
            (TaskOutput::Result(result), None) => {
                self.accumulate(job, updates);
                self.keep_result(job, task.index, result);
            }
            _ => self.give_up_on_stage(id, "got the output of another kind of task from its backend"),
        }
    }

    fn accumulate(&self, job: JobId, updates: Vec<AccumulatorUpdate>) {
        // A killed task may report after its job has stopped waiting for it.
        let Some(active) = self.jobs.get(&job) else { return discard(updates) };
        // An update that was counted already is dropped, and its destructor is the user's.
        if !updates.is_empty()
            && let Err(panic) = catch_panic(|| active.job.accumulate(updates))
        {
            tracing::warn!("dropping an accumulator update {panic}");
        }
    }
}
