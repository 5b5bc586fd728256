//! One line of the file.

use serde::Deserialize;
use serde_json::Value;

use crate::arithmetic::{Function, Row};

#[derive(Deserialize)]
pub struct Case {
    pub id: u64,
    pub nodes: Vec<Node>,
    pub action: Action,
    pub expect: Expect,
    pub partitions: Option<usize>,
    pub shuffles: usize,
}

/// An operation reads only those fields that it has.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    pub op: String,
    pub inputs: Vec<usize>,
    pub digest: Option<i64>,
    #[serde(rename = "fn")]
    pub function: Function,
    pub partitions: Option<usize>,
    pub modulo: Option<usize>,
    pub rows: Vec<Row>,
    pub slices: usize,
    pub start: i64,
    pub end: i64,
    pub step: i64,
    pub keys: i64,
    pub lower: i64,
    pub upper: i64,
    pub ascending: bool,
    pub preserves_partitioning: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    pub op: String,
    #[serde(rename = "fn")]
    pub function: Function,
    pub n: usize,
    pub depth: u32,
    pub zero: i64,
    pub key: i64,
    pub edges: Vec<f64>,
    pub buckets: Option<usize>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
pub enum Expect {
    Ordered(Value),
    Multiset(Value),
    Approximate(Value),
    Error(String),
}
