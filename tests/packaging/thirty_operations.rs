//! A program of thirty different operations, on which `trial.sh` times a rebuild.

use firesteel::prelude::*;
use serde::{Deserialize, Serialize};

const ORDERS: u64 = 1000;

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    id: u64,
    customer: String,
    item: u32,
    price: f64,
    note: String,
}

fn order(id: u64) -> Order {
    let (customer, note) = (format!("customer {}", id % 37), format!("gift wrap {}", id % 5));
    Order { id, customer, item: (id % 11) as u32, price: (id % 90) as f64, note }
}

fn main() -> firesteel::Result<()> {
    let folder = std::env::args().nth(1).expect("usage: thirty_operations FOLDER");
    let sc = firesteel::context()?;

    sc.range(0..ORDERS).map(order).save_as_csv(Output::new(&folder).overwrite())?;
    let least = 5.0;
    let orders = sc.csv_file::<Order>(&folder)?.filter(capture!(least => |order| order.price >= least)).cache();
    let items = sc.parallelize((0..11u32).map(|item| (item, format!("item {item}"))));

    let words = orders.flat_map_into(|order, out| out.extend(order.note.split(' ').map(|word| (word.to_owned(), 1u64))));
    println!("{:?}", words.reduce_by_key(|a, b| a + b).sort_by_key().collect()?);

    let by_item = orders.key_by(|order| order.item);
    let named = by_item.join(&items).values().filter_map(|(order, name)| (order.id % 2 == 0).then_some(name));
    println!("{:?}", named.distinct().take_ordered(3)?);

    let prices = by_item.map_values(|order| order.price);
    let totals = prices.aggregate_by_key(0.0, |total, price| *total += price, |total, other| *total += other);
    println!("{}", items.left_outer_join(&totals).count()?);

    let baskets = orders.group_by(|order| order.customer.clone());
    let sizes = baskets.map_partitions(|baskets| baskets.map(|(_, basket)| basket.len()));
    println!("{:?}", sizes.union(&sizes.sample(0.5, 1)).reduce(usize::max)?);

    println!("{:?}", orders.zip_with_index().try_map(|(_, index)| Ok(u32::try_from(index)?)).stats()?);
    Ok(())
}
