//! One value that is written as text: a CSV cell, or the value in a folder's name.

use std::{fmt::Display, fmt::NumBuffer, str::FromStr};

use serde::de::{Deserializer, IntoDeserializer, Visitor};

use super::Mismatch;
use crate::error::excerpt;

#[derive(Clone, Copy, Default)]
pub(crate) struct Cell<'a> {
    pub(crate) text: &'a str,
    /// An option reads it as `None`.
    pub(crate) is_null: bool,
    /// It is text even if it looks like a number.
    pub(crate) is_quoted: bool,
    pub(crate) has_decimal_comma: bool,
}

impl Cell<'_> {
    /// Padding is trimmed only after a first try, which keeps the usual case short.
    #[inline]
    fn parse<T: FromStr<Err: Display>>(self, type_name: &str) -> Result<T, Mismatch> {
        self.text.parse().or_else(|_| self.text.trim().parse()).map_err(|error| self.is_not(type_name, error))
    }

    #[inline]
    fn parse_float<T: FromStr<Err: Display>>(self, type_name: &str) -> Result<T, Mismatch> {
        match self.has_decimal_comma {
            false => self.parse(type_name),
            true if self.text.contains('.') => Err(self.is_not(type_name, "with `Csv::decimal_comma` it has no `.`")),
            true => self.text.trim().replace(',', ".").parse().map_err(|error| self.is_not(type_name, error)),
        }
    }

    #[cold]
    fn is_not(self, type_name: &str, reason: impl Display) -> Mismatch {
        if self.text.trim().is_empty() {
            return Mismatch::Value(format!("it is empty, so its type should be `Option<{type_name}>`"));
        }
        let could_be_decimal = type_name.starts_with('f') && self.text.contains(',') && !self.has_decimal_comma;
        let advice = if could_be_decimal { ". If the comma is a decimal point, use `Csv::decimal_comma`" } else { "" };
        Mismatch::Value(format!("{} cannot be read as {type_name}: {reason}{advice}", excerpt(self.text)))
    }
}

macro_rules! numbers {
    ($($method:ident => $parse:ident, $visit:ident, $type:ident;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            visitor.$visit(self.$parse::<$type>(stringify!($type))?)
        }
    )*};
}

macro_rules! text {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            visitor.visit_str(self.text)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Mismatch;

    /// Text is taken for a number only if the number prints as that text, so `007` and `1.10` lose nothing.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let Self { text, .. } = self;
        if self.is_null {
            visitor.visit_unit()
        } else if self.is_quoted {
            visitor.visit_str(text)
        } else if let Ok(value) = text.parse() {
            visitor.visit_bool(value)
        } else if let Some(value) =
            text.parse().ok().filter(|&value: &u64| value.format_into(&mut NumBuffer::new()) == text)
        {
            visitor.visit_u64(value)
        } else if let Some(value) =
            text.parse().ok().filter(|&value: &i64| value.format_into(&mut NumBuffer::new()) == text)
        {
            visitor.visit_i64(value)
        } else if let Some(value) =
            text.parse().ok().filter(|&value: &f64| value.is_finite() && zmij::Buffer::new().format(value) == text)
        {
            visitor.visit_f64(value)
        } else {
            visitor.visit_str(text)
        }
    }

    numbers! {
        deserialize_i8 => parse, visit_i8, i8;
        deserialize_i16 => parse, visit_i16, i16;
        deserialize_i32 => parse, visit_i32, i32;
        deserialize_i64 => parse, visit_i64, i64;
        deserialize_i128 => parse, visit_i128, i128;
        deserialize_u8 => parse, visit_u8, u8;
        deserialize_u16 => parse, visit_u16, u16;
        deserialize_u32 => parse, visit_u32, u32;
        deserialize_u64 => parse, visit_u64, u64;
        deserialize_u128 => parse, visit_u128, u128;
        deserialize_f32 => parse_float, visit_f32, f32;
        deserialize_f64 => parse_float, visit_f64, f64;
    }

    text!(deserialize_char deserialize_str deserialize_string deserialize_identifier);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.text.trim() {
            text if text.eq_ignore_ascii_case("true") || text == "1" => visitor.visit_bool(true),
            text if text.eq_ignore_ascii_case("false") || text == "0" => visitor.visit_bool(false),
            _ => Err(self.is_not("bool", "expected true, false, 1 or 0")),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_bytes(self.text.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.is_null { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_enum(self.text.into_deserializer())
    }

    serde::forward_to_deserialize_any!(unit unit_struct seq tuple tuple_struct map struct ignored_any);
}
