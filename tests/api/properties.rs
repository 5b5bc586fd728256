//! Every operation against plain iterators, on random pairs, with ample memory and with almost none.

use std::collections::{BTreeMap, BTreeSet};

use firesteel::{Data, Result, prelude::*};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::{
    sorted,
    spills::{SPILLING, Spills},
    strict,
};

type Pair = (i32, i64);

/// Some pairs, both as a `Vec` and as an RDD.
struct Both {
    plain: Vec<Pair>,
    rdd: Rdd<Pair>,
}

impl Both {
    fn iter(&self) -> impl Iterator<Item = Pair> + Clone {
        self.plain.iter().copied()
    }

    fn values(&self, key: i32) -> Vec<i64> {
        self.iter().filter(|pair| pair.0 == key).map(|pair| pair.1).collect()
    }

    fn keys(&self) -> BTreeSet<i32> {
        self.iter().map(|pair| pair.0).collect()
    }

    /// What `f` makes of each key's values, in ascending order.
    fn by_key<U>(&self, f: impl Fn(Vec<i64>) -> U) -> Vec<(i32, U)> {
        self.keys().into_iter().map(|key| (key, f(sorted(self.values(key))))).collect()
    }
}

#[test]
fn operations_agree_with_iterators() {
    check_all(&strict(), 48);
}

#[test]
fn operations_agree_with_iterators_when_everything_spills() {
    let spills = Spills::default();
    check_all(&spills.watch_tiny_context(), 16);
    spills.assert_seen_in(&SPILLING);
    spills.assert_seen_in(&["group_by_key_streaming", "group_by_key_sorted", "count_by_key", "count_by_value"]);
}

fn check_all(sc: &Context, cases: u32) {
    let pairs = || {
        prop_oneof![Just(3), Just(60)].prop_flat_map(|keys| {
            (prop_oneof![1 => vec((0..keys, -20..20i64), 0..3), 4 => vec((0..keys, -20..20i64), 0..120)], 1..6usize)
        })
    };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(pairs(), pairs(), 1..7usize), |(a, b, n)| {
        let [a, b] = [a, b].map(|(plain, slices)| Both { rdd: sc.parallelize_with(plain.clone(), slices), plain });
        narrow(&a, &b, n)?;
        by_key(&a, n)?;
        of_two(&a, &b)?;
        sorts(&a, n)?;
        Ok(actions(&a, n)?)
    });
    outcome.unwrap();
}

#[track_caller]
fn assert_in_order<T: Data + PartialEq + std::fmt::Debug>(rdd: Rdd<T>, expected: impl IntoIterator<Item = T>) {
    assert_eq!(rdd.collect().unwrap(), Vec::from_iter(expected));
}

#[track_caller]
fn assert_any_order<T: Data + Ord + std::fmt::Debug>(rdd: Rdd<T>, expected: impl IntoIterator<Item = T>) {
    assert_eq!(sorted(rdd.collect().unwrap()), sorted(expected));
}

fn narrow(a: &Both, b: &Both, n: usize) -> Result<()> {
    let (swap, is_small) = (|(k, v): Pair| (v as i32, i64::from(k)), |pair: &Pair| pair.1 < 5);
    let spread = |(k, v): Pair| (0..v % 4).map(move |i| (k, i));
    assert_in_order(
        a.rdd.map(swap).filter(is_small).flat_map(spread),
        a.iter().map(swap).filter(is_small).flat_map(spread),
    );
    assert_in_order(a.rdd.flat_map_into(move |pair, out| out.extend(spread(pair))), a.iter().flat_map(spread));
    assert_in_order(a.rdd.flat_map_values(|v| 0..v % 4), a.iter().flat_map(spread));
    assert_in_order(a.rdd.try_flat_map(move |pair| Ok(spread(pair).map(anyhow::Ok))), a.iter().flat_map(spread));
    assert_in_order(a.rdd.map_partitions(move |pairs| pairs.filter(is_small)), a.iter().filter(is_small));
    assert_in_order(a.rdd.glom().flatten(), a.iter());
    assert_in_order(a.rdd.union(&b.rdd).coalesce(n), a.iter().chain(b.iter()));
    assert_in_order(a.rdd.keys().zip(&a.rdd.values()), a.iter());
    assert_in_order(a.rdd.filter(is_small).zip_with_index(), a.iter().filter(is_small).zip(0..));
    assert_eq!(BTreeSet::from_iter(a.rdd.zip_with_unique_id().values().collect()?).len(), a.plain.len());
    assert_any_order(a.rdd.repartition(n), a.iter());
    assert_any_order(a.rdd.context().union(a.rdd.random_split(&[1.0, 0.0, 2.5], n as u64)), a.iter());
    Ok(())
}

