//! A hash of what a value serializes, which is the same for equal values in every process.
//!
//! The encoded bytes would not do, because a hash map or set writes its entries in another order each time.

use std::{
    any::type_name,
    hash::{BuildHasher, Hasher},
};

use foldhash::fast::FixedState;
use serde::{Serialize, Serializer, ser};

use super::{byte_vector, inspection::Unreadable};
use crate::hash::{END, START, mix};

/// A hash of a value's contents, which needs no `Hash`.
#[inline]
pub fn digest<T: Serialize + ?Sized>(value: &T) -> u64 {
    mix(digest_onto(START, value), END)
}

/// Stirs a value's contents into `hash`.
#[inline]
pub(crate) fn digest_onto<T: Serialize + ?Sized>(hash: u64, value: &T) -> u64 {
    value.serialize(Digest(hash)).unwrap_or(hash)
}

/// Serde shows a set as a sequence like any other, so only its name gives it away.
#[inline]
fn has_no_order<Collection>() -> bool {
    let name = type_name::<Collection>();
    name.starts_with("&std::collections::hash::")
        || name.starts_with("&hashbrown::")
        || name.starts_with("&alloc::collections::binary_heap::")
}

struct Digest(u64);

type Hashed = Result<u64, Unreadable>;

macro_rules! words {
    ($($method:ident($value:ident: $kind:ty) => $word:expr),* $(,)?) => {$(
        #[inline]
        fn $method(self, $value: $kind) -> Hashed {
            Ok(mix(self.0, $word as u64))
        }
    )*};
}

impl Serializer for Digest {
    type Ok = u64;
    type Error = Unreadable;
    type SerializeSeq = Self;
    type SerializeMap = Entries;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    words!(serialize_bool(x: bool) => x, serialize_char(x: char) => x);
    words!(serialize_f32(x: f32) => x.to_bits(), serialize_f64(x: f64) => x.to_bits());
    words!(serialize_i8(x: i8) => x, serialize_i16(x: i16) => x, serialize_i32(x: i32) => x, serialize_i64(x: i64) => x);
    words!(serialize_u8(x: u8) => x, serialize_u16(x: u16) => x, serialize_u32(x: u32) => x, serialize_u64(x: u64) => x);

    fn serialize_i128(self, x: i128) -> Hashed {
        self.serialize_u128(x as u128)
    }

    fn serialize_u128(self, x: u128) -> Hashed {
        Ok(mix(mix(self.0, x as u64), (x >> 64) as u64))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Hashed {
        self.serialize_bytes(text.as_bytes())
    }

    #[inline]
    fn serialize_bytes(self, bytes: &[u8]) -> Hashed {
        let mut hasher = FixedState::with_seed(START).build_hasher();
        hasher.write(bytes);
        Ok(mix(mix(self.0, bytes.len() as u64), hasher.finish()))
    }

    #[inline]
    fn serialize_none(self) -> Hashed {
        Ok(mix(self.0, 0))
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Hashed {
        value.serialize(Self(mix(self.0, 1)))
    }

    #[inline]
    fn serialize_unit(self) -> Hashed {
        Ok(self.0)
    }

    fn serialize_unit_struct(self, _: &str) -> Hashed {
        Ok(self.0)
    }

    fn serialize_unit_variant(self, _: &str, variant: u32, _: &str) -> Hashed {
        self.serialize_u32(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Hashed {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, variant: u32, _: &str, value: &T) -> Hashed {
        value.serialize(Self(mix(self.0, variant.into())))
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<Self, Unreadable> {
        Ok(Self(mix(self.0, len.unwrap_or(0) as u64)))
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, elements: I) -> Hashed {
        if let Some(bytes) = byte_vector::as_bytes(&elements) {
            return self.serialize_bytes(bytes);
        }
        let mut elements = elements.into_iter();
        let Self(start) = self.serialize_seq(Some(elements.size_hint().0))?;
        if has_no_order::<I>() {
            return Ok(mix(start, elements.map(|element| digest(&element)).fold(0, u64::wrapping_add)));
        }
        elements.try_fold(start, |hash, element| element.serialize(Self(hash)))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Entries, Unreadable> {
        Ok(Entries { before: self.0, key: 0, sum: 0 })
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Self, Unreadable> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Unreadable> {
        Ok(self)
    }

    fn serialize_tuple_variant(self, _: &str, variant: u32, _: &str, _: usize) -> Result<Self, Unreadable> {
        self.serialize_u32(variant).map(Self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Unreadable> {
        Ok(self)
    }

    fn serialize_struct_variant(self, _: &str, variant: u32, _: &str, _: usize) -> Result<Self, Unreadable> {
        self.serialize_u32(variant).map(Self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! in_order {
    ($($compound:ident::$method:ident($($name:ty)?)),*) => {$(
        impl ser::$compound for Digest {
            type Ok = u64;
            type Error = Unreadable;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Result<(), Unreadable> {
                value.serialize(Self(self.0)).map(|hash| self.0 = hash)
            }

            #[inline]
            fn end(self) -> Hashed {
                Ok(self.0)
            }
        }
    )*};
}

in_order!(
    SerializeSeq::serialize_element(),
    SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(),
    SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(&'static str),
    SerializeStructVariant::serialize_field(&'static str)
);

/// A map, whose entries are summed so that their order does not count.
struct Entries {
    before: u64,
    key: u64,
    sum: u64,
}

impl ser::SerializeMap for Entries {
    type Ok = u64;
    type Error = Unreadable;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Unreadable> {
        self.key = digest(key);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unreadable> {
        value.serialize(Digest(self.key)).map(|entry| self.sum = self.sum.wrapping_add(entry))
    }

    fn end(self) -> Hashed {
        Ok(mix(self.before, self.sum))
    }
}
