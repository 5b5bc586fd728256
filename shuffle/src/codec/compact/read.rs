//! The walk that decodes a value.

use std::io;

use bincode::{BincodeRead, Error, ErrorKind, Options, Result};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor},
};

use super::format::{error, options};
use crate::codec::byte_vector;

/// The bytes that are still to be decoded.
pub(crate) struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    #[inline(always)]
    pub(crate) fn next<T: DeserializeOwned>(&mut self) -> crate::error::Result<T> {
        T::deserialize(self).map_err(error::<T>)
    }

    pub(crate) fn finish<T>(self) -> crate::error::Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(error::<T>("it writes more than it reads")) }
    }

    /// Lengths are checked against what is there, so a wrong one never becomes an allocation.
    #[inline]
    fn advance(&mut self, len: usize) -> io::Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    #[inline(always)]
    fn bincode(&mut self) -> bincode::Deserializer<&mut Self, impl Options + use<>> {
        bincode::Deserializer::with_bincode_read(self, options())
    }
}

impl io::Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }

    #[inline]
    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        buffer.copy_from_slice(self.advance(buffer.len())?);
        Ok(())
    }
}

impl<'a> BincodeRead<'a> for &mut Decoder<'a> {
    #[inline]
    fn forward_read_str<V: Visitor<'a>>(&mut self, len: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(str::from_utf8(self.advance(len)?).map_err(ErrorKind::InvalidUtf8Encoding)?)
    }

    #[inline]
    fn get_byte_buffer(&mut self, len: usize) -> Result<Vec<u8>> {
        Ok(self.advance(len)?.to_vec())
    }

    #[inline]
    fn forward_read_bytes<V: Visitor<'a>>(&mut self, len: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_bytes(self.advance(len)?)
    }
}

macro_rules! leaves {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            self.bincode().$method(visitor)
        }
    )*};
}

type Names = &'static [&'static str];

impl<'a> Deserializer<'a> for &mut Decoder<'a> {
    type Error = Error;

    leaves!(deserialize_bool deserialize_char deserialize_f32 deserialize_f64 deserialize_unit);
    leaves!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    leaves!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    leaves!(deserialize_str deserialize_string deserialize_bytes deserialize_byte_buf);
    leaves!(deserialize_any deserialize_identifier deserialize_ignored_any);

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match Option::<()>::deserialize(&mut self.bincode())? {
            Some(()) => visitor.visit_some(self),
            None => visitor.visit_none(),
        }
    }

    #[inline]
    fn deserialize_unit_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'a>>(mut self, visitor: V) -> Result<V::Value> {
        let len = usize::deserialize(&mut *self)?;
        match byte_vector::in_place_of::<V>() {
            Some(as_value) => self.get_byte_buffer(len).map(as_value),
            None => self.deserialize_tuple(len, visitor),
        }
    }

    #[inline]
    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Elements { left: usize::deserialize(&mut *self)?, decoder: self })
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'a>>(self, len: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Elements { decoder: self, left: len })
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'a>>(self, _: &str, len: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, fields: Names, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: Names, visitor: V) -> Result<V::Value> {
        visitor.visit_enum(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The rest of a sequence, tuple or map.
struct Elements<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    left: usize,
}

impl<'a> de::SeqAccess<'a> for Elements<'_, 'a> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'a> de::MapAccess<'a> for Elements<'_, 'a> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.decoder)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'a> de::EnumAccess<'a> for &mut Decoder<'a> {
    type Error = Error;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self)> {
        let index = u32::deserialize(&mut *self)?;
        Ok((seed.deserialize(IntoDeserializer::<Error>::into_deserializer(index))?, self))
    }
}

impl<'a> de::VariantAccess<'a> for &mut Decoder<'a> {
    type Error = Error;

    #[inline]
    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    #[inline]
    fn tuple_variant<V: Visitor<'a>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn struct_variant<V: Visitor<'a>>(self, fields: Names, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(fields.len(), visitor)
    }
}
