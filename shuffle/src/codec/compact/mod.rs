//! The wire format: bincode, with fixed-width integers. No other module names it.
//!
//! bincode writes and reads every number, string, length and tag. The walk from one to the next is ours, because
//! serde shows a `Vec<u8>` as a sequence like any other, and only the walker can copy one whole.

mod format;
mod read;
mod write;

pub(super) use format::error;
pub(crate) use read::Decoder;
use serde::{Serialize, de::DeserializeOwned};

use crate::error::Result;

#[inline(always)]
pub(super) fn append<T: Serialize + ?Sized>(bytes: &mut Vec<u8>, value: &T) -> Result<()> {
    value.serialize(write::Writer(bytes)).map_err(error::<T>)
}

/// Encodes a value whose type is known to read back, such as a message.
pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    append(&mut bytes, value)?;
    Ok(bytes)
}

/// Decodes a value that takes up all of `bytes`.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut decoder = Decoder(bytes);
    let value = decoder.next()?;
    decoder.finish::<T>().map(|()| value)
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, VecDeque};

    use bincode::Options;
    use proptest::prelude::*;
    use serde::Deserialize;

    use super::{format::options, *};

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Unit;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Newtype(Vec<u8>);

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Pair(i128, Option<Box<[u8]>>);

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Variant {
        Unit,
        Newtype(Newtype),
        Tuple(Pair, Unit),
        Struct { queue: VecDeque<u8>, map: BTreeMap<String, Vec<i8>> },
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Everything {
        scalars: (bool, char, f32, [u16; 3], ()),
        bytes: Vec<u8>,
        variants: Vec<Variant>,
    }

    fn everything() -> impl Strategy<Value = Everything> {
        let variant = prop_oneof![
            Just(Variant::Unit),
            any::<Vec<u8>>().prop_map(|bytes| Variant::Newtype(Newtype(bytes))),
            any::<(i128, Option<Box<[u8]>>)>().prop_map(|(number, bytes)| Variant::Tuple(Pair(number, bytes), Unit)),
            (any::<VecDeque<u8>>(), prop::collection::btree_map(".{0,3}", any::<Vec<i8>>(), 0..3))
                .prop_map(|(queue, map)| Variant::Struct { queue, map }),
        ];
        let scalars = (any::<bool>(), any::<char>(), -1e9f32..1e9, any::<[u16; 3]>(), Just(()));
        (scalars, any::<Vec<u8>>(), prop::collection::vec(variant, 0..4))
            .prop_map(|(scalars, bytes, variants)| Everything { scalars, bytes, variants })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..<_>::default() })]

        #[test]
        fn the_walk_agrees_with_bincodes_own_on_sound_and_damaged_bytes(
            value in everything(),
            (at, flip) in any::<(prop::sample::Index, u8)>(),
        ) {
            let mut bytes = encode(&value)?;
            prop_assert_eq!(&bytes, &options().serialize(&value)?);
            prop_assert_eq!(decode::<Everything>(&bytes)?, value);
            prop_assert!(decode::<Everything>(&bytes[..at.index(bytes.len())]).is_err());

            *at.get_mut(&mut bytes) ^= flip;
            // As text, because damage can make a NaN.
            let (ours, theirs) = (decode::<Everything>(&bytes).ok(), options().deserialize::<Everything>(&bytes).ok());
            prop_assert_eq!(format!("{ours:?}"), format!("{theirs:?}"));
        }
    }
}
