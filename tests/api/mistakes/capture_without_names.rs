//~ as in `capture!(a, b => |x| a * x + b)`

use firesteel::prelude::*;

pub fn mistake(numbers: &Rdd<u32>, offset: u32) -> Rdd<u32> {
    numbers.map(capture!(|n| n + offset))
}
