//! A connection that a task reads on its own thread, so that bytes reach it with no hand-over in between.

use std::{
    io::{self, BufReader, ErrorKind, IoSlice, Read, Write},
    net::{SocketAddr, TcpStream},
    time::{Duration, Instant},
};

use rustls::ClientConnection;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    connection::{Transport, closed, silence},
    frame::{self, Assembly},
    greeting::{self, Greeting},
    tls,
};

/// How often a wait for a silent peer asks whether it still has a point.
const SECOND_THOUGHTS: Duration = Duration::from_millis(50);
/// rustls asks for one record at a time, which is too little for a system call.
const READ_AHEAD: usize = 128 << 10;

/// Ends a wait early by returning an error.
pub(crate) type Patience<'a> = &'a dyn Fn() -> io::Result<()>;

/// The asking end of a connection for data.
pub(crate) struct BlockingConnection {
    tls: ClientConnection,
    socket: BufReader<TcpStream>,
    timeout: Duration,
}

impl BlockingConnection {
    pub(crate) fn open(transport: &Transport, address: SocketAddr, patience: Patience) -> io::Result<Self> {
        let socket = TcpStream::connect_timeout(&address, transport.handshake_timeout.min(transport.timeout))?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(SECOND_THOUGHTS))?;
        socket.set_write_timeout(Some(SECOND_THOUGHTS))?;
        let tls = ClientConnection::new(transport.credentials.client.clone(), tls::server_name());
        let socket = BufReader::with_capacity(READ_AHEAD, socket);
        let mut connection = Self { tls: tls.map_err(io::Error::other)?, socket, timeout: transport.timeout };
        let mut theirs: Greeting = [0; _];
        connection
            .write(&greeting::write(transport.version, transport.timeout), patience)
            .map_err(greeting::explain)?;
        connection.reader(patience).read_exact(&mut theirs)?;
        greeting::read(&theirs)?;
        Ok(connection)
    }

    pub(crate) fn send(&mut self, message: &impl Serialize, patience: Patience) -> io::Result<()> {
        let mut frames = Vec::new();
        frame::write(message, &mut frames);
        self.write(&frames, patience)
    }

    pub(crate) fn receive<T: DeserializeOwned>(&mut self, patience: Patience) -> io::Result<T> {
        let mut reader = self.reader(patience);
        let mut message = Assembly::new(usize::MAX);
        while !message.is_whole() {
            let mut header = [0; _];
            reader.read_exact(&mut header)?;
            reader.read_exact(message.body(header)?)?;
        }
        message.decode()
    }

    /// The raw bytes that follow a message.
    pub(crate) fn reader<'a>(&'a mut self, patience: Patience<'a>) -> impl Read + Write {
        Plaintext { tls: &mut self.tls, socket: Patient { socket: &mut self.socket, timeout: self.timeout, patience } }
    }

    fn write(&mut self, bytes: &[u8], patience: Patience) -> io::Result<()> {
        let mut stream = self.reader(patience);
        stream.write_all(bytes)?;
        stream.flush()
    }
}

struct Plaintext<'a> {
    tls: &'a mut ClientConnection,
    socket: Patient<'a>,
}

impl Read for Plaintext<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        rustls::Stream::new(self.tls, &mut self.socket).read(buffer)
    }
}

impl Write for Plaintext<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        rustls::Stream::new(self.tls, &mut self.socket).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        rustls::Stream::new(self.tls, &mut self.socket).flush()
    }
}

/// A socket that waits until its peer has been silent too long, or its user has lost patience.
struct Patient<'a> {
    socket: &'a mut BufReader<TcpStream>,
    timeout: Duration,
    patience: Patience<'a>,
}

impl Patient<'_> {
    fn wait(&mut self, mut step: impl FnMut(&mut BufReader<TcpStream>) -> io::Result<usize>) -> io::Result<usize> {
        let start = Instant::now();
        loop {
            (self.patience)()?;
            match step(self.socket) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock && start.elapsed() < self.timeout => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(silence(self.timeout)),
                result => return result,
            }
        }
    }
}

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.wait(|socket| socket.read(buffer))? {
            0 => Err(closed()),
            count => Ok(count),
        }
    }
}

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wait(|socket| socket.get_mut().write(bytes))
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.wait(|socket| socket.get_mut().write_vectored(slices))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
