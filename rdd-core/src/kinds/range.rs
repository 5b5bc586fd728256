//! Evenly spaced integers, which take no memory.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::parallel_collection::slice_of;
use crate::{
    data::Data,
    failure::Flow,
    flow::Emitter,
    rdd::RddKind,
    ship::{Shared, share},
    task::TaskContext,
};

/// A primitive integer of up to 64 bits, which [`Context::range`](crate::Context::range) can count with.
pub trait Integer: Data + Copy {
    #[doc(hidden)]
    fn widen(self) -> i128;

    #[doc(hidden)]
    fn from_low_bits(bits: u64) -> Self;
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        impl Integer for $int {
            fn widen(self) -> i128 {
                self as i128
            }

            #[inline]
            fn from_low_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

#[derive(Clone)]
pub(crate) struct RangeRdd<N>(Shared<Span>, PhantomData<N>);

#[derive(Serialize, Deserialize)]
struct Span {
    start: i128,
    step: i64,
    len: u64,
    partitions: usize,
}

impl<N: Integer> RangeRdd<N> {
    /// From `start` up or down to `end`, which is left out. `step` is not zero.
    pub(crate) fn new(start: N, end: N, step: i64, partitions: usize) -> Self {
        let distance = u64::try_from((end.widen() - start.widen()) * i128::from(step.signum())).unwrap_or(0);
        let len = distance.div_ceil(step.unsigned_abs());
        Self(share(Span { start: start.widen(), step, len, partitions }), PhantomData)
    }
}

impl<N: Integer> RddKind for RangeRdd<N> {
    type Item = N;

    fn num_partitions(&self) -> usize {
        self.0.partitions
    }

    fn compute(&self, partition: usize, _: &TaskContext, out: &mut Emitter<N>) -> Flow {
        let Span { start, step, len, partitions } = *self.0;
        let positions = slice_of(len.into(), partition, partitions);
        // Every value fits in `N`, so its low bits come out right however the arithmetic wraps.
        let at = |position: u64| N::from_low_bits((start as u64).wrapping_add(position.wrapping_mul(step as u64)));
        out.emit_run((positions.start as u64..positions.end as u64).map(at))
    }
}
