//! One try at running one executor, as a platform sees it.

use async_trait::async_trait;
use firesteel_dag_scheduler::ExecutorLoss;
use firesteel_rdd_core::ExecutorId;
use tokio::sync::{mpsc::UnboundedSender, watch};

use crate::ticket::{Order, Place};

/// A system that starts processes on other machines.
#[async_trait]
pub(crate) trait Platform: Send + Sync + 'static {
    /// Runs a lone agent with the attempt's order until it ends or is [unwanted](Attempt::unwanted), removes whatever
    /// that made, and returns why it ended.
    async fn run(&self, attempt: &Attempt) -> ExecutorLoss;

    /// The words that follow "an executor could not start".
    fn locate(&self, place: &Place) -> String;
}

/// Why an executor has not come yet. Of several, the greatest is the one to report.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Delay {
    /// A step that every start goes through.
    Usual(String),
    /// A trouble that the system keeps trying to get past. The user is warned.
    #[cfg_attr(not(feature = "kubernetes"), allow(dead_code))]
    Stuck(String),
}

/// What the driver makes of an executor.
#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    pub has_been_in_touch: bool,
    pub is_gone: bool,
}

pub(crate) struct Attempt {
    pub order: Order,
    /// Closes when the driver stops.
    standing: watch::Receiver<Standing>,
    delays: UnboundedSender<(ExecutorId, Delay)>,
}

impl Attempt {
    pub(super) fn new(
        order: Order,
        standing: watch::Receiver<Standing>,
        delays: UnboundedSender<(ExecutorId, Delay)>,
    ) -> Self {
        Self { order, standing, delays }
    }

    pub(crate) fn report(&self, delay: Delay) {
        let _ = self.delays.send((self.order.executor, delay));
    }

    /// Completes when the driver has lost or dismissed the executor, or has stopped.
    pub(crate) async fn unwanted(&self) -> ExecutorLoss {
        let _ = self.standing.clone().wait_for(|standing| standing.is_gone).await;
        ExecutorLoss { reason: "its driver let it go".to_owned(), caused_by_tasks: false }
    }

    /// Whether the agent has reached the driver. If so, it may have files to remove, and ends by itself once unwanted.
    pub(crate) fn has_been_in_touch(&self) -> bool {
        self.standing.borrow().has_been_in_touch
    }
}
