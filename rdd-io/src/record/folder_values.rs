//! Fields that a record gets from the `name=value` folders above its file, as other tools leave them out of the file.

use std::{fmt, marker::PhantomData};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::{Cell, Shape, find_column};
use crate::hive;

/// The values that a file's folders have for a struct's fields. A value in the record itself comes first.
pub(crate) struct FolderValues(Vec<FolderValue>);

struct FolderValue {
    names: Vec<&'static str>,
    value: Option<String>,
}

impl FolderValues {
    pub(crate) fn new(path: &str, shape: &Shape) -> Self {
        let folders = hive::values(path);
        let values = shape.fields().iter().filter_map(|field| {
            let (_, value) = folders.iter().find(|(folder, _)| find_column(field.names(), &[folder]) != Ok(None))?;
            Some(FolderValue { names: field.names().collect(), value: value.clone() })
        });
        Self(values.collect())
    }

    #[inline]
    pub(crate) fn complete<'de, T: Deserialize<'de>, D: Deserializer<'de>>(&self, record: D) -> Result<T, D::Error> {
        if self.0.is_empty() { T::deserialize(record) } else { T::deserialize(Completed(record, &self.0)) }
    }
}

/// Wraps first the record's deserializer and then the struct's visitor.
struct Completed<'a, T>(T, &'a [FolderValue]);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Completed<'_, D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(Completed(visitor, self.1))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, D::Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Completed<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_map<M: MapAccess<'de>>(self, own: M) -> Result<V::Value, M::Error> {
        self.0.visit_map(Fields { own: Some(own), missing: self.1.iter().collect() })
    }
}

/// The record's own fields, and then those that it turned out to lack.
struct Fields<'a, M> {
    own: Option<M>,
    missing: Vec<&'a FolderValue>,
}

impl<'de, M: MapAccess<'de>> MapAccess<'de> for Fields<'_, M> {
    type Error = M::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, M::Error> {
        if let Some(own) = &mut self.own
            && let Some(key) = own.next_key_seed(PhantomData::<String>)?
        {
            self.missing.retain(|folder| !folder.names.contains(&key.as_str()));
            return seed.deserialize(key.into_deserializer()).map(Some);
        }
        self.own = None;
        self.missing.last().map(|folder| seed.deserialize(folder.names[0].into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, M::Error> {
        if let Some(own) = &mut self.own {
            return own.next_value_seed(seed);
        }
        let FolderValue { names, value } = self.missing.pop().expect("a value follows its key");
        let cell = Cell { text: value.as_deref().unwrap_or_default(), is_null: value.is_none(), ..Cell::default() };
        seed.deserialize(cell).map_err(|error| de::Error::custom(format!("the folder for `{}`: {error}", names[0])))
    }
}
