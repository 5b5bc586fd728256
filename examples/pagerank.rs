//! Ranks pages by the links that lead to them, twice over: with joins, and as a vertex program.

use firesteel::{
    pregel::{Pregel, Sum, Superstep},
    prelude::*,
    stable_hash,
};

const PAGES: u64 = 10_000;
const ROUNDS: u64 = 10;

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    // Each page links to three others, and those with low numbers are popular.
    let links = sc.range(0..PAGES).map(|page| (page, (0..3).map(|n| stable_hash(&(page, n)) % (page + 2)).collect()));
    let links = links.partition_by(sc.default_parallelism()).cache();

    for (method, ranks) in [("joins", with_joins(&links)), ("Pregel", with_pregel(&links)?)] {
        println!("{method}: {:.3?}", ranks.top_cmp(5, |a, b| a.1.total_cmp(&b.1))?);
    }
    Ok(())
}

fn rank_from(received: f64) -> f64 {
    0.15 + 0.85 * received
}

/// Ranks and links have the same partitioner, so each round shuffles only the shares.
fn with_joins(links: &Rdd<(u64, Vec<u64>)>) -> Rdd<(u64, f64)> {
    let mut ranks = links.map_values(|_| 1.0);
    for _ in 0..ROUNDS {
        let shares = links.join(&ranks).flat_map_into(|(page, (targets, rank)), out| {
            // A page that nobody links to still has a rank.
            out.push((page, 0.0));
            out.extend(targets.iter().map(|target| (*target, rank / targets.len() as f64)));
        });
        ranks = shares.reduce_by_key(|a, b| a + b).map_values(rank_from);
    }
    ranks
}

fn with_pregel(links: &Rdd<(u64, Vec<u64>)>) -> firesteel::Result<Rdd<(u64, f64)>> {
    let pages = links.map_values(|targets| (1.0, targets));
    let pregel = Pregel::new().max_supersteps(ROUNDS + 1);
    let finished = pregel.run(&pages, |_, (rank, targets), received, step: &mut Superstep<_, Sum<f64>>| {
        if step.index() > 0 {
            *rank = rank_from(received.unwrap_or_default().0);
        }
        targets.iter().for_each(|target| step.send(*target, Sum(*rank / targets.len() as f64)));
    })?;
    Ok(finished.vertices.map_values(|(rank, _)| rank))
}
