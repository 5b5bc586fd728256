//! The walk that encodes a value.

use bincode::{Error, Options, Result};
use serde::{Serialize, Serializer, ser};

use super::format::options;
use crate::codec::byte_vector;

pub(super) struct Writer<'a>(pub &'a mut Vec<u8>);

impl Writer<'_> {
    #[inline(always)]
    fn bincode(&mut self) -> bincode::Serializer<&mut Vec<u8>, impl Options + use<>> {
        bincode::Serializer::new(self.0, options())
    }
}

macro_rules! leaves {
    ($($method:ident($($name:ident: $kind:ty),*)),* $(,)?) => {$(
        #[inline]
        fn $method(mut self, $($name: $kind),*) -> Result<()> {
            self.bincode().$method($($name),*)
        }
    )*};
}

/// bincode writes what comes before the first element, if anything does.
macro_rules! openings {
    ($($method:ident($($name:ident: $kind:ty),*)),* $(,)?) => {$(
        #[inline]
        fn $method(mut self, $($name: $kind),*) -> Result<Self> {
            self.bincode().$method($($name),*)?;
            Ok(self)
        }
    )*};
}

type Name = &'static str;

impl Serializer for Writer<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeMap = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves!(serialize_bool(x: bool), serialize_char(x: char), serialize_f32(x: f32), serialize_f64(x: f64));
    leaves!(serialize_i8(x: i8), serialize_i16(x: i16), serialize_i32(x: i32), serialize_i64(x: i64));
    leaves!(serialize_u8(x: u8), serialize_u16(x: u16), serialize_u32(x: u32), serialize_u64(x: u64));
    leaves!(serialize_i128(x: i128), serialize_u128(x: u128), serialize_str(x: &str), serialize_bytes(x: &[u8]));
    leaves!(serialize_none(), serialize_unit(), serialize_unit_struct(name: Name));
    leaves!(serialize_unit_variant(name: Name, index: u32, variant: Name));

    openings!(
        serialize_seq(len: Option<usize>),
        serialize_map(len: Option<usize>),
        serialize_tuple(len: usize),
        serialize_tuple_struct(name: Name, len: usize),
        serialize_struct(name: Name, len: usize),
        serialize_tuple_variant(name: Name, index: u32, variant: Name, len: usize),
        serialize_struct_variant(name: Name, index: u32, variant: Name, len: usize),
    );

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(mut self, value: &T) -> Result<()> {
        self.bincode().serialize_some(&())?;
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Result<()> {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        mut self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<()> {
        self.bincode().serialize_unit_variant(name, index, variant)?;
        value.serialize(self)
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, elements: I) -> Result<()> {
        if let Some(bytes) = byte_vector::as_bytes(&elements) {
            return self.serialize_bytes(bytes);
        }
        let mut elements = elements.into_iter();
        let (least, most) = elements.size_hint();
        let Self(bytes) = self.serialize_seq(most.filter(|&most| most == least))?;
        elements.try_for_each(|element| element.serialize(Writer(bytes)))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compounds {
    ($($compound:ident { $($method:ident($($name:ty)?)),* }),* $(,)?) => {$(
        impl ser::$compound for Writer<'_> {
            type Ok = ();
            type Error = Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Result<()> {
                value.serialize(Writer(self.0))
            })*

            #[inline]
            fn end(self) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

compounds!(
    SerializeSeq { serialize_element() },
    SerializeMap { serialize_key(), serialize_value() },
    SerializeTuple { serialize_element() },
    SerializeTupleStruct { serialize_field() },
    SerializeTupleVariant { serialize_field() },
    SerializeStruct { serialize_field(Name) },
    SerializeStructVariant { serialize_field(Name) },
);
