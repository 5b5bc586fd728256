//! The rules that a scheduler's events must keep, checked as each comes out.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_dag_scheduler::{Event, JobId, Outcome, StageAttempt, StageId, TaskInfo, TaskOutcome};
use firesteel_rdd_core::{ExecutorId, RddId, TaskFailure, TaskId};

use crate::network::Network;

#[derive(Default)]
pub struct Audit {
    /// Each running job, and whether a stage has failed while it ran.
    jobs: BTreeMap<JobId, bool>,
    /// Each stage that has an attempt running, with its last RDD.
    stages: BTreeMap<StageId, (StageAttempt, RddId)>,
    started: BTreeSet<StageAttempt>,
    tasks: BTreeMap<TaskId, TaskInfo>,
    killed: BTreeSet<TaskId>,
    executors: BTreeSet<ExecutorId>,
}

impl Audit {
    pub fn check(&mut self, event: Event, net: &mut Network) {
        match event {
            Event::JobStarted { job, stages, .. } => {
                assert!(stages.iter().all(|stage| stage.parents.iter().all(|&parent| parent < stage.id)));
                stages.iter().filter(|stage| stage.is_skipped).for_each(|_| net.note("stage skipped"));
                self.jobs.insert(job, false);
            }
            Event::JobEnded { job, outcome, .. } => {
                let has_recovered = self.jobs.remove(&job).expect("a job ends once");
                net.note(match outcome {
                    Outcome::Succeeded if has_recovered => "job succeeded after recovery",
                    Outcome::Succeeded => "job succeeded",
                    Outcome::Failed(_) => "job failed",
                    Outcome::Cancelled => "job cancelled",
                });
            }
            Event::StageStarted { job, stage, tasks, info, .. } => {
                assert!(self.jobs.contains_key(&job), "stage {stage} runs for a job that has ended");
                assert!(tasks > 0, "stage {stage} has nothing to do");
                assert!(self.started.insert(stage), "stage {stage} starts twice");
                let last = info.rdds.last().expect("a stage has an RDD").id;
                assert_eq!(self.stages.insert(stage.id, (stage, last)), None, "two attempts run at once");
            }
            Event::StageEnded { stage, outcome, .. } => {
                assert_eq!(self.stages.remove(&stage.id).map(|(running, _)| running), Some(stage));
                if let Outcome::Failed(reason) = outcome {
                    self.jobs.values_mut().for_each(|has_recovered| *has_recovered = true);
                    reason.contains("gave other records").then(|| net.note("readers redone"));
                }
            }
            Event::TaskStarted { task, .. } => self.check_launch(task, net),
            Event::TaskEnded { task, outcome, .. } => {
                assert_eq!(self.tasks.remove(&task.id), Some(task), "a task ends once");
                assert_eq!(self.killed.remove(&task.id), outcome == TaskOutcome::Killed);
                net.note(match outcome {
                    TaskOutcome::Failed(TaskFailure::FetchFailed { .. }) => "fetch failed",
                    TaskOutcome::Failed(TaskFailure::ShuffleMissing(_)) => "hidden shuffle needed",
                    TaskOutcome::Failed(_) => "task failed",
                    TaskOutcome::Killed => "task killed",
                    TaskOutcome::Succeeded => "task succeeded",
                });
            }
            Event::ExecutorAdded { executor, .. } => assert!(self.executors.insert(executor.id)),
            Event::ExecutorLost { executor, .. } => {
                assert!(self.executors.remove(&executor), "an executor is lost once");
                net.note("executor lost");
            }
            Event::HostExcluded { .. } => net.note("host excluded"),
            _ => {}
        }
    }

    fn check_launch(&mut self, task: TaskInfo, net: &mut Network) {
        assert_eq!(self.stages.get(&task.stage.id).map(|&(running, _)| running), Some(task.stage));
        if task.executor == ExecutorId::DRIVER {
            net.note("task in driver");
        } else {
            assert!(self.executors.contains(&task.executor), "{task:?} is on an executor that is gone");
        }
        let is_rival = |other: &&TaskInfo| (other.stage.id, other.partition) == (task.stage.id, task.partition);
        let rivals = self.tasks.values().filter(is_rival).filter(|other| !self.killed.contains(&other.id));
        assert_eq!(rivals.count(), usize::from(task.is_speculative), "{task:?} repeats work");
        task.is_speculative.then(|| net.note("speculative task"));
        self.tasks.insert(task.id, task);
    }

    pub fn check_kill(&mut self, task: TaskId) {
        assert!(self.tasks.contains_key(&task) && self.killed.insert(task), "only a running task is killed, once");
    }

    /// The last RDD of a running stage.
    pub fn rdd_of(&self, stage: StageId) -> RddId {
        self.stages[&stage].1
    }

    pub fn check_the_end(&self) {
        assert_eq!((self.jobs.len(), self.stages.len(), self.tasks.len()), (0, 0, 0), "something never ended");
    }
}
