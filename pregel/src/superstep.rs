//! What a vertex can see and do in its turn.

use serde::{Deserialize, Serialize};

use crate::combine::Combine;

/// One vertex's turn, among vertices named by `Id` that send messages `M` and contribute to an aggregate `A`.
#[derive(Debug)]
pub struct Superstep<'a, Id, M, A = ()> {
    pub(crate) index: u64,
    pub(crate) aggregated: Option<&'a A>,
    pub(crate) effects: Effects<Id, M, A>,
}

/// What a vertex did in a superstep, apart from changing its state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Effects<Id, M, A> {
    pub(crate) messages: Vec<(Id, M)>,
    pub(crate) contribution: Option<A>,
    pub(crate) is_awake: bool,
}

impl<'a, Id, M, A: Combine> Superstep<'a, Id, M, A> {
    /// How many supersteps came before.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// Sends a message, which arrives in the next superstep. One for a vertex that does not exist is dropped.
    pub fn send(&mut self, to: Id, message: M) {
        self.effects.messages.push((to, message));
    }

    /// Contributes to the aggregate that every vertex can read in the next superstep.
    pub fn aggregate(&mut self, contribution: A) {
        self.effects.contribution.combine(Some(contribution));
    }

    /// The combined contributions of the superstep before, if there were any.
    pub fn aggregated(&self) -> Option<&'a A> {
        self.aggregated
    }

    /// Puts the vertex to sleep after this turn, until a message comes for it.
    pub fn vote_to_halt(&mut self) {
        self.effects.is_awake = false;
    }
}
