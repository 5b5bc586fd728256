//! A deserializer that follows a path into a type, notes what the type asks for there, and gives up.

use std::{any::type_name, cell::RefCell};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor, value::MapDeserializer,
};

use super::{
    Mismatch,
    sample::Sample,
    shape::{Number, Shape},
};

/// One step into a type, with the shapes of whatever must be read on the way.
pub(super) enum Step {
    /// Into an option or a newtype.
    Inner,
    Element(Vec<Shape>),
    Key,
    Value(Shape),
    Field(&'static str),
    Variant(&'static str),
    /// Offers a field twice, to hear what it is called.
    FieldTwice(&'static str, Shape),
    /// Offers a string, to see if it is accepted.
    Text(&'static str),
}

/// What is at the end of a path.
pub(super) enum Found {
    Leaf(Shape),
    Text,
    /// The type lets the data decide.
    Anything,
    Option,
    Newtype,
    List,
    Map,
    Tuple(usize),
    Struct(&'static [&'static str]),
    Enum(&'static [&'static str]),
    /// The name of the visitor's type tells apart two types with one serde name.
    Named {
        name: &'static str,
        visitor: &'static str,
        inner: Box<Found>,
    },
    Accepted,
    Duplicate(&'static str),
}

pub(super) fn probe<T: DeserializeOwned>(path: &[Step]) -> Found {
    let found = RefCell::new(Found::Leaf(Shape::Unknown));
    let _ = T::deserialize(Probe { path, found: &found });
    found.into_inner()
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [Step],
    found: &'a RefCell<Found>,
}

impl<'a> Probe<'a> {
    fn report<T>(self, found: Found) -> Result<T, Mismatch> {
        self.found.replace(found);
        Err(Mismatch::Value(String::new()))
    }

    fn step(self) -> Option<(&'a Step, Self)> {
        self.path.split_first().map(|(step, path)| (step, Self { path, ..self }))
    }

    fn text<'de, V: Visitor<'de>>(self, visitor: V, found: Found) -> Result<V::Value, Mismatch> {
        let Some((Step::Text(text), _)) = self.step() else { return self.report(found) };
        visitor.visit_str(text).and_then(|_| self.report(Found::Accepted))
    }

    fn elements<'de, V: Visitor<'de>>(self, visitor: V, found: impl FnOnce() -> Found) -> Result<V::Value, Mismatch> {
        let Some((Step::Element(earlier), inner)) = self.step() else { return self.report(found()) };
        visitor.visit_seq(Path { earlier: earlier.iter().map(Sample), target: inner })
    }

    fn fields<'de, V: Visitor<'de>>(self, visitor: V, found: impl FnOnce() -> Found) -> Result<V::Value, Mismatch> {
        match self.step() {
            Some((Step::Field(name), inner)) => visitor.visit_map(MapDeserializer::new([(*name, inner)].into_iter())),
            Some((Step::FieldTwice(name, shape), _)) => {
                match visitor.visit_map(MapDeserializer::new([(*name, Sample(shape)); 2].into_iter())) {
                    Err(Mismatch::DuplicateField(name)) => self.report(Found::Duplicate(name)),
                    other => other,
                }
            }
            _ => self.report(found()),
        }
    }
}

fn named<V>(name: &'static str, inner: Found) -> Found {
    Found::Named { name, visitor: type_name::<V>(), inner: inner.into() }
}

macro_rules! leaves {
    ($($method:ident => $shape:expr,)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Mismatch> {
            self.report(Found::Leaf($shape))
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Mismatch;

    leaves! {
        deserialize_identifier => Shape::Unknown,
        deserialize_ignored_any => Shape::Unknown,
        deserialize_unit => Shape::Unit,
        deserialize_bool => Shape::Bool,
        deserialize_i8 => Shape::Number(Number::Signed(8)),
        deserialize_i16 => Shape::Number(Number::Signed(16)),
        deserialize_i32 => Shape::Number(Number::Signed(32)),
        deserialize_i64 => Shape::Number(Number::Signed(64)),
        deserialize_i128 => Shape::Number(Number::Signed(128)),
        deserialize_u8 => Shape::Number(Number::Unsigned(8)),
        deserialize_u16 => Shape::Number(Number::Unsigned(16)),
        deserialize_u32 => Shape::Number(Number::Unsigned(32)),
        deserialize_u64 => Shape::Number(Number::Unsigned(64)),
        deserialize_u128 => Shape::Number(Number::Unsigned(128)),
        deserialize_f32 => Shape::Number(Number::Float(32)),
        deserialize_f64 => Shape::Number(Number::Float(64)),
        deserialize_char => Shape::Char,
        deserialize_bytes => Shape::Bytes,
        deserialize_byte_buf => Shape::Bytes,
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.text(visitor, Found::Anything)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.text(visitor, Found::Text)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let Some((_, inner)) = self.step() else { return self.report(Found::Option) };
        visitor.visit_some(inner)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: &'static str, _: V) -> Result<V::Value, Mismatch> {
        self.report(named::<V>(name, Found::Leaf(Shape::Unit)))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Mismatch> {
        let Some((_, inner)) = self.step() else { return self.report(named::<V>(name, Found::Newtype)) };
        visitor.visit_newtype_struct(inner)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.elements(visitor, || Found::List)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Mismatch> {
        self.elements(visitor, || Found::Tuple(len))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.elements(visitor, || named::<V>(name, Found::Tuple(len)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.step() {
            Some((Step::Key, inner)) => visitor.visit_map(MapDeserializer::new([(inner, ())].into_iter())),
            Some((Step::Value(key), inner)) => {
                visitor.visit_map(MapDeserializer::new([(Sample(key), inner)].into_iter()))
            }
            _ => self.report(Found::Map),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.fields(visitor, || named::<V>(name, Found::Struct(fields)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match self.step() {
            Some((Step::Variant(variant), inner)) => visitor.visit_enum(Path { earlier: *variant, target: inner }),
            _ => self.report(named::<V>(name, Found::Enum(variants))),
        }
    }
}

impl IntoDeserializer<'_, Mismatch> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// What a type must read before it reaches the part that is being probed.
struct Path<'a, E> {
    earlier: E,
    target: Probe<'a>,
}

impl<'de, 'a, I: Iterator<Item = Sample<'a>>> de::SeqAccess<'de> for Path<'_, I> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        match self.earlier.next() {
            Some(sample) => seed.deserialize(sample).map(Some),
            None => seed.deserialize(self.target).map(Some),
        }
    }
}

impl<'de, 'a> de::EnumAccess<'de> for Path<'a, &str> {
    type Error = Mismatch;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'a>), Mismatch> {
        Ok((seed.deserialize(de::value::StrDeserializer::<Mismatch>::new(self.earlier))?, self.target))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Mismatch;

    fn unit_variant(self) -> Result<(), Mismatch> {
        self.report(Found::Leaf(Shape::Unit))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Mismatch> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.fields(visitor, || Found::Struct(fields))
    }
}
