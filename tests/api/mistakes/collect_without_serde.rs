//~ doesn't satisfy `Order: Data`
//~ Serialize` must be implemented

use firesteel::prelude::*;

#[derive(Clone)]
pub struct Order;

pub fn mistake(orders: &Rdd<Order>) {
    let _ = orders.collect();
}
