//! Recognizing a plain `Vec<u8>` behind serde's generics, which would otherwise take it a byte at a time.
//!
//! Each test is between constants, so none is left after optimization.
#![allow(unsafe_code)]

use std::{
    any::{TypeId, type_name},
    mem::{ManuallyDrop, transmute_copy},
    ptr,
};

use serde::de::Visitor;

/// The bytes of `elements`, if that is how `Vec<u8>` or `[u8]` hands them to `collect_seq`.
#[inline(always)]
pub(super) fn as_bytes<I>(elements: &I) -> Option<&[u8]> {
    let (kind, elements) = (typeid::of::<I>(), ptr::from_ref(elements));
    if kind == TypeId::of::<&Vec<u8>>() {
        // SAFETY: `I` is this type but for its lifetime, and that outlives the borrow of `elements`.
        Some(unsafe { *elements.cast::<&Vec<u8>>() })
    } else if kind == TypeId::of::<&[u8]>() {
        // SAFETY: as above.
        Some(unsafe { *elements.cast::<&[u8]>() })
    } else {
        None
    }
}

/// What makes `V`'s value from bytes, if it is serde's own visitor of `Vec<u8>`.
///
/// The name is checked because someone else's visitor may make a `Vec<u8>` out of other elements.
#[inline(always)]
pub(super) fn in_place_of<'a, V: Visitor<'a>>() -> Option<fn(Vec<u8>) -> V::Value> {
    let is_serdes = || type_name::<V>().starts_with("serde_core::de::impls::");
    if typeid::of::<V::Value>() != TypeId::of::<Vec<u8>>() || !is_serdes() {
        return None;
    }
    // SAFETY: `V::Value` is `Vec<u8>`, which has no lifetime to differ in, and the original is not dropped.
    Some(|bytes| unsafe { transmute_copy::<Vec<u8>, V::Value>(&ManuallyDrop::new(bytes)) })
}

#[cfg(test)]
mod tests {
    use serde::{Deserialize, Deserializer, de, de::value::Error, forward_to_deserialize_any};

    use super::*;
    use crate::codec::{decode, encode};

    /// Can make only the values that need no visit.
    struct Unvisited;

    impl<'a> Deserializer<'a> for Unvisited {
        type Error = Error;

        fn deserialize_any<V: Visitor<'a>>(self, _: V) -> Result<V::Value, Error> {
            in_place_of::<V>().map(|as_value| as_value(vec![1, 2])).ok_or_else(|| de::Error::custom("another type"))
        }

        forward_to_deserialize_any! {
            <W: Visitor<'a>>
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
        }
    }

    #[test]
    fn only_vectors_and_slices_of_bytes_are_recognized() {
        let bytes = vec![1u8, 2];
        assert_eq!([as_bytes(&&bytes), as_bytes(&&bytes[..])], [Some(&bytes[..]); 2]);
        assert_eq!([as_bytes(&&vec![1i8]), as_bytes(&bytes.iter())], [None; 2]);
        assert_eq!(Vec::<u8>::deserialize(Unvisited), Ok(bytes));
        assert!(Vec::<i8>::deserialize(Unvisited).is_err());
    }

    #[test]
    fn a_users_own_visitor_of_bytes_is_still_visited() {
        struct LowBytes;

        impl<'a> Visitor<'a> for LowBytes {
            type Value = Vec<u8>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("wide numbers")
            }

            fn visit_seq<A: de::SeqAccess<'a>>(self, mut numbers: A) -> Result<Vec<u8>, A::Error> {
                std::iter::from_fn(|| numbers.next_element::<u32>().transpose()).map(|n| Ok(n? as u8)).collect()
            }
        }

        fn low_bytes<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
            deserializer.deserialize_seq(LowBytes)
        }

        #[derive(Deserialize)]
        struct Narrowed(#[serde(deserialize_with = "low_bytes")] Vec<u8>);

        assert_eq!(decode::<Narrowed>(&encode(&vec![257u32, 2]).unwrap()).unwrap().0, [1, 2]);
    }
}
