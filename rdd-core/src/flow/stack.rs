//! Extra stacks, so that a lineage of any length can be computed.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use corosensei::{on_stack, stack::DefaultStack};

use super::sink::{Around, Sink};
use crate::{
    failure::{Flow, Stop},
    task::TaskContext,
};

/// As much as a main thread has. Only the pages that are touched take memory.
const STACK_BYTES: usize = 8 << 20;

const RDDS_PER_STACK: usize = 128;

/// Each takes two of the 65,530 mappings that Linux allows a process by default.
const MOST_STACKS: usize = 16_000;

static STACKS: AtomicUsize = AtomicUsize::new(0);

/// One of the process's limited number of extra stacks.
pub(super) struct StackPermit(());

impl Drop for StackPermit {
    fn drop(&mut self) {
        STACKS.fetch_sub(1, Relaxed);
    }
}

pub(super) fn new_stack(task: &TaskContext) -> Result<(DefaultStack, StackPermit), Stop> {
    let (earlier, permit) = (STACKS.fetch_add(1, Relaxed), StackPermit(()));
    if earlier >= MOST_STACKS {
        return Err(task.fail_for_good("the lineage since the last shuffle is too long; cut it with `checkpoint`"));
    }
    Ok((DefaultStack::new(STACK_BYTES).map_err(|error| task.fail(error))?, permit))
}

/// Runs `compute`, moving to fresh stacks every so many RDDs.
///
/// It takes two. Calls nest on the way up to the source, and nest again as each record is pushed back down.
pub(crate) fn with_room<T>(
    task: &TaskContext,
    sink: &mut dyn Sink<T>,
    compute: &mut dyn FnMut(&mut dyn Sink<T>) -> Flow,
) -> Flow {
    if !task.depth.is_multiple_of(RDDS_PER_STACK) {
        return compute(sink);
    }
    let (upstream, mut downstream) = (new_stack(task)?, new_stack(task)?);
    on_stack(upstream.0, || compute(&mut Around { sink, around: &mut |push| on_stack(&mut downstream.0, push) }))
}