fn by_key(a: &Both, n: usize) -> Result<()> {
    let sums = a.by_key(|values| values.iter().sum::<i64>());
    let (add, add_in_place) = (|x: i64, y: i64| x + y, |x: &mut i64, y: i64| *x += y);
    assert_any_order(a.rdd.reduce_by_key_with(n, add), sums.clone());
    assert_any_order(a.rdd.partition_by(n).reduce_by_key(add), sums.clone());
    assert_any_order(a.rdd.fold_by_key(7, add), sums.iter().map(|(key, sum)| (*key, sum + 7)));
    assert_any_order(a.rdd.aggregate_by_key(0, add_in_place, add_in_place), sums.clone());
    assert_any_order(a.rdd.combine_by_key(|v| v, add_in_place, add_in_place), sums.clone());
    assert_any_order(a.rdd.group_by_key_streaming_with(n, |_, values| [values.sum()]), sums);
    assert_any_order(a.rdd.group_by_key().map_values(sorted), a.by_key(|values| values));
    let values_of = |pairs: Vec<Pair>| sorted(pairs.into_iter().map(|pair| pair.1));
    assert_any_order(a.rdd.group_by(|pair| pair.0).map_values(values_of), a.by_key(|values| values));
    let least_two = a.rdd.group_by_key_sorted(|_, values| [values.take(2).collect::<Vec<_>>()]);
    assert_any_order(least_two, a.by_key(|values| values.into_iter().take(2).collect()));
    assert_any_order(a.rdd.take_ordered_by_key(n - 1), a.by_key(|values| values.into_iter().take(n - 1).collect()));
    assert_any_order(a.rdd.top_by_key(n), a.by_key(|values| values.into_iter().rev().take(n).collect()));
    assert_any_order(a.rdd.distinct(), BTreeSet::from_iter(a.iter()));
    assert_any_order(a.rdd.partition_by(n).distinct(), BTreeSet::from_iter(a.iter()));
    assert_eq!(sorted(a.rdd.count_by_key()?), a.by_key(|values| values.len() as u64));
    let mut counts = BTreeMap::new();
    a.iter().for_each(|pair| *counts.entry(pair).or_insert(0) += 1);
    assert_eq!(sorted(a.rdd.count_by_value()?), Vec::from_iter(counts));
    Ok(())
}

fn of_two(a: &Both, b: &Both) -> Result<()> {
    let keys = &a.keys() | &b.keys();
    let or_none =
        |values: Vec<i64>| if values.is_empty() { vec![None] } else { values.into_iter().map(Some).collect() };
    let mut full = Vec::new();
    for &key in &keys {
        for v in or_none(a.values(key)) {
            full.extend(or_none(b.values(key)).into_iter().map(|w| (key, (v, w))));
        }
    }
    let inner = || full.iter().filter_map(|&(key, (v, w))| Some((key, (v?, w?))));
    let left = || full.iter().filter_map(|&(key, (v, w))| Some((key, (v?, w))));
    assert_any_order(a.rdd.join(&b.rdd), inner());
    assert_any_order(a.rdd.broadcast_join(&b.rdd), inner());
    assert_any_order(a.rdd.left_outer_join(&b.rdd), left());
    assert_any_order(a.rdd.broadcast_left_outer_join(&b.rdd), left());
    assert_any_order(a.rdd.right_outer_join(&b.rdd), full.iter().filter_map(|&(key, (v, w))| Some((key, (v, w?)))));
    assert_any_order(a.rdd.full_outer_join(&b.rdd), full.clone());

    let groups = || keys.iter().map(|&key| (key, (sorted(a.values(key)), sorted(b.values(key)))));
    assert_any_order(a.rdd.cogroup(&b.rdd).map_values(|(v, w)| (sorted(v), sorted(w))), groups());
    let of_three = a.rdd.cogroup3(&b.rdd, &a.rdd).map_values(|(v, w, x)| (sorted(v), sorted(w), sorted(x)));
    assert_any_order(of_three, groups().map(|(key, (v, w))| (key, (v.clone(), w, v))));

    assert_any_order(a.rdd.subtract_by_key(&b.rdd), a.iter().filter(|pair| b.values(pair.0).is_empty()));
    assert_any_order(a.rdd.subtract(&b.rdd), a.iter().filter(|pair| !b.plain.contains(pair)));
    assert_any_order(a.rdd.intersection(&b.rdd), BTreeSet::from_iter(a.iter().filter(|pair| b.plain.contains(pair))));
    let few = a.rdd.filter(|pair| pair.1 > 15);
    assert_any_order(
        few.cartesian(&b.rdd),
        a.iter().filter(|pair| pair.1 > 15).flat_map(|x| b.iter().map(move |y| (x, y))),
    );
    Ok(())
}

