//! Refusing what serde_arrow would change without a word: spare digits and unknown fields going in, and null lists
//! and structs coming out.

use std::ops::Range;

use arrow_array::{Array, cast::AsArray};
use arrow_schema::{DataType, Field, TimeUnit};

use crate::{
    error::excerpt,
    record::{Container, Mismatch, Observer, Scalar, Shape},
};

/// How many digits may follow the point, in a column that would cut off the rest.
fn fraction_digits(column: &DataType) -> Option<usize> {
    match column {
        DataType::Decimal128(_, scale) => usize::try_from(*scale).ok(),
        DataType::Timestamp(TimeUnit::Microsecond, _) => Some(6),
        _ => None,
    }
}

pub(super) fn can_lose_digits(column: &DataType) -> bool {
    match column {
        DataType::List(inner) | DataType::Map(inner, _) => can_lose_digits(inner.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| can_lose_digits(field.data_type())),
        _ => fraction_digits(column).is_some(),
    }
}

/// Follows a record through its columns.
pub(super) struct Fit<'a> {
    root: &'a Field,
    /// The containers that are open, each with how many values it has had.
    open: Vec<(&'a Field, usize)>,
    name: Option<&'static str>,
}

impl<'a> Fit<'a> {
    pub(super) fn new(root: &'a Field) -> Self {
        Self { root, open: Vec::new(), name: None }
    }

    fn next_field(&mut self) -> Result<&'a Field, Mismatch> {
        let Some((container, count)) = self.open.last_mut() else { return Ok(self.root) };
        let (container, index): (&'a Field, _) = (container, std::mem::replace(count, *count + 1));
        let name = self.name.take();
        let field = match container.data_type() {
            DataType::List(item) => Some(item),
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => pair.get(index % 2),
            DataType::Struct(fields) => match name {
                Some(name) => fields.get(index).into_iter().chain(fields).find(|field| field.name() == name),
                None => fields.get(index),
            },
            _ => return Ok(container),
        };
        let name = name.unwrap_or(container.name());
        field
            .map(AsRef::as_ref)
            .ok_or_else(|| Mismatch::Value(format!("`{name}` is written, but its type does not read it")))
    }
}

impl Observer for Fit<'_> {
    fn scalar(&mut self, value: Scalar) -> Result<(), Mismatch> {
        let field = self.next_field()?;
        let Some(most) = fraction_digits(field.data_type()) else { return Ok(()) };
        let name = field.name();
        match value {
            Scalar::F32(_) | Scalar::F64(_) => {
                Err(Mismatch::Value(format!("`{name}` is a float, which a decimal cannot hold exactly. Use text")))
            }
            Scalar::Text(text)
                if let Some((_, fraction)) = text.split_once('.')
                    && fraction.bytes().take_while(u8::is_ascii_digit).skip(most).any(|digit| digit != b'0') =>
            {
                let advice = "Round it, or choose a finer type with `Parquet::column`";
                Err(Mismatch::Value(format!(
                    "`{name}` keeps {most} digits after the point, not {}. {advice}",
                    excerpt(text)
                )))
            }
            _ => Ok(()),
        }
    }

    fn open(&mut self, _: Container) -> Result<(), Mismatch> {
        let field = self.next_field()?;
        self.open.push((field, 0));
        Ok(())
    }

    fn name(&mut self, field: &'static str) {
        self.name = Some(field);
    }

    fn close(&mut self) {
        self.open.pop();
    }
}

/// Whether these rows have a null, at any depth, where the type has no `Option`.
pub(super) fn has_stray_null(shape: &Shape, array: &dyn Array, mut rows: Range<usize>) -> bool {
    let has_nulls = array.null_count() > 0;
    let items = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match shape.bare() {
        Shape::Any | Shape::Unknown | Shape::Unit => false,
        Shape::Option(_) if !array.data_type().is_nested() => false,
        Shape::Option(inner) if has_nulls => {
            rows.any(|row| array.is_valid(row) && has_stray_null(inner, array, row..row + 1))
        }
        Shape::Option(inner) => has_stray_null(inner, array, rows),
        _ if has_nulls && rows.clone().any(|row| array.is_null(row)) => true,
        Shape::List(item) if let Some(list) = array.as_list_opt::<i32>() => {
            has_stray_null(item, list.values(), items(list.value_offsets()))
        }
        Shape::Map(_, value) if let Some(map) = array.as_map_opt() => {
            has_stray_null(value, map.values(), items(map.value_offsets()))
        }
        Shape::Struct(fields) if let Some(parts) = array.as_struct_opt() => fields.iter().any(|field| {
            let mut columns = field.names().filter_map(|name| parts.column_by_name(name));
            columns.any(|column| has_stray_null(&field.shape, column, rows.clone()))
        }),
        Shape::Tuple(elements) if let Some(parts) = array.as_struct_opt() => {
            elements.iter().zip(parts.columns()).any(|(shape, column)| has_stray_null(shape, column, rows.clone()))
        }
        _ => false,
    }
}
