//! Running a case's action.

use anyhow::{Result, bail};
use firesteel::prelude::*;
use serde_json::{Value, json};

use crate::{
    arithmetic::{Function, Row, code, real},
    case::Action,
};

/// `None` where the action has no answer for an RDD with no rows.
pub type Answer = Option<Value>;

pub fn run(rdd: &Rdd<Row>, action: &Action) -> Result<Answer> {
    let Action { function: f, n, depth, zero, key, .. } = *action;
    let combine = capture!(f => |a, b| f.combine_rows(a, b));
    let add = |sum: &mut Row, row: &Row| *sum = Function::Sum.combine_rows(*sum, (1, code(*row)));
    let merge = |sum: &mut Row, other| *sum = Function::Sum.combine_rows(*sum, other);
    let answer = match action.op.as_str() {
        "collect" => json!(rdd.collect()?),
        "count" => json!(rdd.count()?),
        "is_empty" => json!(rdd.is_empty()?),
        "first" => json!(rdd.first()?),
        "take" => json!(rdd.take(n)?),
        "take_ordered" => json!(rdd.take_ordered(n)?),
        "top" => json!(rdd.top(n)?),
        "min" => json!(rdd.min()?),
        "max" => json!(rdd.max()?),
        "reduce" => json!(rdd.reduce(combine)?),
        "tree_reduce" => json!(rdd.tree_reduce(combine, depth)?),
        "fold" => json!(rdd.fold((zero, zero), combine)?),
        "aggregate" => json!(rdd.aggregate((zero, zero), add, merge)?),
        "tree_aggregate" => json!(rdd.tree_aggregate((0, 0), add, merge, depth)?),
        "count_by_key" => json!(Vec::from_iter(rdd.count_by_key()?)),
        "count_by_value" => rdd.count_by_value()?.into_iter().map(|((k, v), count)| json!([k, v, count])).collect(),
        "lookup" => json!(rdd.lookup(key)?),
        "stats" => {
            let stats = rdd.map(real).stats()?;
            json!(stats.map(|stats| json!({"count": stats.count, "mean": stats.mean, "variance": stats.variance()})))
        }
        "histogram" => match action.buckets {
            Some(buckets) => json!(rdd.map(real).histogram(buckets)?),
            None => json!(rdd.map(real).histogram_with_edges(action.edges.clone())?),
        },
        other => bail!("`{other}` is not a known action"),
    };
    Ok(Some(answer).filter(|answer| !answer.is_null()))
}
