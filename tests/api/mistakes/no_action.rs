//~ an RDD does nothing until an action is called on it

use firesteel::prelude::*;

pub fn mistake(numbers: &Rdd<u32>) {
    numbers.map(|n| println!("{n}"));
}
