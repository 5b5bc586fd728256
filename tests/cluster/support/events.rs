//! A record of what a scheduler did.

use std::sync::{Arc, Mutex};

use firesteel::dag_scheduler::{Event, ExecutorInfo, ExecutorLoss, Listener, TaskInfo, TaskOutcome};

use super::wait_until;

#[derive(Clone, Default)]
pub struct Events(Arc<Mutex<Vec<Event>>>);

impl Events {
    pub fn listener(&self) -> impl Listener + use<> {
        let events = self.clone();
        move |event: &Event| events.0.lock().unwrap().push(event.clone())
    }

    pub fn pick<T>(&self, pick: impl FnMut(&Event) -> Option<T>) -> Vec<T> {
        self.0.lock().unwrap().iter().filter_map(pick).collect()
    }

    pub fn clear(&self) {
        self.0.lock().unwrap().clear();
    }

    pub fn ended_tasks(&self) -> Vec<(TaskInfo, TaskOutcome)> {
        self.pick(|event| match event {
            Event::TaskEnded { task, outcome, .. } => Some((*task, outcome.clone())),
            _ => None,
        })
    }

    /// The tasks of a stage that succeeded.
    pub fn successes(&self, stage: u64) -> Vec<TaskInfo> {
        let ended = self.ended_tasks().into_iter();
        ended
            .filter(|(task, end)| task.stage.id.0 == stage && *end == TaskOutcome::Succeeded)
            .map(|end| end.0)
            .collect()
    }

    pub fn added(&self) -> Vec<ExecutorInfo> {
        self.pick(|event| match event {
            Event::ExecutorAdded { executor, .. } => Some(executor.clone()),
            _ => None,
        })
    }

    pub fn lost(&self) -> Vec<(firesteel::ExecutorId, ExecutorLoss)> {
        self.pick(|event| match event {
            Event::ExecutorLost { executor, loss, .. } => Some((*executor, loss.clone())),
            _ => None,
        })
    }

    #[track_caller]
    pub fn wait_for_executors(&self, ever_added: usize) {
        wait_until("executors", || self.added().len() >= ever_added);
    }
}
