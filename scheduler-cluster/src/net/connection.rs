//! Opening a connection, and reading from it.

use std::{io, net::SocketAddr, sync::LazyLock, time::Duration};

use firesteel_rdd_core::Secret;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufWriter, ReadHalf},
    net::{TcpStream, ToSocketAddrs},
    runtime::{Builder, Runtime},
    task::JoinSet,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::{
    frame::{self, Assembly},
    greeting::{self, Greeting},
    intake::Intake,
    sender::Sender,
    tls::{self, Credentials, Stream},
};

/// This many heartbeats are due within the peer's timeout.
const BEATS_PER_TIMEOUT: u32 = 10;

/// The thread that writes this process's heartbeats. It never runs the user's code or waits for the scheduler, so
/// neither can make the process look dead.
static HEART: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("firesteel-heart").enable_time().build();
    runtime.expect("a runtime without I/O opens nothing")
});

/// What a process needs to talk to the others that share a secret.
#[derive(Clone)]
pub(crate) struct Transport {
    pub(super) credentials: Credentials,
    /// How long a peer may be silent.
    pub(super) timeout: Duration,
    /// How long it may take over TLS and its greeting.
    pub(super) handshake_timeout: Duration,
    pub(super) message_limit: usize,
    pub(super) version: &'static str,
}

impl Transport {
    /// For the processes of one application, whose messages are as large as its data.
    pub(crate) fn new(secret: &Secret, timeout: Duration) -> Self {
        Self {
            credentials: Credentials::new(secret),
            timeout,
            handshake_timeout: Duration::from_secs(10),
            message_limit: usize::MAX,
            version: greeting::VERSION,
        }
    }

    /// For talking to or as the master, which never carries data.
    pub(crate) fn for_offers(secret: &Secret, timeout: Duration) -> Self {
        Self { message_limit: 16 << 20, ..Self::new(secret, timeout) }
    }

    pub(crate) async fn connect(&self, address: impl ToSocketAddrs) -> io::Result<Connection> {
        let connector = TlsConnector::from(self.credentials.client.clone());
        self.handshake(async {
            let socket = TcpStream::connect(address).await?;
            socket.set_nodelay(true)?;
            Ok(connector.connect(tls::server_name(), socket).await?.into())
        })
        .await
    }

    pub(super) async fn accept(&self, socket: TcpStream) -> io::Result<Connection> {
        socket.set_nodelay(true)?;
        let acceptor = TlsAcceptor::from(self.credentials.server.clone());
        let widen = |tls: &mut rustls::ServerConnection| tls.set_buffer_limit(Some(tls::WRITE_AHEAD));
        self.handshake(async { Ok(acceptor.accept_with(socket, widen).await?.into()) }).await
    }

    async fn handshake(&self, tls: impl Future<Output = io::Result<Stream>>) -> io::Result<Connection> {
        let steps = async {
            let mut stream = tls.await?;
            stream.write_all(&greeting::write(self.version, self.timeout)).await?;
            stream.flush().await?;
            let mut theirs: Greeting = [0; _];
            stream.read_exact(&mut theirs).await?;
            let beat = (greeting::read(&theirs)? / BEATS_PER_TIMEOUT).max(Duration::from_millis(1));
            let local_address = stream.get_ref().0.local_addr()?;
            let limits = Limits { silence: self.timeout, message: self.message_limit };
            Ok(Connection { stream: BufWriter::with_capacity(16 << 10, stream), local_address, beat, limits })
        };
        let outcome = timeout(self.handshake_timeout, steps).await.map_err(|_| silence(self.handshake_timeout))?;
        outcome.map_err(greeting::explain)
    }
}

#[derive(Clone, Copy)]
struct Limits {
    silence: Duration,
    message: usize,
}

/// A connection to a peer that has the same secret and version. What is written waits for a [`flush`](Self::flush).
pub(crate) struct Connection {
    stream: BufWriter<Stream>,
    local_address: SocketAddr,
    beat: Duration,
    limits: Limits,
}

