//! How messages to one vertex, and contributions to an aggregate, become one.

use std::ops::AddAssign;

use firesteel_rdd_core::Data;
use serde::{Deserialize, Serialize};

/// A message or an aggregate. They are combined before they travel, in any order and grouping.
///
/// A `Vec` keeps every message, and a pair combines two things at once.
pub trait Combine: Data {
    /// Takes in another.
    fn combine(&mut self, other: Self);
}

/// Combines by adding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sum<T>(pub T);

/// Combines by keeping the least.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Min<T>(pub T);

/// Combines by keeping the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Max<T>(pub T);

impl<T: Data + AddAssign> Combine for Sum<T> {
    fn combine(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl<T: Data + PartialOrd> Combine for Min<T> {
    fn combine(&mut self, other: Self) {
        if other.0 < self.0 || is_nan(&self.0) {
            *self = other;
        }
    }
}

impl<T: Data + PartialOrd> Combine for Max<T> {
    fn combine(&mut self, other: Self) {
        if other.0 > self.0 || is_nan(&self.0) {
            *self = other;
        }
    }
}

/// NaN always gives way, so that the result does not depend on which came first.
fn is_nan<T: PartialOrd>(value: &T) -> bool {
    value.partial_cmp(value).is_none()
}

impl<T: Data> Combine for Vec<T> {
    fn combine(&mut self, other: Self) {
        self.extend(other);
    }
}

impl<A: Combine, B: Combine> Combine for (A, B) {
    fn combine(&mut self, other: Self) {
        self.0.combine(other.0);
        self.1.combine(other.1);
    }
}

impl Combine for () {
    fn combine(&mut self, (): Self) {}
}

/// Combines those that are there.
impl<T: Combine> Combine for Option<T> {
    fn combine(&mut self, other: Self) {
        match (self, other) {
            (Some(own), Some(other)) => own.combine(other),
            (own @ None, other) => *own = other,
            (Some(_), None) => {}
        }
    }
}
