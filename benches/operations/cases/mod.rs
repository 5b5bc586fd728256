//! What is timed, and on which shapes.
//!
//! Every type of record compiles an operation again. So the main paths run on every shape, those that treat records
//! which own memory differently run on two, and the rest run on one. Forms that only call one another, such as `join`
//! and `join_with`, are timed once.

mod actions;
mod by_key;
mod joins;
mod narrow;
mod samples;
mod sorts;
mod storage;

use firesteel::{Rdd, Result};

use crate::{
    answer::Answer,
    shapes::{Field, Layout},
};

/// What a case starts from, already in memory.
pub struct Input<C> {
    pub records: C,
    /// A second input, for operations that take two. See [`Layout::draw_other`].
    pub others: C,
    pub layout: Layout,
}

/// An operation, and a plain program that gives the same answer.
pub struct Case<T: 'static> {
    pub operation: &'static str,
    pub ours: fn(&Input<Rdd<T>>) -> Result<Answer>,
    pub plain: fn(&Input<Vec<T>>) -> Answer,
}

fn case<T>(
    operation: &'static str,
    ours: fn(&Input<Rdd<T>>) -> Result<Answer>,
    plain: fn(&Input<Vec<T>>) -> Answer,
) -> Case<T> {
    Case { operation, ours, plain }
}

type Cases<T> = Vec<Case<T>>;

fn all<T>(lists: impl IntoIterator<Item = Cases<T>>) -> Cases<T> {
    lists.into_iter().flatten().collect()
}

pub fn for_every_shape<K: Field, V: Field>() -> Cases<(K, V)> {
    all([by_key::main_paths(), sorts::main_paths(), joins::main_paths(), storage::main_paths()])
}

fn for_two_shapes<K: Field>() -> Cases<(K, u64)> {
    all([
        for_every_shape(),
        narrow::for_two_shapes(),
        actions::for_two_shapes(),
        by_key::for_two_shapes(),
        sorts::for_two_shapes(),
        joins::for_two_shapes(),
        storage::for_two_shapes(),
    ])
}

pub fn for_strings() -> Cases<(String, u64)> {
    all([for_two_shapes(), narrow::for_strings()])
}

pub fn for_numbers() -> Cases<(u64, u64)> {
    all([
        for_two_shapes(),
        narrow::for_numbers(),
        by_key::for_numbers(),
        sorts::for_numbers(),
        joins::for_numbers(),
        storage::for_numbers(),
    ])
}

pub fn for_few_keys() -> Cases<(u64, u64)> {
    all([for_every_shape(), by_key::for_two_shapes(), by_key::for_few_keys(), samples::for_few_keys()])
}

pub fn for_scalars() -> Cases<u64> {
    all([narrow::for_scalars(), actions::for_scalars(), samples::for_scalars(), joins::for_scalars()])
}
