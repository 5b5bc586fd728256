//! The records that operations are timed on. Each is made from the id of its key and a seed for its value.

use std::{hash::Hash, ops::Range};

use firesteel::{Key, stable_hash};
use serde::{Deserialize, Serialize};

/// How records are shared out among the ids of keys.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Spread {
    /// About four records to a key, in random order.
    Even,
    /// Up to 1,000 keys, in random order.
    Few,
    /// By Zipf's law: the id 0 has about a twentieth of the records.
    Skewed,
    /// Four records to a key, in ascending order.
    Presorted,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Layout {
    pub spread: Spread,
    pub records: u64,
}

impl Layout {
    pub fn keys(self) -> u64 {
        (self.records / 4).min(if self.spread == Spread::Few { 1000 } else { u64::MAX })
    }

    /// The id and seed of the record at `index`. About a third of the records repeat another.
    pub fn draw(self, index: u64) -> (u64, u64) {
        let (lot, keys) = (stable_hash(&index), self.keys());
        let id = match self.spread {
            Spread::Even | Spread::Few => lot % keys,
            Spread::Skewed => (keys as f64).powf(lot as f64 / u64::MAX as f64) as u64 - 1,
            Spread::Presorted => index / 4,
        };
        (id, seed(id, stable_hash(&lot) % (self.records / keys)))
    }

    /// The positions of the records in a second input, which has a quarter as many.
    pub fn others(self) -> Range<u64> {
        0..self.records / 4
    }

    /// The id and seed of one of those. No id repeats, and they take in every other key of the first input.
    pub fn draw_other(self, index: u64) -> (u64, u64) {
        /// A prime, so that its multiples visit every position.
        const STRIDE: u64 = 2_654_435_761;
        let id = 2 * if self.spread == Spread::Presorted { index } else { index * STRIDE % self.others().end };
        (id, seed(id, 0))
    }
}

fn seed(id: u64, version: u64) -> u64 {
    stable_hash(&(id, version))
}

pub fn scalar(_: u64, seed: u64) -> u64 {
    seed >> 32
}

pub fn numbers(id: u64, seed: u64) -> (u64, u64) {
    (id, seed >> 32)
}

/// A key of about 12 bytes.
pub fn string_key(id: u64, seed: u64) -> (String, u64) {
    (format!("user-{id}"), seed >> 32)
}

/// A key of 100 bytes, which differs from others only near its end.
pub fn long_key(id: u64, seed: u64) -> (String, u64) {
    const FOLDER: &str = "https://shop.example/catalogue/home-and-garden/kitchen/pots-and-pans/by-number/item?id=";
    (format!("{FOLDER}{id:013}"), seed >> 32)
}

/// A value of 100 bytes, with no hint to serde.
pub fn bytes(id: u64, seed: u64) -> (u64, Vec<u8>) {
    (id, seed.to_le_bytes().repeat(13)[..100].to_vec())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Account {
    region: u16,
    number: u64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Order {
    id: u64,
    delivery: Delivery,
    lines: Vec<Line>,
    coupon: Option<u32>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Delivery {
    Pickup { shop: u16 },
    Post { city: String, is_express: bool },
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct Line {
    product: u32,
    quantity: u16,
}

pub fn nested(id: u64, seed: u64) -> (Account, Order) {
    let [way, lines, coupon, shop, ..] = seed.to_le_bytes();
    let delivery = match way % 4 {
        0 => Delivery::Pickup { shop: shop.into() },
        way => Delivery::Post { city: format!("city-{shop}"), is_express: way == 1 },
    };
    let line = |index| Line { product: (seed >> index) as u32, quantity: index };
    let (lines, coupon) = ((1..=u16::from(lines % 4)).map(line).collect(), (coupon < 64).then_some(coupon.into()));
    (Account { region: (id % 50) as u16, number: id }, Order { id: seed, delivery, lines, coupon })
}

/// A key or a value, with the form in which a plain program passes it around: a copy if that is free, or a reference.
pub trait Field: Key + Ord {
    /// It hashes and compares as the field does.
    type View<'a>: View;

    fn view(&self) -> Self::View<'_>;
}

pub trait View: Copy + Hash + Ord + Send + Sync {}

impl<T: Copy + Hash + Ord + Send + Sync> View for T {}

macro_rules! fields {
    ($($field:ty => $view:ty = $make:expr;)*) => {$(
        impl Field for $field {
            type View<'a> = $view;

            #[inline]
            fn view(&self) -> Self::View<'_> {
                $make(self)
            }
        }
    )*};
}

fields! {
    u64 => u64 = u64::clone;
    Account => Account = Account::clone;
    String => &'a str = String::as_str;
    Vec<u8> => &'a [u8] = Vec::as_slice;
    Order => &'a Order = std::convert::identity;
}

#[inline]
pub fn view<K: Field, V: Field>((key, value): &(K, V)) -> (K::View<'_>, V::View<'_>) {
    (key.view(), value.view())
}
