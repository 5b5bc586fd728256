//! Whether a row of empty cells is a record or just blank. Saving refuses what reading would pass over.

use crate::record::Shape;

/// The rows of empty cells that are records, because every part of their type may be null.
#[derive(Clone, Copy)]
pub(super) struct NullRows {
    /// How many cells they have, with 0 for any number above one.
    width: Option<usize>,
}

impl NullRows {
    pub(super) fn of(shape: &Shape, header_width: Option<usize>) -> Self {
        Self { width: nullable_cells(shape).map(|cells| header_width.unwrap_or(cells)) }
    }

    #[inline]
    pub(super) fn include(self, cells: usize) -> bool {
        self.width.is_some_and(|width| width == cells || width == 0 && cells > 1)
    }
}

/// How many cells a type has if all of them may be null, with 0 for any number.
fn nullable_cells(shape: &Shape) -> Option<usize> {
    match shape.bare() {
        Shape::Option(_) | Shape::Unit => Some(1),
        Shape::Tuple(elements) => elements.iter().map(nullable_cells).sum(),
        Shape::Struct(fields) => fields.iter().map(|field| nullable_cells(&field.shape)).sum(),
        Shape::List(item) | Shape::Map(_, item) => nullable_cells(item).map(|_| 0),
        _ => None,
    }
}
