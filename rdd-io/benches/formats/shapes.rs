//! The records that are saved and read. Each is made from its number, and cheaply, so that the format is what is timed.

use std::{fmt, sync::LazyLock};

use firesteel::{Data, stable_hash};
use serde::{Deserialize, Serialize};

pub trait Shape: Data {
    const NAME: &str;
    /// Large records are this many times fewer.
    const THINNING: u64 = 1;

    fn new(id: u64) -> Self;

    /// A number that depends on every field. Their sum is the answer that all readers must give.
    fn weight(&self) -> u64;
}

static WORDS: LazyLock<String> = LazyLock::new(|| corpus(&[" "]));
/// CSV must quote it, and JSON must escape it.
static PROSE: LazyLock<String> = LazyLock::new(|| corpus(&[" ", " ", " ", " ", " ", " ", ", ", " \""]));

/// A megabyte of text, from a vocabulary of 5,000 words.
fn corpus(separators: &[&str]) -> String {
    let mut text = String::new();
    while text.len() < 1 << 20 {
        let bits = stable_hash(&text.len());
        let letters = stable_hash(&(bits % 5000)).to_le_bytes();
        text.extend(letters[..2 + usize::from(letters[7] % 7)].iter().map(|byte| char::from(b'a' + byte % 26)));
        text.push_str(separators[(bits >> 32) as usize % separators.len()]);
    }
    text
}

/// A piece of a corpus, of about `len` bytes.
fn piece(corpus: &str, bits: u64, len: usize) -> String {
    corpus[bits as u32 as usize % (corpus.len() - 2 * len)..][..len / 2 + (bits >> 32) as usize % len].to_owned()
}

pub fn weigh(bytes: impl AsRef<[u8]>) -> u64 {
    let bytes = bytes.as_ref();
    bytes.len() as u64 + bytes.first().into_iter().chain(bytes.last()).map(|&byte| u64::from(byte)).sum::<u64>()
}

/// A line of about `LEN` bytes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Line<const LEN: usize>(pub String);

pub type ShortLine = Line<40>;
pub type LongLine = Line<4000>;

impl<const LEN: usize> Shape for Line<LEN> {
    const NAME: &str = if LEN > 100 { "long" } else { "strings" };
    const THINNING: u64 = if LEN > 100 { 100 } else { 1 };

    fn new(id: u64) -> Self {
        Self(piece(&WORDS, stable_hash(&id), LEN))
    }

    fn weight(&self) -> u64 {
        weigh(&self.0)
    }
}

impl<const LEN: usize> fmt::Display for Line<LEN> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sale {
    id: u64,
    city: String,
    price: f64,
    quantity: u32,
    paid: bool,
    note: Option<String>,
}

impl Shape for Sale {
    const NAME: &str = "flat";

    fn new(id: u64) -> Self {
        let bits = stable_hash(&id);
        Self {
            id,
            city: piece(&WORDS, stable_hash(&(bits % 1009)), 10),
            price: (bits % 100_003) as f64 / 100.0,
            quantity: (bits % 97) as u32,
            paid: bits.is_multiple_of(3),
            note: bits.is_multiple_of(5).then(|| piece(&PROSE, bits, 20)),
        }
    }

    fn weight(&self) -> u64 {
        let numbers = self.id + self.price as u64 + u64::from(self.quantity) + u64::from(self.paid);
        numbers + weigh(&self.city) + self.note.as_ref().map_or(0, weigh)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Article {
    id: u64,
    body: String,
}

impl Shape for Article {
    const NAME: &str = "long";
    const THINNING: u64 = 100;

    fn new(id: u64) -> Self {
        Self { id, body: piece(&PROSE, stable_hash(&id), 4000) }
    }

    fn weight(&self) -> u64 {
        self.id + weigh(&self.body)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    id: u64,
    address: Address,
    items: Vec<Item>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Address {
    city: String,
    zip: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Item {
    sku: u32,
    count: u16,
}

impl Shape for Order {
    const NAME: &str = "nested";

    fn new(id: u64) -> Self {
        let bits = stable_hash(&id);
        let zip = (!bits.is_multiple_of(7)).then_some((bits % 99_991) as u32);
        let item = |place| Item { sku: ((bits >> place) % 10_007) as u32, count: place as u16 };
        let address = Address { city: piece(&WORDS, stable_hash(&(bits % 1009)), 10), zip };
        Self { id, address, items: (0..bits % 4).map(item).collect() }
    }

    fn weight(&self) -> u64 {
        let items: u32 = self.items.iter().map(|item| item.sku + u32::from(item.count)).sum();
        self.id + weigh(&self.address.city) + u64::from(self.address.zip.unwrap_or(1) + items)
    }
}

/// A plain `Vec<u8>`, which serde takes a byte at a time.
#[derive(Clone, Serialize, Deserialize)]
pub struct Blob {
    bytes: Vec<u8>,
}

impl Shape for Blob {
    const NAME: &str = "bytes";

    fn new(id: u64) -> Self {
        Self { bytes: piece(&WORDS, stable_hash(&id), 24).into_bytes() }
    }

    fn weight(&self) -> u64 {
        weigh(&self.bytes)
    }
}
