//! A task, and the numbers that it is measured by.

use std::time::Duration;

use firesteel_dag_scheduler::TaskInfo;
use firesteel_rdd_core::{TaskMetrics, Volume};
use serde::Serialize;

use super::run::Run;

#[derive(Clone, Serialize)]
pub(crate) struct Task {
    #[serde(flatten)]
    pub info: TaskInfo,
    #[serde(flatten)]
    pub run: Run,
    pub metrics: TaskMetrics,
}

impl Task {
    pub(super) fn start(info: TaskInfo) -> Self {
        Self { info, run: Run::start(info.launched), metrics: TaskMetrics::default() }
    }

    /// About how many bytes it takes up.
    pub(super) fn weight(&self) -> usize {
        size_of::<Self>() + self.run.error.as_deref().map_or(0, str::len)
    }

    /// All the records that came into it.
    pub(crate) fn records_read(&self) -> u64 {
        self.metrics.input.records + self.metrics.cache_read.records + self.metrics.shuffle_read.records
    }
}

/// One column of metrics.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    Input,
    CacheRead,
    ShuffleRead,
    ShuffleWrite,
    WriteTime,
    Output,
    Spill,
}

impl Measure {
    pub(crate) const ALL: [Self; 7] = [
        Self::Input,
        Self::CacheRead,
        Self::ShuffleRead,
        Self::ShuffleWrite,
        Self::WriteTime,
        Self::Output,
        Self::Spill,
    ];

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Input => "Input from files",
            Self::CacheRead => "Input from cache",
            Self::ShuffleRead => "Shuffle read",
            Self::ShuffleWrite => "Shuffle write",
            Self::WriteTime => "Write time",
            Self::Output => "Output",
            Self::Spill => "Spill",
        }
    }

    pub(crate) fn of(self, metrics: &TaskMetrics) -> Amount {
        Amount::Data(match self {
            Self::Input => metrics.input,
            Self::CacheRead => metrics.cache_read,
            Self::ShuffleRead => metrics.shuffle_read,
            Self::ShuffleWrite => metrics.shuffle_write,
            Self::WriteTime => return Amount::Time(metrics.shuffle_write_time),
            Self::Output => metrics.output,
            Self::Spill => metrics.spill,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Amount {
    Time(Duration),
    Data(Volume),
}

impl Amount {
    /// Orders amounts of one measure.
    pub(crate) fn rank(self) -> (u64, u64) {
        match self {
            Self::Time(time) => (time.as_secs(), time.subsec_nanos().into()),
            Self::Data(volume) => (volume.bytes, volume.records),
        }
    }

    pub(crate) fn is_zero(self) -> bool {
        self.rank() == (0, 0)
    }
}
