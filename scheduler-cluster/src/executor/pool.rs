//! Connections for data that are kept between uses.

use std::{collections::VecDeque, time::Instant};

use firesteel_rdd_core::ExecutorId;
use parking_lot::Mutex;

use crate::{net::BlockingConnection, protocol::POOL_IDLE};

/// Bounds the descriptors and buffers that idle connections hold, however large the cluster.
const MOST_IDLE: usize = 256;

/// Idle connections, with the most recently used last.
#[derive(Default)]
pub(super) struct Pool(Mutex<VecDeque<(ExecutorId, Instant, BlockingConnection)>>);

impl Pool {
    pub(super) fn take(&self, peer: ExecutorId) -> Option<BlockingConnection> {
        let mut idle = self.0.lock();
        while idle.pop_front_if(|(_, since, _)| since.elapsed() > POOL_IDLE).is_some() {}
        let index = idle.iter().rposition(|(other, ..)| *other == peer)?;
        idle.remove(index).map(|(.., connection)| connection)
    }

    /// The connection must have no reply left to read.
    pub(super) fn put(&self, peer: ExecutorId, connection: BlockingConnection) {
        let mut idle = self.0.lock();
        idle.push_back((peer, Instant::now(), connection));
        if idle.len() > MOST_IDLE {
            idle.pop_front();
        }
    }

    pub(super) fn forget(&self, peer: ExecutorId) {
        self.0.lock().retain(|(other, ..)| *other != peer);
    }
}
