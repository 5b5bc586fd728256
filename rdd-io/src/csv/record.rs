//! From a row of cells to the user's type: by name for a struct or map under a header, and otherwise in order.

use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor, value::StrDeserializer};

use super::{Csv, head::Head, null_rows::NullRows, rows::Row};
use crate::{
    input::{Decoding, Input},
    record::{Cell, FolderValues, Mismatch, Shape},
    text::NOT_UTF8,
};

/// How the rows of one file become records.
pub(super) struct Reader<'a> {
    dialect: &'a Csv,
    layout: Layout<'a>,
    /// How many cells the header has.
    width: Option<usize>,
    null_rows: NullRows,
    /// For each value that is read, whether `""` is text to it rather than a null. The last stands for any more.
    may_be_blank: Vec<bool>,
    folder_values: FolderValues,
    decoding: &'a Decoding,
}

enum Layout<'a> {
    /// Fields and their columns.
    Named(Vec<(&'a str, usize)>),
    Picked(Vec<usize>),
    InOrder,
}

impl<'a> Reader<'a> {
    pub(super) fn new(dialect: &'a Csv, head: &'a Head, shape: &'a Shape, input: &Input<'a>) -> Self {
        let picked = head.found.iter().flatten().copied();
        let layout = match (&head.names, shape.bare()) {
            (Some(_), Shape::Map(..)) if let Some(keys) = &dialect.columns => {
                Layout::Named(keys.iter().map(String::as_str).zip(picked).collect())
            }
            (Some(_), _) if dialect.columns.is_some() => Layout::Picked(picked.collect()),
            (Some(_), Shape::Struct(fields)) => {
                let found = fields.iter().zip(&head.found);
                Layout::Named(found.filter_map(|(field, &column)| Some((field.name, column?))).collect())
            }
            (Some(names), Shape::Map(..)) => Layout::Named(names.iter().map(String::as_str).zip(0..).collect()),
            _ => Layout::InOrder,
        };
        let width = head.names.as_ref().map(Vec::len);
        let named = if matches!(layout, Layout::Named(_)) { shape } else { &Shape::Unknown };
        let values = match (&layout, shape.bare()) {
            (Layout::Named(_), Shape::Struct(fields)) => {
                fields.iter().zip(&head.found).filter_map(|(field, column)| column.and(Some(&field.shape))).collect()
            }
            _ => shape.cells(),
        };
        Self {
            dialect,
            may_be_blank: values.into_iter().map(Shape::may_be_blank).collect(),
            layout,
            width,
            null_rows: NullRows::of(shape, width),
            folder_values: FolderValues::new(input.path(), named),
            decoding: input.decoding,
        }
    }

    /// `None` for a blank row. An error comes with its column, if it has one.
    #[inline]
    pub(super) fn record<T: DeserializeOwned>(&self, row: &Row) -> Result<Option<T>, (Option<usize>, Mismatch)> {
        let count = row.cells.len();
        let is_blank_from = |first| (first..count).all(|column| row.is_blank(column));
        if !self.null_rows.include(count) && is_blank_from(0) {
            return Ok(None);
        }
        if let Some(width) = self.width.filter(|&width| count < width || !is_blank_from(width)) {
            return Err((Some(count.min(width)), wrong_width(count, "the header", width)));
        }
        let text = simdutf8::basic::from_utf8(row.bytes).ok();
        let mut cells = Cells { reader: self, row, text, used: 0, column: None };
        let record = self.folder_values.complete(&mut cells).map_err(|reason| (cells.column, reason))?;
        if matches!(self.layout, Layout::InOrder) && !is_blank_from(cells.used) {
            return Err((Some(cells.used), wrong_width(count, "the record", cells.used)));
        }
        Ok(Some(record))
    }
}

#[cold]
fn wrong_width(count: usize, what: &str, width: usize) -> Mismatch {
    let advice = "If the layout was misjudged, see `Csv::delimiter` and `Csv::skip_lines`";
    Mismatch::Width(format!("the row has {count} cells, but {what} has {width}. {advice}"))
}

/// A row that is being read.
struct Cells<'a> {
    reader: &'a Reader<'a>,
    row: &'a Row<'a>,
    /// The row's bytes, if they are all UTF-8.
    text: Option<&'a str>,
    used: usize,
    /// The column that is being read.
    column: Option<usize>,
}

