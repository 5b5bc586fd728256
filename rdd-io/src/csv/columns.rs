//! What a file's first record and its type settle about all of its rows.

use foldhash::HashMap;
use itertools::Itertools;
use serde::{Serialize, de::DeserializeOwned};

use super::{Csv, dialect::DELIMITERS, null_rows::NullRows};
use crate::{
    error::excerpt,
    record::{Container, Mismatch, Observer, Scalar, Shape, shape_of, walk},
};

pub(crate) struct Columns {
    pub(super) header: Option<Vec<String>>,
    /// The column of each of a map's keys. A struct's fields cannot vary.
    pub(super) of_key: HashMap<String, usize>,
    pub(super) count: usize,
    /// Which bytes make text need quotes.
    pub(super) is_special: [bool; 256],
    pub(super) null_rows: NullRows,
    /// What each column is read as. The last stands for any more.
    shapes: Vec<Shape>,
}

impl Columns {
    pub(super) fn of<T: Serialize + DeserializeOwned>(first: &T, dialect: &Csv) -> Result<Self, Mismatch> {
        let mut seen = Names::default();
        walk(first, &mut seen)?;
        let (Names { outermost, mut names, count }, shape) = (seen, shape_of::<T>());
        let shapes = match shape.bare() {
            Shape::Struct(fields) => {
                let field = |name: &String| fields.iter().find(|field| field.names().any(|own| own == name));
                names.iter().map(|name| field(name).map_or(Shape::Unknown, |field| field.shape.clone())).collect()
            }
            _ => shape.cells().into_iter().cloned().collect(),
        };

        let is_map = outermost == Some(Container::Map);
        if is_map {
            // A hash map's own order would differ from file to file.
            names.sort();
            if dialect.columns.as_ref().is_some_and(|columns| !columns.iter().sorted().eq(&names)) {
                return Err(Mismatch::Value("for a map, `Csv::columns` must list its keys".to_owned()));
            }
        }
        let names = dialect.columns.clone().unwrap_or(names);
        let of_key = if is_map { names.iter().cloned().zip(0..).collect() } else { HashMap::default() };
        let header = dialect.has_header.unwrap_or(!names.is_empty()).then_some(names);
        if header.as_ref().is_some_and(|header| header.len() != count) {
            return Err(Mismatch::Value(format!("the header needs {count} names. Give them with `Csv::columns`")));
        }
        // Reading trims the names that it is not given, and does not take a blank row for the header.
        let is_lost = |key: &&String| dialect.columns.is_none() && key.trim() != *key || key.is_empty() && count == 1;
        if is_map && let Some(key) = header.iter().flatten().find(is_lost) {
            return Err(Mismatch::Value(format!("the key {} would not read back from the header", excerpt(key))));
        }
        let null_rows = NullRows::of(&shape, header.as_ref().map(Vec::len));
        Ok(Self { header, of_key, count, is_special: special_bytes(dialect), null_rows, shapes })
    }

    /// The same columns, for the row of their names.
    pub(super) fn as_text(&self) -> Self {
        Self { header: None, of_key: HashMap::default(), shapes: Vec::new(), ..*self }
    }

    pub(super) fn shape(&self, column: usize) -> &Shape {
        self.shapes.get(column).or(self.shapes.last()).unwrap_or(&Shape::Unknown)
    }
}

/// Every delimiter that a reader looks for is quoted, so that it cannot settle on the wrong one.
fn special_bytes(dialect: &Csv) -> [bool; 256] {
    std::array::from_fn(|byte| {
        let byte = byte as u8;
        [b'\r', b'\n', dialect.written_delimiter()].contains(&byte)
            || dialect.has_quoting && (byte == b'"' || DELIMITERS.contains(&byte))
    })
}

/// Collects the names of a struct's fields or a map's keys, and counts the cells.
#[derive(Default)]
struct Names {
    outermost: Option<Container>,
    names: Vec<String>,
    count: usize,
}

impl Observer for Names {
    fn scalar(&mut self, value: Scalar) -> Result<(), Mismatch> {
        match value {
            _ if self.outermost != Some(Container::Map) || self.names.len() > self.count => self.count += 1,
            Scalar::Text(key) => self.names.push(key.to_owned()),
            _ => return Err(Mismatch::Value("a map's keys name its columns, so they must be text".to_owned())),
        }
        Ok(())
    }

    fn open(&mut self, container: Container) -> Result<(), Mismatch> {
        check_nesting(self.outermost, container)?;
        self.outermost.get_or_insert(container);
        Ok(())
    }

    fn name(&mut self, field: &'static str) {
        if self.outermost == Some(Container::Struct) {
            self.names.push(field.to_owned());
        }
    }
}

/// Tuples, and structs inside them, are laid out flat. Nothing else could be read back.
#[inline]
pub(super) fn check_nesting(outermost: Option<Container>, inner: Container) -> Result<(), Mismatch> {
    match (outermost, inner) {
        (None, Container::Tuple | Container::Struct | Container::List | Container::Map)
        | (Some(Container::Tuple), Container::Tuple | Container::Struct) => Ok(()),
        _ => Err(Mismatch::Value("a CSV cell cannot hold a nested value. Use JSON lines or Parquet".to_owned())),
    }
}
