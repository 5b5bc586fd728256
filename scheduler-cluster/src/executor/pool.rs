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
        let now = Instant::now();
        idle.retain(|(_, asked_at, _)| now - *asked_at <= POOL_IDLE);
        let index = idle.iter().rposition(|(other, ..)| *other == peer)?;
        idle.remove(index).map(|(.., connection)| connection)
    }

    /// The connection must have no reply left to read. Its age counts from when its last request was sent, because the
    /// peer's wait for the next one may have begun long before the reply was read.
    pub(super) fn put(&self, peer: ExecutorId, asked_at: Instant, connection: BlockingConnection) {
        let mut idle = self.0.lock();
        idle.push_back((peer, asked_at, connection));
        if idle.len() > MOST_IDLE {
            idle.pop_front();
        }
    }

    pub(super) fn forget(&self, peer: ExecutorId) {
        self.0.lock().retain(|(other, ..)| *other != peer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::{Listener, Transport};

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_connection_whose_reply_was_read_late_is_not_used_again() {
        let transport = Transport::new(&crate::secret::generate(), POOL_IDLE);
        let listener = Listener::bind("127.0.0.1:0", transport.clone()).await.unwrap();
        let (address, pool, peer) = (listener.address(), Pool::default(), ExecutorId(1));
        tokio::spawn(listener.serve(|mut connection| async move { connection.receive().await }));
        for asked_at in [Instant::now(), Instant::now() - POOL_IDLE * 2] {
            pool.put(peer, asked_at, BlockingConnection::open(&transport, address, &|| Ok(())).unwrap());
        }
        assert!(pool.take(peer).is_some() && pool.take(peer).is_none());
    }
}
