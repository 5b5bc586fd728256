//~ `capture!` cannot send a `Instant` to executors
//~ sc.resource(..)

use firesteel::prelude::*;

pub fn mistake(numbers: &Rdd<u32>, start: std::time::Instant) -> Rdd<u32> {
    numbers.map(capture!(start => |n| n + start.elapsed().subsec_nanos()))
}
