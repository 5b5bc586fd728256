//! Pregel: a graph algorithm written as what one vertex does in one *superstep*.
//!
//! A vertex reads what was sent to it in the superstep before, changes its state, sends messages, and may vote to halt.
//! A halted vertex sleeps until a message wakes it. The run ends when all are asleep and no message is on its way.
//!
//! This crate uses nothing but the public operations of RDDs: a superstep is a `reduce_by_key` and a join.
//!
//! ```
//! # let sc = firesteel::builder().strict().build()?;
//! use firesteel::pregel::{Min, Pregel, Superstep};
//!
//! // How many hops each vertex is from vertex 0. A state is a distance and a list of edges.
//! let graph = sc.parallelize([(0, vec![1, 2]), (1, vec![3]), (2, vec![3]), (3, vec![]), (4, vec![0])]);
//! let vertices = graph.map_values(|edges| (None, edges));
//!
//! let finished = Pregel::new().run(&vertices, |id, (distance, edges), offer, step: &mut Superstep<_, Min<u32>>| {
//!     let offer = if *id == 0 { Some(Min(0)) } else { offer };
//!     if let (None, Some(Min(hops))) = (*distance, offer) {
//!         *distance = Some(hops);
//!         edges.iter().for_each(|next| step.send(*next, Min(hops + 1)));
//!     }
//!     step.vote_to_halt();
//! })?;
//!
//! let distances = finished.vertices.sort_by_key().map(|(_, (distance, _))| distance);
//! assert_eq!(distances.collect()?, [Some(0), Some(1), Some(1), Some(2), None]);
//! # Ok::<_, firesteel::Error>(())
//! ```

mod combine;
mod components;
mod run;
mod superstep;

pub use combine::{Combine, Max, Min, Sum};
pub use components::connected_components;
pub use run::{Finished, Pregel};
pub use superstep::Superstep;
