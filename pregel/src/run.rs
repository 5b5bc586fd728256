//! The loop of supersteps.

use firesteel_rdd_core::{Data, IntoPartitioning, Key, Portable, Rdd, Result, operation, share};
use firesteel_rdd_io::Checkpoints;

use crate::{
    combine::Combine,
    superstep::{Effects, Superstep},
};

/// How a vertex program is run. See the [crate's example](crate).
#[derive(Clone, Debug)]
#[must_use = "call `run` to run a program"]
pub struct Pregel {
    max_supersteps: u64,
    checkpoint_interval: u64,
}

/// How a run ended.
#[derive(Debug)]
pub struct Finished<Id: 'static, State: 'static, A> {
    /// Each vertex with its last state.
    pub vertices: Rdd<(Id, State)>,
    /// How many supersteps there were.
    pub supersteps: u64,
    /// Whether every vertex had halted, as opposed to the run being cut off by [`Pregel::max_supersteps`].
    pub has_converged: bool,
    /// The combined contributions of the last superstep.
    pub aggregated: Option<A>,
}

/// Each vertex after a superstep.
type Stepped<Id, State, M, A> = Rdd<(Id, (State, Effects<Id, M, A>))>;

impl Default for Pregel {
    fn default() -> Self {
        Self { max_supersteps: u64::MAX, checkpoint_interval: 20 }
    }
}

impl Pregel {
    /// Runs until every vertex has halted, with a checkpoint every 20 supersteps.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops after this many supersteps at the latest.
    pub fn max_supersteps(self, max_supersteps: u64) -> Self {
        Self { max_supersteps, ..self }
    }

    /// How many supersteps lie between [checkpoints](Checkpoints::checkpoint); zero means none.
    ///
    /// Each lets go of the messages before it, so memory and disk stay flat however long the run is.
    pub fn checkpoint_interval(self, checkpoint_interval: u64) -> Self {
        Self { checkpoint_interval, ..self }
    }

    /// In each superstep, calls `program` for each vertex that is awake or has a message, with its id, its state and its
    /// combined messages.
    ///
    /// The vertices keep their partitioner, or else their number of partitions, and only messages are shuffled.
    #[track_caller]
    pub fn run<Id: Key, State: Data, M: Combine, A: Combine>(
        &self,
        vertices: &Rdd<(Id, State)>,
        program: impl Fn(&Id, &mut State, Option<M>, &mut Superstep<Id, M, A>) + Portable,
    ) -> Result<Finished<Id, State, A>> {
        let _operation = operation("pregel");
        let placement = vertices.partitioner().unwrap_or_else(|| vertices.num_partitions().max(1).into_partitioning());
        let mut stepped = vertices.partition_by(placement).map_values(|state| (state, no_effects(true)));
        let (mut supersteps, mut is_busy, mut aggregated) = (0, true, None);
        while is_busy && supersteps < self.max_supersteps {
            let mut next = step(&stepped, supersteps, aggregated, program.clone());
            supersteps += 1;
            if supersteps.is_multiple_of(self.checkpoint_interval) {
                next = match next.checkpoint() {
                    // A cluster with nowhere to keep checkpoints still gets its answer, from a lineage that grows.
                    Err(firesteel_rdd_core::Error::Setting { .. }) => next,
                    checkpointed => checkpointed?,
                };
            }
            (is_busy, aggregated) = survey(&next.cache())?;
            std::mem::replace(&mut stepped, next).unpersist();
        }
        let vertices = stepped.map_values(|(state, _)| state);
        Ok(Finished { vertices, supersteps, has_converged: !is_busy, aggregated })
    }
}

fn no_effects<Id, M, A>(is_awake: bool) -> Effects<Id, M, A> {
    Effects { messages: Vec::new(), contribution: None, is_awake }
}

/// Delivers the last superstep's messages, and gives each vertex its turn.
fn step<Id: Key, State: Data, M: Combine, A: Combine>(
    last: &Stepped<Id, State, M, A>,
    index: u64,
    aggregated: Option<A>,
    program: impl Fn(&Id, &mut State, Option<M>, &mut Superstep<Id, M, A>) + Portable,
) -> Stepped<Id, State, M, A> {
    // Each of these two clones only its own part of the cached records.
    let messages = last.derive(false, |last, task, out| {
        last.read_refs(task.partition(), task, |(_, (_, effects))| out.emit_all(effects.messages.iter().cloned()))
    });
    let states = last.derive(true, |last, task, out| {
        last.read_refs(task.partition(), task, |(id, (state, effects))| {
            out.emit((id.clone(), (state.clone(), effects.is_awake)))
        })
    });
    let placement = states.partitioner().expect("vertices are placed before the first superstep, and stay so");
    let inboxes = messages.reduce_by_key_with(placement, |mut inbox, message| {
        inbox.combine(message);
        inbox
    });
    let shared = share((index, aggregated));
    states.left_outer_join(&inboxes).transform(true, move |(id, ((mut state, was_awake), inbox)), _, out| {
        let has_turn = was_awake || inbox.is_some();
        let mut turn = Superstep { index: shared.0, aggregated: shared.1.as_ref(), effects: no_effects(has_turn) };
        if has_turn {
            program(&id, &mut state, inbox, &mut turn);
        }
        out.emit((id, (state, turn.effects)))
    })
}

/// Whether another superstep is needed, and the aggregate of this one.
fn survey<Id, State, M, A: Combine>(stepped: &Stepped<Id, State, M, A>) -> Result<(bool, Option<A>)> {
    let merge = |total: &mut (bool, Option<A>), (is_busy, contribution): (bool, Option<A>)| {
        total.0 |= is_busy;
        total.1.combine(contribution);
    };
    stepped.aggregate(
        (false, None),
        move |total, (_, (_, effects))| {
            merge(total, (effects.is_awake || !effects.messages.is_empty(), effects.contribution.clone()));
        },
        merge,
    )
}
