//! Accepting connections, with a bound on what strangers can use up.

use std::{fmt::Display, io, net::SocketAddr, sync::Arc, time::Duration};

use firesteel_rdd_core::{Error, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, ToSocketAddrs},
    sync::Semaphore,
    task::JoinSet,
};

use super::connection::{Connection, Transport};

/// The most connections that have yet to prove themselves. Others wait in the kernel's backlog.
const HANDSHAKES: usize = 256;
/// How long to hold off when `accept` fails, as it does while the process has no descriptor to spare.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    transport: Transport,
}

impl Listener {
    pub(crate) async fn bind(address: impl ToSocketAddrs + Display, transport: Transport) -> Result<Self> {
        raise_descriptor_limit();
        let refuse = |error: io::Error| Error::Io(format!("cannot listen on {address}: {error}"));
        let socket = TcpListener::bind(&address).await.map_err(refuse)?;
        Ok(Self { address: socket.local_addr().map_err(refuse)?, socket, transport })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// Runs `handle` on each connection that passes the handshake. Dropping the future closes them all.
    pub(crate) async fn serve<F>(self, handle: impl Fn(Connection) -> F + Clone + Send + 'static) -> !
    where
        F: Future<Output = io::Result<()>> + Send,
    {
        let handshakes = Arc::new(Semaphore::new(HANDSHAKES));
        let mut connections = JoinSet::new();
        loop {
            let permit = handshakes.clone().acquire_owned().await;
            let accepted = self.socket.accept().await;
            while connections.try_join_next().is_some() {}
            let Ok((socket, peer)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept")) else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let (transport, handle) = (self.transport.clone(), handle.clone());
            connections.spawn(async move {
                let connection = transport.accept(socket).await;
                drop(permit);
                match connection.map(handle) {
                    Ok(work) => _ = work.await.inspect_err(|error| tracing::debug!(%peer, %error, "connection ended")),
                    Err(error) => tracing::warn!("refused a connection from {peer}: {error}"),
                }
            });
        }
    }
}

/// The usual soft limit of 1,024 descriptors would hold a cluster to a few hundred processes.
fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
