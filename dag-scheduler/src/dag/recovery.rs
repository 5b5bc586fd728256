//! What follows a failed task, an unreadable map output or a lost executor.

use std::ops::ControlFlow;

use firesteel_rdd_core::{CacheChange, Error, ExecutorId, OutputId, ShuffleId, TaskFailure, TaskMetrics, catch_panic};

use super::{Command, DagScheduler, active::RunningTask, walk};
use crate::{
    event::Event,
    executor::ExecutorLoss,
    ids::StageId,
    placement::{Avoid, Host},
};

/// A failure from outside the program is worth retrying even where the user's own failures are not.
const LEAST_TRANSIENT_ATTEMPTS: u32 = 4;

/// How often one partition's work may be lost through no fault of its own. This only keeps a job from going on forever
/// on a cluster that loses executors faster than they get anything done.
const MOST_SETBACKS: u32 = 100;

impl DagScheduler {
    pub(super) fn recover_from(&mut self, task: &RunningTask, failure: TaskFailure) {
        let id = task.info.stage.id;
        tracing::debug!("partition {} of stage {} failed: {failure}", task.info.partition, task.info.stage);
        // What an older attempt could not read says nothing about the inputs of the one that followed it.
        let is_news = self.stages[&id].is_latest(task.info.stage);
        match failure {
            TaskFailure::FetchFailed { output, reason } => {
                if is_news {
                    self.fail_fetch(id, output, &reason);
                }
                self.set_back(id, task.index, &reason);
            }
            TaskFailure::ShuffleMissing(shuffle) => {
                if is_news {
                    self.uncover_shuffle(task, shuffle);
                }
                self.set_back(id, task.index, &failure.to_string());
            }
            TaskFailure::ResultTooLarge => self.fail_for_result_size(id),
            TaskFailure::User(_) | TaskFailure::Transient(_) | TaskFailure::Fatal(_) | TaskFailure::Cancelled => {
                let host = self.placement.host_of(task.info.executor).cloned();
                self.charge_failure(task, host, failure);
            }
        }
    }

    /// Uses up one of a task's attempts, and tries it again if it has another.
    fn charge_failure(&mut self, task: &RunningTask, host: Option<Host>, cause: TaskFailure) {
        let (id, allowed) = (task.info.stage.id, self.policy.task_attempts);
        let host = host.filter(|_| self.policy.exclusion.is_some());
        let stage = self.stage_mut(id);
        let partition = &mut stage.partitions[task.index];
        partition.failures += 1;
        partition.user_failures += u32::from(matches!(cause, TaskFailure::User(_)));
        partition.failed_on.extend(host.map(|host| (task.info.executor, host)));
        let is_final = matches!(cause, TaskFailure::Fatal(_))
            || partition.user_failures >= allowed.max(1)
            || partition.failures >= allowed.max(LEAST_TRANSIENT_ATTEMPTS);
        if !is_final {
            tracing::warn!("partition {} of stage {id} is tried again: {cause}", task.info.partition);
            return self.queue_task(id, task.index);
        }
        let (attempts, rdd) = (partition.failures, stage.rdd.site.clone());
        self.abort_stage(id, &cause.to_string(), |action| Error::TaskFailed {
            action,
            stage: id.0,
            rdd: Box::new(rdd.clone()),
            partition: task.info.partition,
            attempts,
            cause: Box::new(cause.clone()),
        });
    }

    /// Queues a partition again without using up one of its attempts.
    fn set_back(&mut self, id: StageId, index: usize, reason: &str) {
        let Some(stage) = self.stages.get_mut(&id) else { return };
        stage.partitions[index].setbacks += 1;
        if stage.partitions[index].setbacks < MOST_SETBACKS {
            self.queue_task(id, index);
        } else {
            self.give_up_on_stage(id, &format!("lost the same work {MOST_SETBACKS} times, the last because {reason}"));
        }
    }

    /// Drops an output that a task of the stage's latest attempt could not read, and ends that attempt.
    fn fail_fetch(&mut self, id: StageId, output: OutputId, reason: &str) {
        let stage = self.stages.get_mut(&id).expect("its task has just ended");
        let mut suspects = vec![output];
        if let (Some(attempt), Some((shuffle, _))) = (&stage.attempt, self.map_outputs.find(output)) {
            let holder = ExecutorId(output.executor);
            stage.required.insert(shuffle);
            // A failure that the death of an executor has since explained is no sign that the stage is hopeless.
            stage.fetch_failures.retain(|&executor| self.placement.host_of(executor).is_some());
            stage.fetch_failures.push(holder);
            let failures = stage.fetch_failures.len();
            if failures >= self.policy.stage_attempts as usize {
                let reason = format!("could not read its input in {failures} attempts: {reason}");
                self.give_up_on_stage(id, &reason);
                return self.lose_outputs(suspects, true, &reason);
            }
            // A task stops at the first output that it cannot read, and there may be more than there are attempts. So
            // the second failure condemns the rest of the input on that executor, and the third all of it.
            if failures > 1 {
                let inputs = attempt.shuffles.keys().flat_map(|&shuffle| self.map_outputs.outputs(shuffle));
                suspects = inputs.filter(|other| failures > 2 || other.executor == output.executor).collect();
                suspects.sort_unstable_by_key(|output| output.task);
            }
            if let Some(host) = self.placement.host_of(holder).cloned() {
                self.strike(&host);
            }
        }
        tracing::warn!("stage {id} cannot read a map output, which will be computed again: {reason}");
        self.resubmit_stage(id, reason.to_owned());
        self.lose_outputs(suspects, true, reason);
    }

