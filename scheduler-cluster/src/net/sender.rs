//! Sending without waiting, from any thread.
//!
//! Waking another thread costs more than writing a small message. So the thread that sends one writes it to the socket
//! itself, and leaves to the connection's pump only what is large or does not fit.

use std::{
    io,
    marker::PhantomData,
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use tokio::{
    io::{AsyncWrite, AsyncWriteExt, WriteHalf},
    sync::Notify,
    time::timeout,
};

use super::{frame, tls::Stream};

/// The most that a sending thread encrypts itself.
const DIRECT_LIMIT: usize = 64 << 10;
/// [`Sender::send_paced`] waits while more than this is queued.
const BACKLOG_LIMIT: usize = 1 << 20;

/// The writing half of a connection for control. Once that has closed, messages are dropped: the receiver says why.
pub(crate) struct Sender<T> {
    outbox: Arc<Outbox>,
    messages: PhantomData<fn(&T)>,
}

struct Outbox {
    state: Mutex<State>,
    has_work: Notify,
    drained: Condvar,
}

struct State {
    queued: Vec<u8>,
    /// Absent while the pump is using it.
    writer: Option<WriteHalf<Stream>>,
    is_closed: bool,
}

impl<T: Serialize> Sender<T> {
    /// The sender, and the pump that must run for as long as the connection is to stay open.
    pub(super) fn new(
        writer: WriteHalf<Stream>,
        beat: Duration,
    ) -> (Self, impl Future<Output = io::Result<()>> + use<T>) {
        let state = Mutex::new(State { queued: Vec::new(), writer: Some(writer), is_closed: false });
        let outbox = Arc::new(Outbox { state, has_work: Notify::new(), drained: Condvar::new() });
        (Self { outbox: outbox.clone(), messages: PhantomData }, Pump(outbox).run(beat))
    }

    pub(crate) fn send(&self, message: &T) {
        self.queue(message);
        self.flush();
    }

    /// Blocks while the peer is behind, for messages that the user's code can make without end.
    pub(crate) fn send_paced(&self, message: &T) {
        self.outbox.drained.wait_while(&mut self.outbox.state.lock(), |state| state.queued.len() > BACKLOG_LIMIT);
        self.send(message);
    }

    /// Whether the peer has yet to make room for something that was sent.
    pub(crate) fn is_behind(&self) -> bool {
        let state = self.outbox.state.lock();
        state.writer.is_none() && !state.is_closed
    }

    /// Adds a message that goes with the next flush or heartbeat.
    pub(crate) fn queue(&self, message: &T) {
        let mut frames = Vec::new();
        frame::write(message, &mut frames);
        let mut state = self.outbox.state.lock();
        match (state.is_closed, state.queued.is_empty()) {
            (true, _) => {}
            (false, true) => state.queued = frames,
            (false, false) => state.queued.extend_from_slice(&frames),
        }
    }

    pub(crate) fn flush(&self) {
        let State { queued, writer: Some(writer), .. } = &mut *self.outbox.state.lock() else { return };
        if queued.is_empty() {
            return;
        }
        let context = &mut Context::from_waker(Waker::noop());
        if queued.len() <= DIRECT_LIMIT
            && let Poll::Ready(Ok(count)) = Pin::new(&mut *writer).poll_write(context, queued)
        {
            queued.drain(..count);
            if queued.is_empty() && Pin::new(writer).poll_flush(context).is_ready() {
                return;
            }
        }
        self.outbox.has_work.notify_one();
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self { outbox: self.outbox.clone(), messages: PhantomData }
    }
}

/// Senders are equal if they write to the same connection.
impl<T> PartialEq for Sender<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.outbox, &other.outbox)
    }
}

/// Writes what senders could not, and heartbeats. Dropping it lets go of the socket.
struct Pump(Arc<Outbox>);

impl Pump {
    async fn run(self, beat: Duration) -> io::Result<()> {
        loop {
            if timeout(beat, self.0.has_work.notified()).await.is_err() {
                self.0.state.lock().queued.extend_from_slice(&frame::HEARTBEAT);
            }
            let mut writer = self.0.state.lock().writer.take().expect("only the pump takes the writer");
            loop {
                let batch = mem::take(&mut self.0.state.lock().queued);
                self.0.drained.notify_all();
                writer.write_all(&batch).await?;
                writer.flush().await?;
                let mut state = self.0.state.lock();
                if state.queued.is_empty() {
                    state.writer = Some(writer);
                    break;
                }
            }
        }
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        *self.0.state.lock() = State { queued: Vec::new(), writer: None, is_closed: true };
        self.0.drained.notify_all();
    }
}
