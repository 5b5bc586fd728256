//! Building each node with the public operation that it names.

use anyhow::{Context as _, Result, bail};
use firesteel::{IntoPartitioning, Partitioning, prelude::*};
use serde::{Deserialize, Serialize};

use crate::{
    arithmetic::{Function, Row, bag, code, digest, meld, mix},
    case::Node,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Modulo(usize);

impl Partitioner for Modulo {
    type Key = i64;

    fn num_partitions(&self) -> usize {
        self.0
    }

    fn partition(&self, key: &i64) -> usize {
        key.rem_euclid(self.0 as i64) as usize
    }
}

fn named_partitioner(node: &Node) -> Option<Partitioning<i64>> {
    let modulo = node.modulo.map(|partitions| Modulo(partitions).into_partitioning());
    modulo.or(node.partitions.map(IntoPartitioning::into_partitioning))
}

pub fn build(sc: &Context, node: &Node, earlier: &[Rdd<Row>]) -> Result<Rdd<Row>> {
    let inputs: Option<Vec<_>> = node.inputs.iter().map(|index| earlier.get(*index)).collect();
    let rdd = match inputs.context("an input is not an earlier node")?[..] {
        [] => source(sc, node),
        [a] => narrow(a, node).or_else(|| by_key(a, node)).or_else(|| other_shuffle(a, node)),
        [a, b] => of_two(a, b, node),
        [a, b, c] if node.op == "cogroup" => {
            let groups = named_partitioner(node).map_or_else(|| a.cogroup3(b, c), |p| a.cogroup3_with(b, c, p));
            Some(groups.map_values(|(a, b, c)| mix(mix(bag(a), bag(b)), bag(c))))
        }
        _ => None,
    };
    let Some(rdd) = rdd else { bail!("`{}` of {} inputs is not a known operation", node.op, node.inputs.len()) };
    Ok(rdd)
}

fn source(sc: &Context, node: &Node) -> Option<Rdd<Row>> {
    let Node { start, end, step, slices, keys, .. } = *node;
    Some(match node.op.as_str() {
        "parallelize" => sc.parallelize_with(node.rows.clone(), slices),
        "range" => sc.range_step_with(start, end, step, slices).map(capture!(keys => |i| (i.rem_euclid(keys), i))),
        "empty" => sc.empty(),
        _ => return None,
    })
}

fn narrow(a: &Rdd<Row>, node: &Node) -> Option<Rdd<Row>> {
    let f = node.function;
    let number_first = |(row, number): (Row, u64)| (number as i64, code(row));
    Some(match node.op.as_str() {
        "map" => a.map(capture!(f => |row| f.map(row))),
        "filter" => a.filter(capture!(f => |row| f.accepts(*row))),
        "flat_map" => a.flat_map(capture!(f => |row| f.flat_map(row))),
        "map_values" => a.map_values(capture!(f => |v| f.map_value(v))),
        "flat_map_values" => a.flat_map_values(capture!(f => |v| f.flat_map_value(v))),
        "key_by" => a.key_by(capture!(f => |row| f.select(*row))).map_values(code),
        "map_partitions_with_index" if node.preserves_partitioning => {
            a.map_partitions_preserving(capture!(f => |task, rows| f.map_partition(task.partition(), rows)))
        }
        "map_partitions_with_index" => a.map_partitions_with_index(capture!(f => |p, rows| f.map_partition(p, rows))),
        "glom" => a.glom().map(capture!(f => |rows| (rows.len() as i64, f.summarize(rows)))),
        "zip_with_index" => a.zip_with_index().map(number_first),
        "zip_with_unique_id" => a.zip_with_unique_id().map(number_first),
        "filter_by_range" => a.filter_by_range(node.lower..=node.upper),
        "cache" => a.cache(),
        "coalesce" => a.coalesce(node.partitions?),
        _ => return None,
    })
}

fn by_key(a: &Rdd<Row>, node: &Node) -> Option<Rdd<Row>> {
    let (f, p) = (node.function, named_partitioner(node));
    let combine = capture!(f => |a, b| f.combine(a, b));
    let select = capture!(f => |row: &Row| f.select(*row));
    let create = |v| (1, v);
    let add = |sum: &mut Row, v| *sum = Function::Sum.combine_rows(*sum, (1, v));
    let merge = |sum: &mut Row, other| *sum = Function::Sum.combine_rows(*sum, other);
    Some(match (node.op.as_str(), p) {
        ("partition_by", Some(p)) => a.partition_by(p),
        ("repartition_and_sort_within_partitions", Some(p)) => a.repartition_and_sort_within_partitions(p),
        ("reduce_by_key", None) => a.reduce_by_key(combine),
        ("reduce_by_key", Some(p)) => a.reduce_by_key_with(p, combine),
        ("fold_by_key", None) => a.fold_by_key(f.neutral(), combine),
        ("fold_by_key", Some(p)) => a.fold_by_key_with(p, f.neutral(), combine),
        ("aggregate_by_key", None) => a.aggregate_by_key(Vec::new(), Vec::push, Vec::extend).map_values(bag),
        ("aggregate_by_key", Some(p)) => a.aggregate_by_key_with(p, Vec::new(), Vec::push, Vec::extend).map_values(bag),
        ("combine_by_key", None) => a.combine_by_key(create, add, merge).map_values(code),
        ("combine_by_key", Some(p)) => a.combine_by_key_with(p, create, add, merge).map_values(code),
        ("group_by_key", None) => a.group_by_key().map_values(bag),
        ("group_by_key", Some(p)) => a.group_by_key_with(p).map_values(bag),
        ("group_by", None) => a.group_by(select).map_values(digest),
        ("group_by", Some(p)) => a.group_by_with(p, select).map_values(digest),
        _ => return None,
    })
}

fn other_shuffle(a: &Rdd<Row>, node: &Node) -> Option<Rdd<Row>> {
    let f = node.function;
    let select = capture!(f => |row: &Row| f.select(*row));
    Some(match (node.op.as_str(), node.partitions, node.ascending) {
        ("repartition", Some(n), _) => a.repartition(n),
        ("distinct", None, _) => a.distinct(),
        ("distinct", Some(n), _) => a.distinct_with(n),
        ("sort_by_key", None, true) => a.sort_by_key(),
        ("sort_by_key", Some(n), true) => a.sort_by_key_with(n),
        ("sort_by_key", None, false) => a.sort_by_key_desc(),
        ("sort_by_key", Some(n), false) => a.sort_by_key_desc_with(n),
        ("sort_by", None, true) => a.sort_by(select),
        ("sort_by", Some(n), true) => a.sort_by_with(n, select),
        ("sort_by", None, false) => a.sort_by_desc(select),
        ("sort_by", Some(n), false) => a.sort_by_desc_with(n, select),
        _ => return None,
    })
}

fn of_two(a: &Rdd<Row>, b: &Rdd<Row>, node: &Node) -> Option<Rdd<Row>> {
    let f = node.function;
    let groups = |(v, w): (Vec<i64>, Vec<i64>)| mix(bag(v), bag(w));
    let left = |(v, w): (i64, Option<i64>)| mix(v, bag(w));
    let right = |(v, w): (Option<i64>, i64)| mix(bag(v), w);
    let full = |(v, w): (Option<i64>, Option<i64>)| mix(bag(v), bag(w));
    Some(match (node.op.as_str(), named_partitioner(node)) {
        ("union", _) => a.union(b),
        ("cartesian", _) => a.cartesian(b).map(meld),
        ("zip", _) => a.zip(b).map(meld),
        ("zip_partitions", _) => a.zip_partitions(b, capture!(f => |a, b| f.zip_partitions(a.collect(), b.collect()))),
        ("cogroup", None) => a.cogroup(b).map_values(groups),
        ("cogroup", Some(p)) => a.cogroup_with(b, p).map_values(groups),
        ("join", None) => a.join(b).map_values(code),
        ("join", Some(p)) => a.join_with(b, p).map_values(code),
        ("left_outer_join", None) => a.left_outer_join(b).map_values(left),
        ("left_outer_join", Some(p)) => a.left_outer_join_with(b, p).map_values(left),
        ("right_outer_join", None) => a.right_outer_join(b).map_values(right),
        ("right_outer_join", Some(p)) => a.right_outer_join_with(b, p).map_values(right),
        ("full_outer_join", None) => a.full_outer_join(b).map_values(full),
        ("full_outer_join", Some(p)) => a.full_outer_join_with(b, p).map_values(full),
        ("subtract_by_key", None) => a.subtract_by_key(b),
        ("subtract_by_key", Some(p)) => a.subtract_by_key_with(b, p),
        ("intersection", None) => a.intersection(b),
        ("intersection", Some(p)) => a.intersection_with(b, p.num_partitions()),
        ("subtract", None) => a.subtract(b),
        ("subtract", Some(p)) => a.subtract_with(b, p.num_partitions()),
        _ => return None,
    })
}