impl Cells<'_> {
    #[inline]
    fn next_column(&self) -> Option<usize> {
        match &self.reader.layout {
            Layout::Named(fields) => fields.get(self.used).map(|&(_, column)| column),
            Layout::Picked(columns) => columns.get(self.used).copied(),
            Layout::InOrder => (self.used < self.row.cells.len()).then_some(self.used),
        }
    }

    #[inline]
    fn with_next<R>(&mut self, read: impl FnOnce(Cell) -> Result<R, Mismatch>) -> Result<R, Mismatch> {
        let Some(column) = self.next_column() else {
            self.column = Some(self.used);
            return Err(Mismatch::Width("the row ends before this column. Check `Csv::delimiter`".to_owned()));
        };
        (self.column, self.used) = (Some(column), self.used + 1);
        let (dialect, span) = (self.reader.dialect, &self.row.cells[column]);
        let repaired;
        let mut text = match self.text.and_then(|text| text.get(span.range.clone())) {
            Some(text) => text,
            None => {
                let text = self.reader.decoding.text(&self.row.bytes[span.range.clone()]);
                repaired = text.map_err(|_| Mismatch::Value(NOT_UTF8.to_owned()))?;
                &repaired
            }
        };
        if dialect.is_trimmed && !span.is_quoted {
            text = text.trim();
        }
        let is_null = !span.is_quoted && (text.is_empty() || dialect.null.as_deref() == Some(text));
        let is_blank = text.bytes().all(|byte| byte == b' ');
        let may_be_blank = || self.reader.may_be_blank.iter().take(self.used).next_back() != Some(&false);
        let unguarded = dialect.unguarded(text);
        let value = read(Cell {
            text: unguarded,
            is_null: is_null || is_blank && !may_be_blank(),
            is_quoted: span.is_quoted || unguarded.len() < text.len(),
            has_decimal_comma: dialect.has_decimal_comma,
        })?;
        self.column = None;
        Ok(value)
    }
}

macro_rules! one_cell {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Mismatch> {
            self.with_next(|cell| cell.$method($($name,)* visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Cells<'_> {
    type Error = Mismatch;

    one_cell! {
        deserialize_any() deserialize_bool() deserialize_f32() deserialize_f64() deserialize_char()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_option()
        deserialize_unit() deserialize_identifier() deserialize_ignored_any()
        deserialize_unit_struct(name: &'static str)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_seq(Elements { cells: self, may_end: true })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_seq(Elements { cells: self, may_end: false })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, len: usize, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if let Layout::Named(_) = self.reader.layout {
            visitor.visit_map(self)
        } else {
            self.deserialize_tuple(0, visitor)
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_map(visitor)
    }
}

impl<'de> de::MapAccess<'de> for Cells<'_> {
    type Error = Mismatch;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        let Layout::Named(fields) = &self.reader.layout else { return Ok(None) };
        fields.get(self.used).map(|(name, _)| seed.deserialize(StrDeserializer::new(name))).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mismatch> {
        self.with_next(|cell| seed.deserialize(cell))
    }
}

struct Elements<'a, 'b> {
    cells: &'a mut Cells<'b>,
    /// A list takes what is left, whereas a tuple needs all of its elements.
    may_end: bool,
}

impl<'de> de::SeqAccess<'de> for Elements<'_, '_> {
    type Error = Mismatch;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        if self.may_end && self.cells.next_column().is_none() {
            return Ok(None);
        }
        seed.deserialize(&mut *self.cells).map(Some)
    }
}