impl Connection {
    /// This end's address, and so that of the interface which reaches the peer.
    pub(crate) fn local_address(&self) -> SocketAddr {
        self.local_address
    }

    pub(crate) async fn write(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut frames = Vec::new();
        frame::write(message, &mut frames);
        self.write_raw(&frames).await
    }

    pub(crate) async fn write_raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.write_all(bytes).await
    }

    pub(crate) async fn flush(&mut self) -> io::Result<()> {
        self.stream.flush().await
    }

    pub(crate) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.write(message).await?;
        self.flush().await
    }

    pub(crate) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        receive(&mut self.stream, self.limits, None).await
    }

    /// Waits for a message from a peer that sends no heartbeats.
    pub(crate) async fn receive_within<T: DeserializeOwned>(&mut self, silence: Duration) -> io::Result<T> {
        receive(&mut self.stream, Limits { silence, ..self.limits }, None).await
    }

    /// Keeps the peer from giving up while a reply is being prepared.
    pub(crate) async fn beat_during<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        tokio::pin!(work);
        loop {
            if let Ok(done) = timeout(self.beat, &mut work).await {
                return Ok(done);
            }
            self.write_raw(&frame::HEARTBEAT).await?;
            self.flush().await?;
        }
    }

    /// Makes this a connection for control, with heartbeats. It closes when the receiver drops.
    pub(crate) fn split<Out: Serialize + 'static>(self) -> (Sender<Out>, Receiver) {
        let (reader, writer) = tokio::io::split(self.stream.into_inner());
        let (sender, pump) = Sender::new(writer, self.beat);
        let mut tasks = JoinSet::new();
        tasks.spawn_on(pump, HEART.handle());
        (sender, Receiver { reader, limits: self.limits, _pump: tasks })
    }
}

/// The reading half of a connection for control.
pub(crate) struct Receiver {
    reader: ReadHalf<Stream>,
    limits: Limits,
    _pump: JoinSet<io::Result<()>>,
}

impl Receiver {
    /// The next message, or why there will be no more. Cancelling this loses the connection's place.
    pub(crate) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        receive(&mut self.reader, self.limits, None).await
    }

    /// The same, but a long message waits for room in `intake`.
    pub(crate) async fn receive_through<T: DeserializeOwned>(&mut self, intake: &Intake) -> io::Result<T> {
        receive(&mut self.reader, self.limits, Some(intake)).await
    }

    /// Hands each message to `handle`, and returns why there are no more.
    pub(crate) async fn for_each<T: DeserializeOwned>(&mut self, mut handle: impl FnMut(T)) -> io::Error {
        loop {
            match self.receive().await {
                Ok(message) => handle(message),
                Err(error) => return error,
            }
        }
    }
}

async fn receive<T: DeserializeOwned>(
    reader: &mut (impl AsyncRead + Unpin),
    limits: Limits,
    intake: Option<&Intake>,
) -> io::Result<T> {
    let (mut message, mut claim) = (Assembly::new(limits.message), intake.map(Intake::claim));
    while !message.is_whole() {
        if let Some(claim) = claim.as_mut().filter(|_| message.has_begun()) {
            claim.grow().await;
        }
        let mut header = [0; _];
        fill(reader, &mut header, limits.silence).await?;
        fill(reader, message.body(header)?, limits.silence).await?;
    }
    message.decode()
}

/// Any progress counts as a sign of life, so a large message on a slow network is not taken for silence.
async fn fill(reader: &mut (impl AsyncRead + Unpin), mut buffer: &mut [u8], patience: Duration) -> io::Result<()> {
    while !buffer.is_empty() {
        match timeout(patience, reader.read(buffer)).await.map_err(|_| silence(patience))? {
            Ok(0) => return Err(closed()),
            Ok(count) => buffer = &mut buffer[count..],
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Err(closed()),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub(super) fn silence(time: Duration) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("nothing was heard from it for {time:?}"))
}

pub(super) fn closed() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the connection closed")
}
