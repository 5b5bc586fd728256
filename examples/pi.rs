//! Estimates π by throwing darts at a square and counting those that land in its circle.

use rand::{RngExt, SeedableRng, rngs::SmallRng};

const DARTS: u64 = 10_000_000;

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    let hits = sc.range(0..DARTS).map_partitions_with_index(|partition, darts| {
        // Seeded, so that a partition which is computed again comes out the same.
        let mut random = SmallRng::seed_from_u64(partition as u64);
        [darts.filter(|_| random.random::<f64>().powi(2) + random.random::<f64>().powi(2) < 1.0).count()]
    });
    println!("pi is roughly {}", 4.0 * hits.sum()? as f64 / DARTS as f64);
    Ok(())
}