    /// Forgets map outputs. A stage that is still writing them gets those partitions back; a finished one comes back to
    /// life only when something needs it.
    fn lose_outputs(&mut self, outputs: impl IntoIterator<Item = OutputId>, is_reachable: bool, reason: &str) {
        let mut lost = Vec::new();
        for output in outputs {
            if let Some(map) = self.map_outputs.unregister(output) {
                lost.push(map);
                self.commands.extend(is_reachable.then_some(Command::RemoveOutput(output)));
            }
        }
        lost.sort_unstable();
        for (shuffle, partition) in lost {
            self.set_back(self.map_outputs.stage(shuffle), partition, reason);
        }
    }

    /// A task needed a shuffle that seemed hidden, so the cached partitions between the two are not there after all.
    fn uncover_shuffle(&mut self, task: &RunningTask, missing: ShuffleId) {
        let id = task.info.stage.id;
        let rdd = self.stages[&id].rdd.clone();
        let Some(input) = walk::scan_stage(&rdd, &self.cache).inputs.remove(&missing) else {
            return self.give_up_on_stage(id, &format!("asks for shuffle {missing}, which is not among its parents"));
        };
        let readers = walk::descendants(input.shuffle, [&*rdd]);
        let mut gone = Vec::new();
        // Should the user's mapping panic here, it does so again in the next task, which reports it.
        let _ = catch_panic(|| {
            walk::visit_partitions(&rdd, task.info.partition, |rdd, partition| {
                let holders = self.cache.locations(rdd.id, partition).filter(|_| readers.contains(&rdd.id));
                gone.extend(holders.map(|executor| (executor, CacheChange { rdd: rdd.id, partition, size: None })));
                ControlFlow::<()>::Continue(())
            })
        });
        gone.into_iter().for_each(|(executor, change)| self.change_cache(executor, change));
        self.stage_mut(id).required.insert(missing);
        self.resubmit_stage(id, format!("a cached partition is gone, so shuffle {missing} is needed again"));
    }

    pub(super) fn lose_executor(&mut self, executor: ExecutorId, loss: ExecutorLoss) {
        let Some(host) = self.placement.host_of(executor).cloned() else { return };
        let reason = format!("executor {executor} on {host} was lost: {}", loss.reason);
        let (caused_by_tasks, tasks) = (loss.caused_by_tasks, self.placement.remove_executor(executor));
        if tasks.is_empty() && !self.holds_data(executor) {
            tracing::debug!("{reason}");
        } else {
            tracing::warn!("{reason}");
        }
        self.publish(|_, time| Event::ExecutorLost { time, executor, loss });
        self.cache.remove_executor(executor);
        self.lose_outputs(self.map_outputs.outputs_on(executor).collect::<Vec<_>>(), false, &reason);
        let failure = TaskFailure::Transient(reason.clone());
        for id in tasks {
            match self.retire_task(id, Some(&failure), TaskMetrics::default()) {
                Some(task) if caused_by_tasks => self.charge_failure(&task, Some(host.clone()), failure.clone()),
                Some(task) => self.set_back(task.info.stage.id, task.index, &reason),
                None => {}
            }
        }
        self.last_loss = Some(reason);
    }

    /// A task has succeeded on this executor, so its failures on other hosts were not the task's fault.
    pub(super) fn blame_hosts(&mut self, failed_on: &[Avoid], succeeded_on: ExecutorId) {
        let mut lost = Vec::new();
        for (executor, host) in failed_on {
            if self.placement.host_of(succeeded_on) == Some(host) || lost.contains(executor) {
                continue;
            }
            self.strike(host);
            // A lost executor is one failure of its host, however many tasks went down with it.
            if self.placement.host_of(*executor).is_none() {
                lost.push(*executor);
                for partition in self.stages.values_mut().flat_map(|stage| &mut stage.partitions) {
                    partition.failed_on.retain(|(other, _)| other != executor);
                }
            }
        }
    }

    fn strike(&mut self, host: &Host) {
        let Some(exclusion) = self.policy.exclusion else { return };
        let until = self.now.saturating_add(exclusion);
        if self.placement.strike(host, self.now, until) {
            tracing::warn!("{host} keeps failing, and gets no tasks for {exclusion:?}");
            self.publish(|_, time| Event::HostExcluded { time, host: host.to_string(), until });
        }
    }
}
