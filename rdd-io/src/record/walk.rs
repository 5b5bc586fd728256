//! A value as a flat series of events, for writers that would otherwise each need a whole serializer.

use serde::{Serialize, Serializer, ser};

use super::Mismatch;

type Outcome = Result<(), Mismatch>;

#[derive(Clone, Copy)]
pub(crate) enum Scalar<'a> {
    /// `None`, a unit, or a field that was skipped.
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    WideSigned(i128),
    WideUnsigned(u128),
    F32(f32),
    F64(f64),
    /// A string, a character, or the name of a variant that has no data.
    Text(&'a str),
    Bytes(&'a [u8]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Container {
    Tuple,
    /// Each value follows its name.
    Struct,
    List,
    /// Keys and values alternate.
    Map,
    /// A variant that has data.
    Variant,
}

pub(crate) trait Observer {
    fn scalar(&mut self, value: Scalar) -> Outcome;

    fn open(&mut self, _container: Container) -> Outcome {
        Ok(())
    }

    fn name(&mut self, _field: &'static str) {}

    /// The next value is inside a `Some`.
    fn some(&mut self) {}

    /// The field that was just named is left out.
    fn skip(&mut self) -> Outcome {
        self.scalar(Scalar::Null)
    }

    fn close(&mut self) {}
}

#[inline]
pub(crate) fn walk<T: Serialize + ?Sized>(value: &T, observer: &mut impl Observer) -> Outcome {
    value.serialize(Walker(observer))
}

struct Walker<'a, O>(&'a mut O);

impl<O: Observer> Walker<'_, O> {
    #[inline]
    fn open(self, container: Container) -> Result<Self, Mismatch> {
        self.0.open(container)?;
        Ok(self)
    }
}

macro_rules! scalars {
    ($($method:ident($($name:ident: $type:ty),*) => $scalar:expr,)*) => {$(
        #[inline]
        fn $method(self, $($name: $type),*) -> Outcome {
            self.0.scalar($scalar)
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($type:ty),*) => $container:ident,)*) => {$(
        #[inline]
        fn $method(self, $(_: $type),*) -> Result<Self, Mismatch> {
            self.open(Container::$container)
        }
    )*};
}

impl<O: Observer> Serializer for Walker<'_, O> {
    type Ok = ();
    type Error = Mismatch;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars! {
        serialize_bool(value: bool) => Scalar::Bool(value),
        serialize_i8(value: i8) => Scalar::Signed(value.into()),
        serialize_i16(value: i16) => Scalar::Signed(value.into()),
        serialize_i32(value: i32) => Scalar::Signed(value.into()),
        serialize_i64(value: i64) => Scalar::Signed(value),
        serialize_i128(value: i128) => Scalar::WideSigned(value),
        serialize_u8(value: u8) => Scalar::Unsigned(value.into()),
        serialize_u16(value: u16) => Scalar::Unsigned(value.into()),
        serialize_u32(value: u32) => Scalar::Unsigned(value.into()),
        serialize_u64(value: u64) => Scalar::Unsigned(value),
        serialize_u128(value: u128) => Scalar::WideUnsigned(value),
        serialize_f32(value: f32) => Scalar::F32(value),
        serialize_f64(value: f64) => Scalar::F64(value),
        serialize_char(value: char) => Scalar::Text(value.encode_utf8(&mut [0; 4])),
        serialize_str(value: &str) => Scalar::Text(value),
        serialize_bytes(value: &[u8]) => Scalar::Bytes(value),
        serialize_none() => Scalar::Null,
        serialize_unit() => Scalar::Null,
        serialize_unit_struct(_name: &'static str) => Scalar::Null,
        serialize_unit_variant(_name: &'static str, _index: u32, variant: &'static str) => Scalar::Text(variant),
    }

    containers! {
        serialize_seq(Option<usize>) => List,
        serialize_tuple(usize) => Tuple,
        serialize_tuple_struct(&'static str, usize) => Tuple,
        serialize_map(Option<usize>) => Map,
        serialize_struct(&'static str, usize) => Struct,
        serialize_tuple_variant(&'static str, u32, &'static str, usize) => Variant,
        serialize_struct_variant(&'static str, u32, &'static str, usize) => Variant,
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        self.0.some();
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, value: &T) -> Outcome {
        self.0.open(Container::Variant)?;
        walk(value, self.0)?;
        self.0.close();
        Ok(())
    }
}

macro_rules! contents {
    ($($trait:ident { $($method:ident($($name:ident)?)),* $(; $skip:ident)? })*) => {$(
        impl<O: Observer> ser::$trait for Walker<'_, O> {
            type Ok = ();
            type Error = Mismatch;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Outcome {
                $(self.0.name($name);)?
                walk(value, self.0)
            })*

            $(fn $skip(&mut self, name: &'static str) -> Outcome {
                self.0.name(name);
                self.0.skip()
            })?

            #[inline]
            fn end(self) -> Outcome {
                self.0.close();
                Ok(())
            }
        }
    )*};
}

contents! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(name); skip_field }
    SerializeStructVariant { serialize_field(name); skip_field }
}
