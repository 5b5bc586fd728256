//! The connected components of a graph.

use firesteel_rdd_core::{Key, Rdd, Result, operation};

use crate::{combine::Min, run::Pregel, superstep::Superstep};

/// Pairs each vertex that has an edge with the least vertex that it is connected to. Edges lead both ways.
///
/// It takes about as many supersteps as the widest component is across, and a vertex's neighbours must fit in memory.
///
/// ```
/// # let sc = firesteel::builder().strict().build()?;
/// let edges = sc.parallelize([(3, 2), (1, 2), (5, 4)]);
/// let components = firesteel::pregel::connected_components(&edges)?;
/// assert_eq!(components.sort_by_key().collect()?, [(1, 1), (2, 1), (3, 1), (4, 4), (5, 4)]);
/// # Ok::<_, firesteel::Error>(())
/// ```
#[track_caller]
pub fn connected_components<Id: Key + Ord>(edges: &Rdd<(Id, Id)>) -> Result<Rdd<(Id, Id)>> {
    let _operation = operation("connected_components");
    let neighbours = edges.flat_map(|(a, b)| [(a.clone(), b.clone()), (b, a)]).group_by_key();
    let vertices = neighbours.map_partitions_preserving(|_, all| all.map(|(id, around)| (id.clone(), (id, around))));
    let finished =
        Pregel::new().run(&vertices, |_, (least, neighbours), offer, step: &mut Superstep<_, Min<Id>>| {
            step.vote_to_halt();
            match offer {
                Some(Min(offer)) if offer >= *least => return,
                Some(Min(offer)) => *least = offer,
                // Only the first superstep gives a vertex a turn with no message.
                None => {}
            }
            neighbours.iter().for_each(|neighbour| step.send(neighbour.clone(), Min(least.clone())));
        })?;
    Ok(finished.vertices.map_values(|(least, _)| least))
}
