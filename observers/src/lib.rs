//! The listeners that every build has, made from the event stream alone.
//!
//! | Module | Holds |
//! |---|---|
//! | `event_log` | [`EventLogWriter`], which stores an application's events, and [`EventLogReader`] |
//! | `progress` | [`ProgressBar`], which shows slow jobs on a terminal |
//! | `ticker` | The thread that each of them keeps time with |

mod event_log;
mod progress;
mod ticker;

pub use event_log::{EventLogReader, EventLogWriter};
pub use progress::ProgressBar;
