//~ cannot assign to `total`, as it is a captured variable in a `Fn` closure

use firesteel::prelude::*;

pub fn mistake(numbers: &Rdd<u32>) {
    let mut total = 0;
    let _ = numbers.for_each(move |n| total += n);
}
