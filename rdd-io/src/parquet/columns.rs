//! Which of a file's columns a type reads.

use std::io;

use arrow_schema::{DataType, FieldRef, Fields, Schema};
use itertools::Itertools;

use super::schema::is_row;
use crate::{
    error::{excerpt, invalid},
    record::{Shape, find_column},
};

/// One of a file's top-level columns, under the name that the type has for it.
pub(super) struct Column<'a> {
    pub(super) index: usize,
    pub(super) field: FieldRef,
    pub(super) shape: &'a Shape,
}

pub(super) fn takes_all_columns(shape: &Shape, schema: &Schema) -> bool {
    let is_one_saved_value = matches!(&schema.fields()[..], [only] if only.name() == "value");
    matches!(shape.bare(), Shape::Map(..) | Shape::Any | Shape::Unknown) && !is_one_saved_value
}

pub(super) fn choose_columns<'a>(shape: &'a Shape, schema: &Schema) -> io::Result<Vec<Column<'a>>> {
    let names = schema.fields().iter().map(|field| field.name()).collect_vec();
    let column = |(index, shape): (usize, &'a Shape)| Column { index, field: schema.fields()[index].clone(), shape };
    let mut columns = Vec::new();
    match shape.bare() {
        Shape::Struct(fields) => {
            for wanted in fields {
                columns.extend(find_column(wanted.names(), &names).map_err(invalid)?.map(|index| {
                    let field = schema.field(index).clone().with_name(wanted.name).into();
                    Column { index, field, shape: &wanted.shape }
                }));
            }
        }
        Shape::Tuple(elements) if elements.len() == names.len() => {
            columns.extend(elements.iter().enumerate().map(column))
        }
        _ if takes_all_columns(shape, schema) => {
            columns.extend((0..names.len()).map(|index| column((index, &Shape::Unknown))))
        }
        _ if !is_row(shape) && names.len() == 1 => columns.push(column((0, shape))),
        _ => {}
    }
    columns.sort_by_key(|column| column.index);
    if columns.is_empty() || columns.iter().duplicates_by(|column| column.index).next().is_some() {
        return Err(invalid(format!("its columns, {}, do not fit `{shape}`", excerpt(&names.iter().join(", ")))));
    }
    columns.iter().try_for_each(|column| check_nested_names(column.shape, column.field.data_type()))?;
    Ok(columns)
}

/// Nested fields are read by their exact names, so one that only nearly matches would pass for missing.
fn check_nested_names(shape: &Shape, column: &DataType) -> io::Result<()> {
    let in_order = |shapes: &[&Shape], parts: &Fields| {
        shapes.iter().zip(parts).try_for_each(|(shape, part)| check_nested_names(shape, part.data_type()))
    };
    match (shape.bare(), column) {
        (Shape::Option(inner), _) => check_nested_names(inner, column),
        (Shape::List(item), DataType::List(part)) => check_nested_names(item, part.data_type()),
        (Shape::Map(..), DataType::Map(entry, _)) => check_nested_names(shape, entry.data_type()),
        (Shape::Map(key, value), DataType::Struct(parts)) => in_order(&[key, value], parts),
        (Shape::Tuple(elements), DataType::Struct(parts)) => in_order(&elements.iter().collect_vec(), parts),
        (Shape::Struct(fields), DataType::Struct(parts)) => fields.iter().try_for_each(|field| {
            if let Some((_, part)) = field.names().find_map(|name| parts.find(name)) {
                return check_nested_names(&field.shape, part.data_type());
            }
            let is_near = |part: &&FieldRef| find_column(field.names(), &[part.name()]) != Ok(None);
            parts.iter().find(is_near).map_or(Ok(()), |part| {
                let advice = "Nested names must match exactly, so use `#[serde(rename)]`";
                Err(invalid(format!("the field `{}` is {} in the file. {advice}", field.name, excerpt(part.name()))))
            })
        }),
        _ => Ok(()),
    }
}
