//! A serializer that writes nothing, and learns a value's heap size and shape from the calls it gets.
//!
//! Each call returns the inline size that such a value usually has, because the elements of a collection arrive
//! behind references. For plain data the whole walk compiles away.

use serde::{
    Serialize, Serializer,
    ser::{self, SerializeSeq},
};

use super::{byte_vector, inspection::Unreadable, self_describing};
use crate::{hash::mix, prefetch::prefetch_bytes};

/// What a walk over one value found.
#[derive(Default)]
pub(super) struct Survey {
    /// Bytes owned on the heap.
    pub heap: usize,
    /// A few bits for each struct or variant and its number of fields.
    pub shape: u128,
    /// Whether `skip_serializing_if` dropped a field.
    pub omits_a_field: bool,
    prefetches: bool,
}

#[inline]
pub(super) fn survey<T: Serialize>(value: &T) -> Survey {
    Survey::default().of(value)
}

#[inline]
pub(super) fn survey_and_prefetch<T: Serialize>(value: &T) -> Survey {
    Survey { prefetches: true, ..Survey::default() }.of(value)
}

const POINTER: usize = size_of::<usize>();
const VECTOR: usize = size_of::<Vec<u8>>();

type Inline = Result<usize, Unreadable>;

impl Survey {
    #[inline]
    fn of<T: Serialize>(mut self, value: &T) -> Self {
        // A value that cannot be serialized is reported where it is written.
        let _ = self.field(value);
        self
    }

    #[inline]
    fn allocation(&mut self, bytes: usize) {
        // Allocators add a header and round up.
        self.heap += if bytes == 0 { 0 } else { (bytes + POINTER).next_multiple_of(16).max(32) };
    }

    /// Walks a value that is held directly, so that its true inline size is known.
    #[inline]
    fn field<T: Serialize + ?Sized>(&mut self, value: &T) -> Inline {
        let (contents, inline) = (value.serialize(&mut *self)?, size_of_val(value));
        if inline == POINTER && contents > POINTER {
            self.allocation(contents);
        }
        Ok(inline)
    }

    #[inline]
    fn note_shape(&mut self, name: &str, variant: u32, fields: usize) {
        let name = name.bytes().fold(u64::from(variant), |hash, byte| hash.wrapping_mul(31) ^ u64::from(byte));
        let bits = mix(mix(name, 1 << 63), fields as u64);
        self.shape |= 1 << (bits & 127) | 1 << (bits >> 8 & 127) | 1 << (bits >> 16 & 127);
    }

    #[inline]
    fn fields(&mut self, name: &str, variant: u32, fields: usize) -> Result<Fields<'_>, Unreadable> {
        self.note_shape(name, variant, fields);
        Ok(Fields { survey: self, inline: 0 })
    }
}

macro_rules! primitives {
    ($($method:ident($kind:ty)),*) => {$(
        #[inline]
        fn $method(self, _: $kind) -> Inline {
            Ok(size_of::<$kind>())
        }
    )*};
}

impl<'a> Serializer for &'a mut Survey {
    type Ok = usize;
    type Error = Unreadable;
    type SerializeSeq = Elements<'a>;
    type SerializeMap = Elements<'a>;
    type SerializeTuple = Fields<'a>;
    type SerializeTupleStruct = Fields<'a>;
    type SerializeTupleVariant = Fields<'a>;
    type SerializeStruct = Fields<'a>;
    type SerializeStructVariant = Fields<'a>;

