//! Streaming each partition through another program.
//!
//! The program may block on any of its three pipes, so each has a thread. The task's own thread never waits for one
//! alone: it takes the program's output while it offers more input, and looks for cancellation meanwhile.

use std::{
    collections::VecDeque,
    fmt::Display,
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::anyhow;
use crossbeam::channel::{Receiver, RecvTimeoutError, Select, Sender, bounded};
use parking_lot::Mutex;

use crate::{
    call_site::operation,
    data::Portable,
    failure::{Flow, Stop},
    flow::Emitter,
    rdd::Rdd,
    ship::share,
    task::TaskContext,
};

const CHUNK_BYTES: usize = 32 << 10;

/// How much of the end of its standard error a failure quotes.
const QUOTED_BYTES: usize = 4 << 10;

const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

impl<T: Display> Rdd<T> {
    /// Runs a program for each partition, writes it the records a line each, and gives the lines that it prints,
    /// which must be UTF-8.
    ///
    /// `command` is the program and its arguments, which no shell sees. If it exits with an error, the task fails and
    /// quotes the end of its standard error. If its output is no longer wanted, it is killed, and on Linux so
    /// is whatever it has started.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// # if cfg!(unix) {
    /// assert_eq!(sc.range(10..12).pipe(["tr", "1", "x"]).collect()?, ["x0", "xx"]);
    /// # }
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn pipe(&self, command: impl IntoIterator<Item: Into<String>>) -> Rdd<String> {
        let _operation = operation("pipe");
        let words = share(command.into_iter().map(Into::into).collect::<Vec<String>>());
        if words.is_empty() {
            return self.context().invalid("the command is empty");
        }
        self.pipe_command(move |_| {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]);
            command
        })
    }

    /// [`pipe`](Self::pipe) with a [`Command`] made for each task, to set its environment or its folder.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// # if cfg!(unix) {
    /// let shards = sc.range_with(0..9, 2).pipe_command(|task| {
    ///     let mut command = std::process::Command::new("printenv");
    ///     command.arg("SHARD").env("SHARD", task.partition().to_string());
    ///     command
    /// });
    /// assert_eq!(shards.collect()?, ["0", "1"]);
    /// # }
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn pipe_command(&self, command: impl Fn(&TaskContext) -> Command + Portable) -> Rdd<String> {
        let _operation = operation("pipe_command");
        self.derive(false, move |parent, task, out| {
            let (mut program, mut chunk) = (Program::start(command(task), task)?, Vec::new());
            let fed = parent.read_refs(task.partition(), task, |record| {
                writeln!(chunk, "{record}").map_err(|error| task.fail(error))?;
                if chunk.len() < CHUNK_BYTES { Ok(()) } else { program.feed(std::mem::take(&mut chunk), out) }
            });
            let fed = fed.and_then(|()| program.feed(chunk, out));
            // The stop is the program's if it has closed its input, and otherwise the reader's.
            fed.or_else(|stop| if program.input.is_none() { stop.ignore_enough() } else { Err(stop) })?;
            program.finish(out)
        })
    }
}

/// A running program, which is killed if this drops first.
struct Program<'a> {
    name: String,
    /// It comes before the channels, so that a program which is cut off never sees its input end as if it were whole.
    child: KillOnDrop,
    input: Option<Sender<Vec<u8>>>,
    output: Option<Receiver<io::Result<Vec<u8>>>>,
    unfinished_line: Vec<u8>,
    last_errors: Arc<Mutex<VecDeque<u8>>>,
    errors_ended: Receiver<()>,
    task: &'a TaskContext,
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if matches!(self.0.try_wait(), Ok(None)) {
            kill_family(self.0.id());
        }
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Kills a process and all that it has started. All are stopped first, so that none sees another's end as the end of
/// its input. They are not put in a process group of their own, where Ctrl-C would not reach them.
#[cfg(target_os = "linux")]
fn kill_family(head: u32) {
    use rustix::process::{Pid, Signal, kill_process};
    let (mut waiting, mut stopped) = (vec![head as i32], Vec::new());
    while let Some(pid) = waiting.pop().and_then(Pid::from_raw) {
        stopped.extend(kill_process(pid, Signal::STOP).ok().map(|()| pid));
        for thread in std::fs::read_dir(format!("/proc/{}/task", pid.as_raw_nonzero())).into_iter().flatten().flatten()
        {
            let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            waiting.extend(children.split_whitespace().filter_map(|child| child.parse::<i32>().ok()));
        }
    }
    stopped.into_iter().rev().for_each(|pid| _ = kill_process(pid, Signal::KILL));
}

impl<'a> Program<'a> {
    fn start(command: Command, task: &'a TaskContext) -> Result<Self, Stop> {
        let name = command.get_program().display().to_string();
        Self::spawn(command, name.clone(), task).map_err(|error| task.fail(anyhow!("cannot run `{name}`: {error}")))
    }

