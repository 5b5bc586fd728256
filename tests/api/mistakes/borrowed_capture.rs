//~ use the `move` keyword

use firesteel::prelude::*;

pub fn mistake(numbers: &Rdd<u32>) -> Rdd<u32> {
    let offset = share(1);
    numbers.map(|n| n + *offset)
}
