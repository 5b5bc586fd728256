//! What a driver asks of whatever starts its executors.

use std::{
    io::{self, Write},
    net::IpAddr,
    sync::Arc,
};

use async_trait::async_trait;
use firesteel_dag_scheduler::ExecutorLoss;
use firesteel_rdd_core::{ExecutorId, Result};
use tokio::{sync::mpsc::UnboundedReceiver, task::spawn_blocking};

use super::roster::Roster;
use crate::{application::Application, news::News};

/// Starts executors for one driver, and replaces those that are lost.
///
/// Its methods run on the driver's one thread for I/O, so they must not block.
#[async_trait]
pub trait Launcher: Send + 'static {
    /// Reaches the system that will start executors. An error here is the error of making the context.
    async fn connect(&mut self) -> Result<Site>;

    /// Keeps the driver supplied until [`DriverLink::news`] ends, and then removes whatever it has made.
    ///
    /// The context is not made until this has called [`DriverLink::set_capacity`] or [`DriverLink::give_up`].
    async fn run(self: Box<Self>, application: Application, driver: DriverLink);
}

/// What a driver must know of a cluster before it starts.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// An address of this machine that executors can reach. The driver listens there unless it is told otherwise.
    pub interface: IpAddr,
    /// If the cluster is this driver's alone, how many executors must be ready before the context is made. Such a
    /// driver keeps its executors while it is idle.
    pub own_executors: Option<usize>,
}

/// A launcher's line to its driver.
pub struct DriverLink {
    pub(super) news: UnboundedReceiver<Option<News>>,
    pub(super) roster: Arc<Roster>,
}

impl DriverLink {
    /// The next piece of news, or `None` once the driver has stopped. It is safe to cancel.
    pub async fn news(&mut self) -> Option<News> {
        self.news.recv().await.flatten()
    }

    /// Says how many CPUs the driver can expect, which is its default number of partitions.
    pub fn set_capacity(&self, cpus: usize) {
        self.roster.status.send_modify(|status| status.capacity = Some(cpus));
    }

    /// Promises to say why this executor ends. If its supervisor is stopped or vanishes, the driver waits to hear.
    pub fn watch_over(&self, executor: ExecutorId) {
        self.roster.seat(executor).send_modify(|seat| seat.is_watched = true);
    }

    /// Says that an executor has ended, or is to be turned away.
    pub fn executor_lost(&self, executor: ExecutorId, loss: ExecutorLoss) {
        self.roster.lose(executor, loss);
    }

    /// Tells the user of a trouble that need not stop the job.
    pub fn warn(&self, trouble: &str) {
        // Straight to stderr, since most programs have no subscriber for `tracing`; and aside, since that may stall.
        let line = format!("warning: {trouble}\n");
        drop(spawn_blocking(move || io::stderr().write_all(line.as_bytes())));
    }

    /// Says why executors are not coming, for the error of a job that waits too long for one.
    pub fn explain_wait(&self, reason: &str) {
        self.roster.scheduler.explain_wait(reason);
    }

    /// Fails the jobs that are running, and every later one until an executor turns up after all or
    /// [`hope_again`](Self::hope_again) is called.
    pub fn give_up(&self, reason: &str) {
        self.roster.status.send_modify(|status| status.despair = Some(reason.to_owned()));
        self.roster.scheduler.fail_jobs(reason);
    }

    /// Lets later jobs wait for an executor again.
    pub fn hope_again(&self) {
        self.roster.status.send_modify(|status| status.despair = None);
    }
}
