//! Spark's GroupByTest: makes random pairs, caches and counts them, then groups them by key and counts the groups.
//!
//! `cargo run --release --example group_by_test -- MAPPERS PAIRS VALUE_BYTES REDUCERS`

use anyhow::{Context as _, bail};
use firesteel::prelude::*;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

fn main() -> anyhow::Result<()> {
    const USAGE: &str = "usage: group_by_test MAPPERS PAIRS VALUE_BYTES REDUCERS";
    let numbers: Vec<usize> =
        std::env::args().skip(1).map(|arg| arg.parse()).collect::<Result<_, _>>().context(USAGE)?;
    let [mappers, pairs_each, value_bytes, reducers] = numbers[..] else { bail!(USAGE) };

    let sc = firesteel::context()?;
    let pairs = random_pairs(&sc, mappers, pairs_each, value_bytes).cache();
    println!("pairs: {}", pairs.count()?);
    println!("{}", pairs.to_debug_string());

    let groups = pairs.group_by_key_with(reducers);
    println!("keys: {}", groups.count()?);
    println!("{}", groups.to_debug_string());
    Ok(())
}

/// Each mapper makes `pairs_each` records, with keys below that number.
pub fn random_pairs(sc: &Context, mappers: usize, pairs_each: usize, value_bytes: usize) -> Rdd<(usize, Vec<u8>)> {
    let sizes = share((pairs_each, value_bytes));
    sc.parallelize_with(0..mappers as u64, mappers).flat_map(move |mapper| {
        let (pairs_each, value_bytes) = *sizes;
        // Seeded, so that a partition which is computed again comes out the same.
        let mut random = SmallRng::seed_from_u64(mapper);
        (0..pairs_each).map(move |_| {
            let mut value = vec![0; value_bytes];
            random.fill(&mut value[..]);
            (random.random_range(0..pairs_each), value)
        })
    })
}