fn sorts(a: &Both, n: usize) -> Result<()> {
    let (pairs, keys) = (sorted(a.iter()), sorted(a.iter().map(|pair| pair.0)));
    assert_in_order(a.rdd.sort_by_key_with(n).map(|pair| pair.0), keys.clone());
    assert_any_order(a.rdd.sort_by_key_desc(), a.iter());
    assert_in_order(a.rdd.sort_by(|pair| *pair), pairs.clone());
    assert_in_order(a.rdd.sort_by_desc_with(n, |pair| *pair), pairs.into_iter().rev());
    assert_in_order(a.rdd.keys().map(f64::from).sort_by_cmp(f64::total_cmp), keys.into_iter().map(f64::from));

    let within = a.rdd.repartition_and_sort_within_partitions(n);
    assert!(within.glom().collect()?.iter().all(|pairs| pairs.is_sorted_by_key(|pair| pair.0)));
    assert_any_order(within, a.iter());

    let range = n as i32 - 1..6 * n as i32;
    let by_parity = a.rdd.sort_by_key_cmp_with(n, |a, b| (a % 2, a).cmp(&(b % 2, b)));
    for placed in
        [a.rdd.clone(), a.rdd.sort_by_key_with(n), a.rdd.sort_by_key_desc_with(n), by_parity, a.rdd.partition_by(n)]
    {
        assert_any_order(placed.filter_by_range(range.clone()), a.iter().filter(|pair| range.contains(&pair.0)));
        assert_any_order(placed.filter_by_range(range.start..), a.iter().filter(|pair| pair.0 >= range.start));
        assert_eq!(sorted(placed.lookup(range.start)?), sorted(a.values(range.start)));
    }
    Ok(())
}

fn actions(a: &Both, n: usize) -> Result<()> {
    let (values, plain) = (a.rdd.values(), || a.iter().map(|pair| pair.1));
    assert_eq!((a.rdd.count()?, a.rdd.is_empty()?), (a.plain.len() as u64, a.plain.is_empty()));
    assert_eq!((a.rdd.first()?, a.rdd.min()?, a.rdd.max()?), (a.iter().next(), a.iter().min(), a.iter().max()));
    assert_eq!(a.rdd.take(9 * n)?, Vec::from_iter(a.iter().take(9 * n)));
    assert_eq!(a.rdd.take_ordered(n - 1)?, Vec::from_iter(sorted(a.iter()).into_iter().take(n - 1)));
    assert_eq!(a.rdd.top(4 * n)?, Vec::from_iter(sorted(a.iter()).into_iter().rev().take(4 * n)));
    assert_eq!(a.rdd.to_local_iter().collect::<Result<Vec<_>>>()?, a.plain);
    assert_eq!(a.rdd.collect_as_map()?, a.iter().collect());
    assert_eq!(values.sum()?, plain().sum::<i64>());
    assert_eq!(values.repartition(9 * n).tree_reduce(|x, y| x + y, 3)?, plain().reduce(|x, y| x + y));
    assert_eq!(
        values.map(|v| v.to_string()).reduce(|x, y| x + &y)?,
        plain().map(|v| v.to_string()).reduce(|x, y| x + &y)
    );

    let sample = a.rdd.zip_with_index().take_sample(9 * n, n as u64)?;
    assert_eq!(BTreeSet::from_iter(&sample).len(), a.plain.len().min(9 * n));
    assert!(sample.iter().all(|(pair, index)| a.plain[*index as usize] == *pair));

    let stats = values.stats()?;
    assert_eq!(stats.is_none(), a.plain.is_empty());
    let Some(stats) = stats else { return Ok(()) };
    let (count, mean) = (a.plain.len() as f64, plain().sum::<i64>() as f64 / a.plain.len() as f64);
    let variance = plain().map(|v| (v as f64 - mean).powi(2)).sum::<f64>() / count;
    assert!((stats.mean - mean).abs() < 1e-9 && (stats.variance() - variance).abs() < 1e-9, "{stats:?}");
    assert_eq!((Some(stats.min as i64), Some(stats.max as i64)), (plain().min(), plain().max()));
    assert_eq!(values.histogram(n)?.unwrap().counts.iter().sum::<u64>(), stats.count);
    Ok(())
}
