//~ pass a number of partitions as a `usize`

use firesteel::prelude::*;

pub fn mistake(pairs: &Rdd<(u32, u32)>, count: i32) -> Rdd<(u32, u32)> {
    pairs.partition_by(count)
}
