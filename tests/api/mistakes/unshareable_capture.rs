//~ captures something that tasks cannot share
//~ sc.resource(..)

use firesteel::prelude::*;

pub fn mistake(numbers: &Rdd<u32>) -> Rdd<u32> {
    let file = std::fs::File::open("table").unwrap();
    numbers.map(move |n| n + file.metadata().unwrap().len() as u32)
}
