//~ dropping the handle cancels the job

use firesteel::prelude::*;

pub fn mistake(numbers: &Rdd<u32>) {
    numbers.spawn(|numbers| numbers.count());
}
