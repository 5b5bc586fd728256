//~ `Order` cannot be shuffled, cached or sent to the driver
//~ add `#[derive(Clone, serde::Serialize, serde::Deserialize)]`

use firesteel::prelude::*;

#[derive(Clone)]
pub struct Order;

pub fn mistake(sc: &Context) -> Rdd<Order> {
    sc.parallelize([Order])
}