    fn spawn(mut command: Command, name: String, task: &'a TaskContext) -> io::Result<Self> {
        let mut child =
            KillOnDrop(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?);
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.0.stdin.take(), child.0.stdout.take(), child.0.stderr.take())
        else {
            unreachable!("all three are piped");
        };
        let ((input, to_write), (printed, output), (still_reading, errors_ended)) =
            (bounded::<Vec<u8>>(1), bounded(1), bounded(0));
        let last_errors = Arc::new(Mutex::new(VecDeque::new()));
        let tail = last_errors.clone();
        let named = |name: &str| thread::Builder::new().name(name.to_owned());
        named("pipe-stdin").spawn(move || to_write.iter().try_for_each(|chunk| stdin.write_all(&chunk)))?;
        named("pipe-stdout").spawn(move || chunks(stdout).try_for_each(|chunk| printed.send(chunk)))?;
        named("pipe-stderr").spawn(move || {
            for chunk in chunks(stderr).map_while(Result::ok) {
                let mut tail = tail.lock();
                tail.extend(chunk);
                let excess = tail.len().saturating_sub(QUOTED_BYTES);
                tail.drain(..excess);
            }
            drop::<Sender<()>>(still_reading);
        })?;
        let (input, output) = (Some(input), Some(output));
        Ok(Self { name, child, input, output, unfinished_line: Vec::new(), last_errors, errors_ended, task })
    }

    /// Emits its output until it takes the chunk. It has had enough if it has closed its input.
    fn feed(&mut self, chunk: Vec<u8>, out: &mut Emitter<String>) -> Flow {
        loop {
            self.task.check()?;
            let Some(input) = &self.input else { return Err(Stop::enough()) };
            let mut select = Select::new();
            let sending = select.send(input);
            self.output.iter().for_each(|output| _ = select.recv(output));
            let Ok(ready) = select.select_timeout(CANCEL_CHECK_INTERVAL) else { continue };
            if let Some(output) = self.output.as_ref().filter(|_| ready.index() != sending) {
                let printed = ready.recv(output).ok();
                self.emit_lines(printed, out)?;
            } else if ready.send(input, chunk).is_ok() {
                return Ok(());
            } else {
                self.input = None;
                return Err(Stop::enough());
            }
        }
    }

    /// Closes its input, emits the rest of its output, and waits for it to exit.
    fn finish(mut self, out: &mut Emitter<String>) -> Flow {
        self.input = None;
        while let Some(output) = &self.output {
            self.task.check()?;
            match output.recv_timeout(CANCEL_CHECK_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {}
                printed => self.emit_lines(printed.ok(), out)?,
            }
        }
        let mut pause = Duration::from_micros(100);
        let status = loop {
            self.task.check()?;
            match self.child.0.try_wait().map_err(|error| self.task.fail(error))? {
                Some(status) => break status,
                None => thread::sleep(pause),
            }
            pause = CANCEL_CHECK_INTERVAL.min(2 * pause);
        };
        if !status.success() {
            // Something that it started may hold the pipe open for ever.
            let _ = self.errors_ended.recv_timeout(Duration::from_secs(5));
            let errors = String::from_utf8_lossy(self.last_errors.lock().make_contiguous()).trim().to_owned();
            return Err(self.task.fail(anyhow!("`{}` ended with {status}. Its standard error: {errors}", self.name)));
        }
        // Only now is it known that a last line with no end was not cut short.
        if self.unfinished_line.is_empty() { Ok(()) } else { self.emit_line(out) }
    }

    /// Takes in what it has printed, or `None` at the end.
    fn emit_lines(&mut self, printed: Option<io::Result<Vec<u8>>>, out: &mut Emitter<String>) -> Flow {
        let Some(chunk) = printed.transpose().map_err(|error| self.task.fail(error))? else {
            self.output = None;
            return Ok(());
        };
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished_line.extend(piece);
            if piece.ends_with(b"\n") {
                self.emit_line(out)?;
            }
        }
        if self.unfinished_line.len() > self.task.workspace().budget().value_limit() {
            return Err(self.task.fail_for_good(format!("`{}` printed a line that does not fit in memory", self.name)));
        }
        Ok(())
    }

    fn emit_line(&mut self, out: &mut Emitter<String>) -> Flow {
        let line = self.unfinished_line.strip_suffix(b"\n").unwrap_or(&self.unfinished_line);
        let not_text =
            |error| self.task.fail_for_good(format!("`{}` printed a line that is not text: {error}", self.name));
        let line = str::from_utf8(line.strip_suffix(b"\r").unwrap_or(line)).map_err(not_text)?.to_owned();
        self.unfinished_line.clear();
        out.emit(line)
    }
}

/// The bytes of a pipe, as they arrive.
fn chunks(pipe: impl Read) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut reader = BufReader::with_capacity(CHUNK_BYTES, pipe);
    let read = std::iter::repeat_with(move || {
        let chunk = reader.fill_buf()?.to_vec();
        reader.consume(chunk.len());
        Ok(chunk)
    });
    read.filter(|chunk: &io::Result<_>| !matches!(chunk, Err(error) if error.kind() == io::ErrorKind::Interrupted))
        .take_while(|chunk| !chunk.as_ref().is_ok_and(Vec::is_empty))
}
