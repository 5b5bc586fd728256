//! Carrying what closures log, through `log` or `tracing`, to the logger that the driver's `main` set up.
//!
//! An executor takes over a facade only if the driver uses it. So a logger that `on_executor_start` installs meets the
//! same state of affairs on every backend.

use std::fmt::{self, Write};

use firesteel_rdd_core::ExecutorId;
use serde::{Deserialize, Serialize};
use tracing::{Event, Level, Metadata, Subscriber, field::Field, level_filters::LevelFilter, span};

/// From the most severe to the least. A level travels as its place here.
const TRACING_LEVELS: [Level; 5] = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE];

/// How many levels of each facade the driver listens to.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct LogLevels {
    log: usize,
    tracing: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LogRecord {
    facade: Facade,
    level: usize,
    target: String,
    message: String,
}

#[derive(Serialize, Deserialize)]
enum Facade {
    Log,
    Tracing,
}

impl LogLevels {
    pub(crate) fn of_this_process() -> Self {
        let tracing = TRACING_LEVELS.iter().filter(|&&level| level <= LevelFilter::current()).count();
        Self { log: log::max_level() as usize, tracing }
    }

    /// Hands this process's records at those levels to `send`.
    pub(crate) fn forward(self, send: impl Fn(LogRecord) + Clone + Send + Sync + 'static) {
        if let Some(least) = log::Level::iter().take(self.log).last()
            && log::set_boxed_logger(Box::new(Forwarder(send.clone(), LevelFilter::OFF))).is_ok()
        {
            log::set_max_level(least.to_level_filter());
        }
        if let Some(&least) = TRACING_LEVELS[..self.tracing].last() {
            let _ = tracing::subscriber::set_global_default(Forwarder(send, least.into()));
        }
    }
}

impl LogRecord {
    /// Logs it again in this process.
    pub(crate) fn replay(self, executor: ExecutorId) {
        let Self { facade, level, target, message } = self;
        macro_rules! trace_at {
            ($level:expr) => {
                tracing::event!(target: "firesteel::executor", $level, %executor, source = target, "{message}")
            };
        }
        match (facade, level) {
            (Facade::Log, level) => {
                let level = log::Level::iter().nth(level).unwrap_or(log::Level::Trace);
                log::log!(target: &target, level, "[executor {executor}] {message}");
            }
            (Facade::Tracing, 0) => trace_at!(Level::ERROR),
            (Facade::Tracing, 1) => trace_at!(Level::WARN),
            (Facade::Tracing, 2) => trace_at!(Level::INFO),
            (Facade::Tracing, 3) => trace_at!(Level::DEBUG),
            (Facade::Tracing, _) => trace_at!(Level::TRACE),
        }
    }
}

/// Where records go, and which of `tracing`'s; `log` does its own filtering.
struct Forwarder<F>(F, LevelFilter);

impl<F: Fn(LogRecord) + Send + Sync> log::Log for Forwarder<F> {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        // rustls logs from inside the very write that would carry its record.
        if !record.target().starts_with("rustls") {
            let (target, message) = (record.target().to_owned(), record.args().to_string());
            self.0(LogRecord { facade: Facade::Log, level: record.level() as usize - 1, target, message });
        }
    }

    fn flush(&self) {}
}

impl<F: Fn(LogRecord) + Send + Sync + 'static> Subscriber for Forwarder<F> {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= self.1
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.1)
    }

    fn event(&self, event: &Event) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?} "),
                name => write!(message, "{name}={value:?} "),
            };
        });
        message.pop();
        let level = TRACING_LEVELS.iter().take_while(|&level| level != event.metadata().level()).count();
        self.0(LogRecord { facade: Facade::Tracing, level, target: event.metadata().target().to_owned(), message });
    }

    // No span is enabled, so none of these is called.
    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
