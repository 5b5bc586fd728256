//! Labels each vertex of a graph with the least vertex that it is connected to.

use firesteel::{
    pregel::{Min, Pregel, Superstep},
    stable_hash,
};

const VERTICES: u64 = 10_000;
const EDGES: u64 = 15_000;

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    let edges = sc.range(0..EDGES).map(|edge| (stable_hash(&(edge, 0)) % VERTICES, stable_hash(&(edge, 1)) % VERTICES));
    let neighbours = edges.flat_map(|(a, b)| [(a, b), (b, a)]).group_by_key();
    let vertices = neighbours.map_values(|neighbours| (u64::MAX, neighbours));

    let finished = Pregel::new().run(&vertices, |id, (label, neighbours), offer, step: &mut Superstep<_, _>| {
        let Min(offer) = offer.unwrap_or(Min(*id));
        if offer < *label {
            *label = offer;
            neighbours.iter().for_each(|neighbour| step.send(*neighbour, Min(offer)));
        }
        step.vote_to_halt();
    })?;

    let sizes = finished.vertices.map(|(_, (label, _))| (label, 1u64)).reduce_by_key(|a, b| a + b).values();
    println!("{} components after {} supersteps", sizes.count()?, finished.supersteps);
    println!("the largest have {:?} vertices", sizes.top(5)?);
    Ok(())
}
