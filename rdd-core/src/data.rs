//! What is asked of records, keys and closures.

use std::hash::Hash;

use serde::{Serialize, de::DeserializeOwned};

/// A record that can leave its task: be parallelized, shuffled, cached or sent to the driver.
///
/// Any type with `#[derive(Clone, Serialize, Deserialize)]` that borrows nothing is one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shuffled, cached or sent to the driver",
    note = "add `#[derive(Clone, serde::Serialize, serde::Deserialize)]` to it, and use `String` in place of `&str`"
)]
pub trait Data: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// A record that others can be grouped by.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    note = "add `#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]` to it",
    note = "a float has no `Eq`: group by `x.to_bits()`, or by a rounded integer"
)]
pub trait Key: Data + Hash + Eq {}

#[diagnostic::do_not_recommend]
impl<K: Data + Hash + Eq> Key for K {}

/// A closure, or a user's own kind of RDD, that any thread can run.
///
/// To run on a cluster it must also capture nothing but handles, such as [`Shared`](crate::Shared).
#[diagnostic::on_unimplemented(
    message = "this closure captures something that tasks cannot share",
    note = "whatever it captures must be `Clone + Send + Sync`",
    note = "wrap data in `share(..)` or `sc.broadcast(..)`, count with `sc.accumulator(..)`, and build a client or \
            a model with `sc.resource(..)`"
)]
pub trait Portable: Clone + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<F: Clone + Send + Sync + 'static> Portable for F {}
