//! From the shape of the user's type to the columns of a file.

use std::{io, sync::Arc};

use arrow_schema::{DataType, Field, Fields, TimeUnit};

use super::{ColumnType, Parquet};
use crate::{
    error::invalid,
    record::{Number, Shape, TextKind},
};

/// Whether the type's own parts are the columns. Any other type is one column, named `value`.
pub(super) fn is_row(shape: &Shape) -> bool {
    matches!(shape.bare(), Shape::Struct(_) | Shape::Tuple(_))
}

pub(super) fn columns(shape: &Shape, options: &Parquet) -> io::Result<Fields> {
    let mut builder = Builder { options, unused: options.columns.iter().map(|(name, _)| name.as_str()).collect() };
    let columns =
        if is_row(shape) { builder.parts("", shape)? } else { vec![builder.field("value", "value", shape)?].into() };
    match builder.unused.first() {
        Some(name) => Err(invalid(format!("`Parquet::column` names `{name}`, but the record has no such field"))),
        None => Ok(columns),
    }
}

struct Builder<'a> {
    options: &'a Parquet,
    unused: Vec<&'a str>,
}

impl Builder<'_> {
    /// A tuple's columns are `_1`, `_2` and so on, as in Spark.
    fn parts(&mut self, prefix: &str, shape: &Shape) -> io::Result<Fields> {
        let parts: Vec<(String, &Shape)> = match shape.bare() {
            Shape::Tuple(elements) => (1..).map(|place| format!("_{place}")).zip(elements).collect(),
            _ => shape.fields().iter().map(|field| (field.name.to_owned(), &field.shape)).collect(),
        };
        if parts.is_empty() {
            return Err(invalid("Parquet cannot hold a struct with no fields"));
        }
        parts.iter().map(|(name, shape)| self.field(name, &format!("{prefix}{name}"), shape)).collect()
    }

    fn field(&mut self, name: &str, path: &str, shape: &Shape) -> io::Result<Field> {
        Ok(match shape.bare() {
            Shape::Option(inner) => Field::new(name, self.data_type(path, inner)?, true),
            Shape::Unit => Field::new(name, DataType::Null, true),
            _ => Field::new(name, self.data_type(path, shape)?, false),
        })
    }

    fn data_type(&mut self, path: &str, shape: &Shape) -> io::Result<DataType> {
        let refuse = |what| Err(invalid(format!("cannot save `{path}` as Parquet, because it is {what}")));
        let chosen = self.options.columns.iter().rfind(|(name, _)| name == path);
        if let Some(&(_, chosen)) = chosen.filter(|_| !matches!(shape.bare(), Shape::List(_) | Shape::Map(..))) {
            self.unused.retain(|&name| name != path);
            return match chosen {
                ColumnType::Decimal { precision, scale } if !(1..=38).contains(&precision) || scale > precision => {
                    refuse("a decimal whose precision is not from 1 to 38, or is less than its scale")
                }
                _ => Ok(chosen.data_type()),
            };
        }
        Ok(match shape.bare() {
            Shape::Bool => DataType::Boolean,
            Shape::Number(Number::Signed(8)) => DataType::Int8,
            Shape::Number(Number::Signed(16)) => DataType::Int16,
            Shape::Number(Number::Signed(32)) => DataType::Int32,
            Shape::Number(Number::Signed(64)) => DataType::Int64,
            Shape::Number(Number::Unsigned(8)) => DataType::UInt8,
            Shape::Number(Number::Unsigned(16)) => DataType::UInt16,
            Shape::Number(Number::Unsigned(32)) | Shape::Char => DataType::UInt32,
            Shape::Number(Number::Unsigned(64)) => DataType::UInt64,
            Shape::Number(Number::Float(32)) => DataType::Float32,
            Shape::Number(Number::Float(64)) => DataType::Float64,
            Shape::Text(TextKind::Other, _) => DataType::Utf8,
            Shape::Text(TextKind::Date, _) => ColumnType::Date.data_type(),
            Shape::Text(TextKind::Instant, _) => ColumnType::Timestamp.data_type(),
            Shape::Text(TextKind::LocalDateTime, _) => ColumnType::LocalTimestamp.data_type(),
            Shape::Bytes => DataType::Binary,
            Shape::List(item) if **item == Shape::Number(Number::Unsigned(8)) && chosen.is_none() => DataType::Binary,
            Shape::List(item) => DataType::List(self.field("element", path, item)?.into()),
            Shape::Map(key, value) => {
                let key = Field::new("key", self.data_type(&format!("{path}.key"), key)?, false);
                let entry = DataType::Struct(vec![key, self.field("value", path, value)?].into());
                DataType::Map(Arc::new(Field::new("key_value", entry, false)), false)
            }
            Shape::Struct(_) | Shape::Tuple(_) => DataType::Struct(self.parts(&format!("{path}."), shape)?),
            Shape::Enum(variants) if variants.iter().all(|(_, data)| *data == Shape::Unit) => DataType::Utf8,
            Shape::Enum(_) => return refuse("an enum with data. Use a struct of options"),
            Shape::Number(_) => return refuse("a 128-bit integer. Use text, with `ColumnType::Decimal`"),
            Shape::Option(_) | Shape::Unit => return refuse("an option whose `Some` could not be told from `None`"),
            Shape::Any | Shape::Unknown | Shape::Named(..) => {
                return refuse(
                    "recursive or has no fixed structure. If it is one value, set it with `Parquet::column`",
                );
            }
        })
    }
}

impl ColumnType {
    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Text => DataType::Utf8,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::TimestampNanos => DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
            Self::LocalTimestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::LocalTimestampNanos => DataType::Timestamp(TimeUnit::Nanosecond, None),
            Self::Decimal { precision, scale } => DataType::Decimal128(precision, scale.cast_signed()),
        }
    }
}
