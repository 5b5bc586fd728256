//! A repeatable order, on request, from operators whose own depends on memory and timing.

use firesteel_shuffle::{
    ExternalSorter,
    codec::{self, Encoder, Record},
};
use serde_bytes::ByteBuf;

use crate::{
    failure::Flow,
    flow::{ByValue, Emitter},
    task::TaskContext,
};

/// Runs an operator whose order depends on memory and timing, and sorts its pairs if a reader needs a repeatable one.
///
/// `produce` should read its inputs [in bulk](TaskContext::in_bulk). The order is that of the keys' digests and then
/// the values', so it asks nothing of the types, and one copy of the sort serves them all.
pub(crate) fn emit_unordered<K: Record, X: Record>(
    task: &TaskContext,
    out: &mut Emitter<(K, X)>,
    produce: impl FnOnce(&mut Emitter<(K, X)>) -> Flow,
) -> Flow {
    if !task.needs_repeatable_order {
        task.state.has_met_loose_order.set(true);
        return produce(out);
    }
    let mut produce = Some(produce);
    emit_by_digest(task, out, &mut |unsorted| produce.take().map_or(Ok(()), |produce| produce(unsorted)))
}

type Produce<'a, T> = &'a mut dyn FnMut(&mut Emitter<T>) -> Flow;

fn emit_by_digest<K: Record, X: Record>(
    task: &TaskContext,
    out: &mut Emitter<(K, X)>,
    produce: Produce<(K, X)>,
) -> Flow {
    let had_met_loose_order = task.state.has_met_loose_order.get();
    let (mut sorter, mut encoder) = (ExternalSorter::new(task.workspace(), by_digests), Encoder::default());
    let mut bytes = Vec::new();
    let mut sink = ByValue(|pair: (K, X)| {
        bytes.clear();
        encoder.encode(&pair, &mut bytes)?;
        Ok(sorter.insert(([codec::digest(&pair.0), codec::digest(&pair.1)], bytes.clone().into()))?)
    });
    Emitter::run(&mut sink, &task.in_bulk(), produce)?;
    task.state.has_met_loose_order.set(had_met_loose_order);
    let emit: &mut dyn FnMut(Encoded) -> Flow = &mut |(_, bytes)| out.emit(codec::decode(&bytes)?);
    sorter.drain(emit)
}

/// A pair's digests and bytes.
type Encoded = ([u64; 2], ByteBuf);

/// Compares both digests as one number, which takes no branch.
fn by_digests(a: &Encoded, b: &Encoded) -> std::cmp::Ordering {
    let joined = |[key, value]: [u64; 2]| u128::from(key) << u64::BITS | u128::from(value);
    joined(a.0).cmp(&joined(b.0))
}
