//! Amounts of CPU and memory.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Sub, SubAssign},
};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

/// An amount of CPU and memory. Arithmetic on it saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// Whole CPUs, each of which runs one task at a time.
    pub cpus: u32,
    /// Bytes of memory budget.
    pub memory: u64,
}

impl Resources {
    /// Whether there is at least as much of each resource as in `other`.
    pub fn covers(self, other: Self) -> bool {
        self.cpus >= other.cpus && self.memory >= other.memory
    }

    /// Whether there is some of each resource, as an executor needs.
    pub fn is_usable(self) -> bool {
        self.cpus > 0 && self.memory > 0
    }

    /// The largest fraction of `total` that any one resource makes up.
    pub fn dominant_share(self, total: Self) -> f64 {
        let cpus = f64::from(self.cpus) / f64::from(total.cpus.max(1));
        cpus.max(self.memory as f64 / total.memory.max(1) as f64)
    }
}

impl Add for Resources {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cpus: self.cpus.saturating_add(other.cpus), memory: self.memory.saturating_add(other.memory) }
    }
}

impl Sub for Resources {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { cpus: self.cpus.saturating_sub(other.cpus), memory: self.memory.saturating_sub(other.memory) }
    }
}

impl AddAssign for Resources {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Resources {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Resources {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.cpus == 1 { "" } else { "s" };
        write!(f, "{} CPU{plural} and {}", self.cpus, ByteSize(self.memory))
    }
}
