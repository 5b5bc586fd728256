//! Small versions of the suite's `pagerank` and `sort`, each of which returns a checksum.

use firesteel::{prelude::*, stable_hash};

use crate::support::{Board, numbers};

pub type Workload = fn(&Context) -> firesteel::Result<u64>;

pub const PARTITIONS: usize = 8;
const NODES: u64 = 2_000;

pub fn pagerank(sc: &Context) -> firesteel::Result<u64> {
    pagerank_with_pauses(sc, None)
}

/// With a board, a task of rounds 1 and 3 says that it has been reached, and waits to be resumed.
pub fn pagerank_with_pauses(sc: &Context, board: Option<Board>) -> firesteel::Result<u64> {
    let edges = numbers(sc, NODES * 10, PARTITIONS).map(|i| (stable_hash(&i) % NODES, stable_hash(&!i) % NODES));
    let links = edges.group_by_key_with(PARTITIONS).cache();
    let mut ranks = links.map_values(|_| 1_000_000u64);
    for round in 0..5 {
        let pause = share(board.clone().filter(|_| round % 2 == 1).map(|board| (board, round)));
        let shares = links.join(&ranks).flat_map(move |(node, (targets, rank))| {
            if let (0, Some((board, round))) = (node, &*pause) {
                board.post(&format!("reached round {round}"), "");
                board.wait(&format!("resume round {round}"));
            }
            let share = rank / targets.len() as u64;
            targets.into_iter().map(move |target| (target, share))
        });
        ranks = shares.reduce_by_key_with(PARTITIONS, |a, b| a + b).map_values(|sum| 150_000 + 85 * sum / 100);
    }
    ranks.map(|(node, rank)| (node + 1) * rank).fold(0, u64::wrapping_add)
}

pub fn sort(sc: &Context) -> firesteel::Result<u64> {
    let records = numbers(sc, 20_000, PARTITIONS).map(|i| (stable_hash(&i), format!("{i:092}")));
    let in_order = records.sort_by_key_with(PARTITIONS).map(|record| stable_hash(&record)).collect()?;
    Ok(stable_hash(&in_order))
}
