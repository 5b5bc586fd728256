//! Passing on what an executor prints.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, PipeWriter, Read},
    mem,
    sync::Arc,
    thread,
};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    net::Sender,
    protocol::{FromSupervisor, Stream},
};

/// A longer line is broken.
const LONGEST_LINE: usize = 64 << 10;
const TAIL_BYTES: usize = 1 << 10;

/// Copies one of an executor's streams to its driver, and remembers how it ends.
pub(super) struct Relay {
    tail: Arc<Mutex<VecDeque<u8>>>,
    ended: watch::Receiver<()>,
}

impl Relay {
    /// The relay, and the pipe for the executor to write to. One that prints faster than its driver does is slowed.
    pub(super) fn start(stream: Stream, driver: Sender<FromSupervisor>) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let (running, ended) = watch::channel(());
        let relay = Self { tail: Arc::default(), ended };
        let tail = relay.tail.clone();
        thread::Builder::new().name("firesteel-output".to_owned()).spawn(move || {
            let _running = running;
            let (mut reader, mut lines) = (BufReader::with_capacity(LONGEST_LINE, reader), Vec::new());
            while (&mut reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut lines).is_ok_and(|count| count > 0) {
                if !lines.ends_with(b"\n") {
                    lines.push(b'\n');
                }
                if !reader.buffer().contains(&b'\n') {
                    remember(&mut tail.lock(), &lines);
                    driver.send_paced(&FromSupervisor::Printed { stream, lines: mem::take(&mut lines) });
                }
            }
        })?;
        Ok((relay, writer))
    }

    /// Waits until everything has been passed on, and every process has closed the pipe.
    pub(super) async fn ended(&self) {
        let _ = self.ended.clone().changed().await;
    }

    /// The last few lines.
    pub(super) fn tail(&self) -> String {
        String::from_utf8_lossy(self.tail.lock().make_contiguous()).trim().to_owned()
    }
}

/// Indented lines are left out, so that a backtrace does not push out the message above it.
fn remember(tail: &mut VecDeque<u8>, lines: &[u8]) {
    tail.extend(lines.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b" ")).flatten());
    tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
}
