//! Replays random programs whose answers came from Apache Spark. `README.md` here defines them.

mod actions;
mod arithmetic;
mod case;
#[path = "../support/spills.rs"]
mod spills;
mod transformations;

use std::{collections::HashSet, env, fs};

use anyhow::{Context as _, Result, bail, ensure};
use firesteel::{Context, Dependency, Rdd};
use serde_json::Value;

use crate::{
    actions::Answer,
    arithmetic::{Row, code, mix},
    case::{Case, Expect},
    spills::{SPILLING, Spills},
};

#[test]
fn every_case_gives_sparks_answer() {
    replay_all(&firesteel::builder().strict().build().unwrap());
}

#[test]
fn every_case_gives_sparks_answer_when_everything_spills() {
    let spills = Spills::default();
    replay_all(&spills.watch_tiny_context());
    // Another file need not use every operation.
    if env::var_os("CONFORMANCE_CASES").is_none() {
        spills.assert_seen_in(&SPILLING);
    }
}

fn replay_all(sc: &Context) {
    let path = env::var("CONFORMANCE_CASES");
    let path = path.as_deref().unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/pipelines.jsonl"));
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"));
    let cases: Result<Vec<Case>, _> = serde_json::Deserializer::from_str(&text).into_iter().collect();
    let cases = cases.unwrap_or_else(|error| panic!("{path}: {error}"));
    assert!(!cases.is_empty(), "{path} holds no cases");

    let failure = |case: &Case| replay(sc, case).err().map(|error| format!("case {}: {error:#}", case.id));
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {} cases failed:\n{}", failures.len(), cases.len(), failures.join("\n"));
    println!("{} cases passed", cases.len());
}

fn replay(sc: &Context, case: &Case) -> Result<()> {
    let mut rdds = Vec::new();
    for node in &case.nodes {
        rdds.push(transformations::build(sc, node, &rdds)?);
    }
    let last = rdds.last().context("it has no nodes")?;
    let answer = actions::run(last, &case.action);

    // The digests come second so that the action meets cold caches, and are checked first since they say more.
    for (index, (node, rdd)) in case.nodes.iter().zip(&rdds).enumerate() {
        if let Some(expected) = node.digest {
            ensure!(digest_of(rdd)? == expected, "node {index}, {}, has the wrong rows", node.op);
        }
    }
    check_answer(answer, &case.expect)?;
    if let Some(expected) = case.partitions {
        ensure!(last.num_partitions() == expected, "{} partitions, where Spark has {expected}", last.num_partitions());
    }
    let shuffles = shuffles_above(last);
    ensure!(shuffles <= case.shuffles, "{shuffles} shuffles, where Spark has {}", case.shuffles);
    Ok(())
}

fn check_answer(answer: Result<Answer>, expect: &Expect) -> Result<()> {
    if let Expect::Error(kind) = expect {
        let text = match kind.as_str() {
            "empty" => {
                ensure!(answer?.is_none(), "it has an answer, where Spark finds no rows");
                return Ok(());
            }
            "unequal_partition_counts" => "unequal numbers of partitions",
            "unequal_partition_lengths" => "unequal numbers of records",
            _ => bail!("`{kind}` is not a known error"),
        };
        let is_expected = answer.as_ref().is_err_and(|error| error.to_string().contains(text));
        ensure!(is_expected, "expected {kind}, but got {answer:?}");
        return Ok(());
    }
    let mut answer = answer?.context("it found no rows")?;
    let is_right = match expect {
        Expect::Ordered(expected) => answer == *expected,
        Expect::Multiset(expected) => {
            answer.as_array_mut().context("it is not a list")?.sort_by_key(integers);
            answer == *expected
        }
        Expect::Approximate(expected) => {
            let is_close = |field| {
                answer[field].as_f64().zip(expected[field].as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-6)
            };
            answer["count"] == expected["count"] && is_close("mean") && is_close("variance")
        }
        Expect::Error(_) => unreachable!("errors are checked above"),
    };
    ensure!(is_right, "expected {expect:?}, but got {answer}");
    Ok(())
}

/// An integer, or the fields of a tuple of them.
fn integers(value: &Value) -> Vec<i64> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_i64).collect()
}

fn digest_of(rdd: &Rdd<Row>) -> Result<i64> {
    let add = |(count, sum): &mut Row, row: &Row| (*count, *sum) = (*count + 1, *sum + mix(1, code(*row)));
    let (count, sum) = rdd.aggregate((0, 0), add, |a, b| *a = (a.0 + b.0, a.1 + b.1))?;
    Ok(mix(count, sum))
}

fn shuffles_above(rdd: &Rdd<Row>) -> usize {
    let (mut waiting, mut seen, mut shuffles) = (vec![rdd.lineage()], HashSet::new(), HashSet::new());
    while let Some(rdd) = waiting.pop() {
        for dependency in rdd.dependencies() {
            if let Dependency::Shuffle(shuffle) = dependency {
                shuffles.insert(shuffle.id);
            }
            waiting.extend(Some(dependency.parent()).filter(|parent| seen.insert(parent.id)));
        }
    }
    shuffles.len()
}
