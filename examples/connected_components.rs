//! Finds the connected components of a random graph.

use firesteel::{pregel::connected_components, stable_hash};

const VERTICES: u64 = 10_000;
const EDGES: u64 = 15_000;

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    let edges = sc.range(0..EDGES).map(|edge| (stable_hash(&(edge, 0)) % VERTICES, stable_hash(&(edge, 1)) % VERTICES));
    let sizes = connected_components(&edges)?.map(|(_, least)| (least, 1u64)).reduce_by_key(|a, b| a + b).values();
    println!("{} components", sizes.count()?);
    println!("the largest have {:?} vertices", sizes.top(5)?);
    Ok(())
}
