//~ `f64: Eq`
//~ which is required by `f64: Key`

use firesteel::prelude::*;

pub fn mistake(prices: &Rdd<(f64, u32)>) -> Rdd<(f64, u32)> {
    prices.reduce_by_key(|a, b| a + b)
}
