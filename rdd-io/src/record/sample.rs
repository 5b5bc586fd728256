//! A deserializer that makes up a value of a known shape, so that a probe can get past it.

use serde::de::{
    Deserializer, IntoDeserializer, Visitor,
    value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer},
};

use super::{Mismatch, Shape};

#[derive(Clone, Copy)]
pub(super) struct Sample<'a>(pub(super) &'a Shape);

impl<'de> Deserializer<'de> for Sample<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let nothing = std::iter::empty::<(Self, Self)>;
        match self.0 {
            Shape::Unit => visitor.visit_unit(),
            Shape::Bool => visitor.visit_bool(false),
            Shape::Number(_) => visitor.visit_u64(1),
            Shape::Text(_, text) => visitor.visit_str(text),
            Shape::Char | Shape::Any | Shape::Unknown => visitor.visit_str("1"),
            Shape::Bytes => visitor.visit_bytes(&[]),
            Shape::Option(_) => visitor.visit_none(),
            Shape::List(_) => visitor.visit_seq(MapDeserializer::new(nothing())),
            Shape::Map(..) => visitor.visit_map(MapDeserializer::new(nothing())),
            Shape::Tuple(elements) => visitor.visit_seq(SeqDeserializer::new(elements.iter().map(Sample))),
            Shape::Struct(fields) => {
                visitor.visit_map(MapDeserializer::new(fields.iter().map(|field| (field.name, Sample(&field.shape)))))
            }
            Shape::Enum(variants) => {
                let first = variants.iter().take(1).map(|(name, shape)| (*name, Sample(shape)));
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(first)))
            }
            Shape::Named(_, inner) => Sample(inner).deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Mismatch> for Sample<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