    primitives!(serialize_bool(bool), serialize_char(char), serialize_f32(f32), serialize_f64(f64));
    primitives!(serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128));
    primitives!(serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128));

    #[inline]
    fn serialize_str(self, text: &str) -> Inline {
        self.serialize_bytes(text.as_bytes())
    }

    #[inline]
    fn serialize_bytes(self, bytes: &[u8]) -> Inline {
        if self.prefetches {
            prefetch_bytes(bytes);
        }
        self.allocation(bytes.len());
        Ok(VECTOR)
    }

    #[inline]
    fn serialize_none(self) -> Inline {
        Ok(POINTER)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Inline {
        self.field(value)
    }

    #[inline]
    fn serialize_unit(self) -> Inline {
        Ok(0)
    }

    #[inline]
    fn serialize_unit_struct(self, _: &str) -> Inline {
        Ok(0)
    }

    #[inline]
    fn serialize_unit_variant(self, name: &str, variant: u32, _: &str) -> Inline {
        self.note_shape(name, variant, 0);
        Ok(1)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Inline {
        let outside = (self.shape, self.omits_a_field);
        let inline = self.field(value)?;
        if name == self_describing::NAME {
            (self.shape, self.omits_a_field) = outside;
        }
        Ok(inline)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, name: &str, variant: u32, _: &str, value: &T) -> Inline {
        self.note_shape(name, variant, 1);
        self.field(value)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Elements<'a>, Unreadable> {
        Ok(Elements { survey: self, count: 0, widest: 0, widest_key: 0 })
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, elements: I) -> Inline {
        if let Some(bytes) = byte_vector::as_bytes(&elements) {
            return self.serialize_bytes(bytes);
        }
        let mut sequence = self.serialize_seq(None)?;
        elements.into_iter().try_for_each(|element| sequence.serialize_element(&element))?;
        sequence.end()
    }

    #[inline]
    fn serialize_map(self, len: Option<usize>) -> Result<Elements<'a>, Unreadable> {
        self.serialize_seq(len)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Fields<'a>, Unreadable> {
        Ok(Fields { survey: self, inline: 0 })
    }

    #[inline]
    fn serialize_tuple_struct(self, name: &str, len: usize) -> Result<Fields<'a>, Unreadable> {
        self.fields(name, 0, len)
    }

    #[inline]
    fn serialize_tuple_variant(self, name: &str, variant: u32, _: &str, len: usize) -> Result<Fields<'a>, Unreadable> {
        self.fields(name, variant, len)
    }

    #[inline]
    fn serialize_struct(self, name: &str, len: usize) -> Result<Fields<'a>, Unreadable> {
        self.fields(name, 0, len)
    }

    #[inline]
    fn serialize_struct_variant(self, name: &str, variant: u32, _: &str, len: usize) -> Result<Fields<'a>, Unreadable> {
        self.fields(name, variant, len)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// A collection, whose elements are each as wide as the widest.
pub(super) struct Elements<'a> {
    survey: &'a mut Survey,
    count: usize,
    widest: usize,
    widest_key: usize,
}

impl SerializeSeq for Elements<'_> {
    type Ok = usize;
    type Error = Unreadable;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unreadable> {
        self.count += 1;
        self.widest = self.widest.max(value.serialize(&mut *self.survey)?);
        Ok(())
    }

    #[inline]
    fn end(self) -> Inline {
        self.survey.allocation(self.count * self.widest);
        Ok(VECTOR)
    }
}

impl ser::SerializeMap for Elements<'_> {
    type Ok = usize;
    type Error = Unreadable;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Unreadable> {
        self.widest_key = self.widest_key.max(key.serialize(&mut *self.survey)?);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unreadable> {
        self.serialize_element(value)
    }

    fn end(self) -> Inline {
        // Hash tables and B-trees alike are about half full, and a B-tree's one node has eleven slots.
        let slots = if self.count == 0 { 0 } else { (2 * self.count).max(11) };
        self.survey.allocation(slots * (self.widest_key + self.widest));
        Ok(2 * VECTOR)
    }
}

/// A tuple, struct or variant, which is as wide as its fields together.
pub(super) struct Fields<'a> {
    survey: &'a mut Survey,
    inline: usize,
}

macro_rules! compounds {
    ($($compound:ident::$method:ident($($name:ty)?) $($skip:ident)?),*) => {$(
        impl ser::$compound for Fields<'_> {
            type Ok = usize;
            type Error = Unreadable;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Result<(), Unreadable> {
                self.inline += self.survey.field(value)?;
                Ok(())
            }

            $(fn $skip(&mut self, _: &'static str) -> Result<(), Unreadable> {
                self.survey.omits_a_field = true;
                Ok(())
            })?

            #[inline]
            fn end(self) -> Inline {
                Ok(if self.inline > POINTER { self.inline.next_multiple_of(POINTER) } else { self.inline })
            }
        }
    )*};
}

compounds!(
    SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(),
    SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(&'static str) skip_field,
    SerializeStructVariant::serialize_field(&'static str) skip_field
);
