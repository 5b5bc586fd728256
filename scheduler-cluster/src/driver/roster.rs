//! The driver's record of its executors.

use std::{
    collections::{HashMap, HashSet},
    net::SocketAddr,
    time::Duration,
};

use firesteel_dag_scheduler::{ExecutorInfo, ExecutorLoss, SchedulerHandle, StageAttempt};
use firesteel_rdd_core::ExecutorId;
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc::UnboundedSender, watch},
    time::timeout,
};

use crate::{net::Sender, news::News, protocol::ToExecutor};

/// Who is here, and everyone who must hear when that changes.
pub(super) struct Roster {
    pub scheduler: SchedulerHandle,
    pub status: watch::Sender<Status>,
    /// The executors that can take tasks. The scheduler takes this lock, so it is never held while calling that.
    pub ready: Mutex<HashMap<ExecutorId, Executor>>,
    /// Every executor that has been heard of. Those that are gone stay, so that none of them can come back.
    seats: Mutex<HashMap<ExecutorId, watch::Sender<Seat>>>,
    news: UnboundedSender<Option<News>>,
}

/// How far the cluster has come up.
#[derive(Default)]
pub(super) struct Status {
    pub capacity: Option<usize>,
    pub ready: usize,
    /// Why no executor can be had.
    pub despair: Option<String>,
}

pub(super) struct Executor {
    pub sender: Sender<ToExecutor>,
    pub block_server: SocketAddr,
    /// The stages whose code it has.
    pub stages: HashSet<StageAttempt>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Seat {
    /// An agent is watching it, and will say why it ends.
    pub is_supervised: bool,
    /// The launcher will say why it ends, even if its supervisor cannot.
    pub is_watched: bool,
    pub is_spawned: bool,
    pub has_registered: bool,
    /// Its output is being written, which may be held up by whatever reads the driver's.
    pub is_printing: bool,
    pub is_gone: bool,
}

impl Roster {
    pub(super) fn new(scheduler: SchedulerHandle, news: UnboundedSender<Option<News>>) -> Self {
        Self { scheduler, status: watch::Sender::default(), ready: Mutex::default(), seats: Mutex::default(), news }
    }

    pub(super) fn seat(&self, id: ExecutorId) -> watch::Sender<Seat> {
        self.seats.lock().entry(id).or_default().clone()
    }

    /// Completes when the executor is gone.
    pub(super) async fn gone(&self, id: ExecutorId) {
        let _ = self.seat(id).subscribe().wait_for(|seat| seat.is_gone).await;
    }

    /// Waits for executors to go, but for no longer than `patience` unless what they printed is still being written.
    pub(super) async fn see_off(&self, executors: &[ExecutorId], patience: Duration) {
        let all_gone = async || {
            for &id in executors {
                self.gone(id).await;
            }
        };
        let is_printing = |&id: &ExecutorId| self.seat(id).borrow().is_printing;
        while timeout(patience, all_gone()).await.is_err() && executors.iter().any(is_printing) {}
    }

    pub(super) fn add(&self, info: ExecutorInfo, executor: Executor) {
        tracing::debug!("executor {} on {} is ready", info.id, info.host);
        self.seat(info.id).send_modify(|seat| seat.has_registered = true);
        self.ready.lock().insert(info.id, executor);
        self.tell_launcher(News::ExecutorReady(info.id));
        self.scheduler.executor_added(info);
        let ready = self.ready.lock().len();
        self.status.send_modify(|status| (status.ready, status.despair) = (ready, None));
    }

    /// Asks an executor to exit. It keeps its seat until it has, so that the last that it printed is not lost.
    pub(super) fn dismiss(&self, id: ExecutorId, reason: &str) {
        let loss = ExecutorLoss { reason: reason.to_owned(), caused_by_tasks: false };
        match self.retire(id, &loss) {
            Some(executor) => executor.sender.send(&ToExecutor::Stop),
            None => self.lose(id, loss),
        }
    }

    /// Closes the connections to an executor and to its agent, which kills it. Only the first loss of each counts.
    pub(super) fn lose(&self, id: ExecutorId, loss: ExecutorLoss) {
        if self.seat(id).send_if_modified(|seat| !std::mem::replace(&mut seat.is_gone, true)) {
            self.retire(id, &loss);
            self.tell_launcher(News::ExecutorGone { executor: id, reason: loss.reason });
        }
    }

    /// The executors that have not yet gone.
    pub(super) fn present(&self) -> Vec<ExecutorId> {
        self.seats.lock().iter().filter(|(_, seat)| !seat.borrow().is_gone).map(|(&id, _)| id).collect()
    }

    pub(super) fn tell_launcher(&self, news: News) {
        let _ = self.news.send(Some(news));
    }

    pub(super) fn stop_launcher(&self) {
        let _ = self.news.send(None);
    }

    fn retire(&self, id: ExecutorId, loss: &ExecutorLoss) -> Option<Executor> {
        let executor = self.ready.lock().remove(&id)?;
        // The scheduler hears first, so that the fetch failures which follow tell it nothing new.
        self.scheduler.executor_lost(id, loss.clone());
        self.ready.lock().values().for_each(|peer| peer.sender.send(&ToExecutor::PeerLost(id)));
        Some(executor)
    }
}
