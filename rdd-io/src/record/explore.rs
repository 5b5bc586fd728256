//! Finding the shape of a type, by probing each of its parts in turn.

use serde::de::DeserializeOwned;

use super::{
    probe::{Found, Step, probe},
    shape::{ANY_TEXT, Field, Shape, TextKind},
};

/// Types with more parts than this are described only so far.
const MOST_PARTS: usize = 10_000;

/// A type that accepts one kind of date and not the others is of that kind. The rest are for common picky types.
const TEXT_SAMPLES: [(TextKind, &str); 10] = [
    (TextKind::Other, ANY_TEXT),
    (TextKind::Date, "2000-01-02"),
    (TextKind::Instant, "2000-01-02T03:04:05Z"),
    (TextKind::LocalDateTime, "2000-01-02T03:04:05"),
    (TextKind::Other, "1"),
    (TextKind::Other, "03:04:05"),
    (TextKind::Other, "127.0.0.1"),
    (TextKind::Other, "127.0.0.1:1"),
    (TextKind::Other, "file:///"),
    (TextKind::Other, "00000000-0000-0000-0000-000000000000"),
];

pub(crate) fn shape_of<T: DeserializeOwned>() -> Shape {
    Explorer { probe: probe::<T>, path: Vec::new(), enclosing: Vec::new(), parts: 0 }.shape()
}

struct Explorer {
    probe: fn(&[Step]) -> Found,
    path: Vec<Step>,
    /// The visitors of the named types that the path is inside.
    enclosing: Vec<&'static str>,
    parts: usize,
}

impl Explorer {
    fn shape(&mut self) -> Shape {
        self.parts += 1;
        let found = (self.probe)(&self.path);
        self.expand(if self.parts > MOST_PARTS { Found::Leaf(Shape::Unknown) } else { found })
    }

    fn expand(&mut self, found: Found) -> Shape {
        match found {
            Found::Leaf(shape) => shape,
            Found::Text => self.text(),
            Found::Anything if self.accepts(ANY_TEXT) => Shape::Any,
            Found::Option => Shape::Option(self.below(Step::Inner).into()),
            Found::Newtype => self.below(Step::Inner),
            Found::List => Shape::List(self.below(Step::Element(Vec::new())).into()),
            Found::Map => {
                let key = self.below(Step::Key);
                Shape::Map(key.clone().into(), self.below(Step::Value(key)).into())
            }
            Found::Tuple(len) => Shape::Tuple((0..len).fold(Vec::new(), |mut earlier, _| {
                earlier.push(self.below(Step::Element(earlier.clone())));
                earlier
            })),
            Found::Struct(names) => Shape::Struct(self.fields(names)),
            Found::Enum(names) => {
                Shape::Enum(names.iter().map(|&name| (name, self.below(Step::Variant(name)))).collect())
            }
            Found::Named { name, visitor, .. } if self.enclosing.contains(&visitor) => {
                Shape::Named(name, Shape::Unknown.into())
            }
            Found::Named { name, visitor, inner } => {
                self.enclosing.push(visitor);
                let inner = self.expand(*inner);
                self.enclosing.pop();
                Shape::Named(name, inner.into())
            }
            Found::Anything | Found::Accepted | Found::Duplicate(_) => Shape::Unknown,
        }
    }

    fn with_step<R>(&mut self, step: Step, look: impl FnOnce(&mut Self) -> R) -> R {
        self.path.push(step);
        let result = look(self);
        self.path.pop();
        result
    }

    fn below(&mut self, step: Step) -> Shape {
        self.with_step(step, Self::shape)
    }

    fn ask(&mut self, step: Step) -> Found {
        self.with_step(step, |this| (this.probe)(&this.path))
    }

    fn accepts(&mut self, text: &'static str) -> bool {
        matches!(self.ask(Step::Text(text)), Found::Accepted)
    }

    fn text(&mut self) -> Shape {
        let mut accepted = TEXT_SAMPLES.iter().filter(|(_, text)| self.accepts(text));
        match accepted.next() {
            Some(&(kind, text)) if kind != TextKind::Other && accepted.next().is_none() => Shape::Text(kind, text),
            first => Shape::Text(TextKind::Other, first.map_or("", |(_, text)| text)),
        }
    }

    /// Serde lists aliases among the fields. Given one twice, it complains under the field's real name.
    fn fields(&mut self, names: &[&'static str]) -> Vec<Field> {
        let mut fields: Vec<Field> = Vec::new();
        for &listed in names {
            let shape = self.below(Step::Field(listed));
            let name = match self.ask(Step::FieldTwice(listed, shape.clone())) {
                Found::Duplicate(name) => name,
                _ => listed,
            };
            let index = fields.iter().position(|field| field.name == name).unwrap_or_else(|| {
                fields.push(Field { name, aliases: Vec::new(), shape });
                fields.len() - 1
            });
            fields[index].aliases.extend((listed != name).then_some(listed));
        }
        fields
    }
}

#[cfg(test)]
mod tests {
    #![expect(dead_code, reason = "only the types' shapes are looked at")]

    use std::{collections::HashMap, net::Ipv4Addr};

    use serde::Deserialize;

    use super::*;

    #[derive(Deserialize)]
    enum Tree {
        Leaf,
        Value(f32),
        Fork { left: Box<Tree>, right: Box<Tree> },
    }

    #[derive(Deserialize)]
    struct Id(u64);

    #[derive(Deserialize)]
    struct Record {
        #[serde(alias = "code", alias = "key")]
        id: Id,
        after_a_picky_type: (Ipv4Addr, i8),
        index: HashMap<String, Vec<Option<bool>>>,
        anything: serde_json::Value,
        tree: Tree,
    }

    #[test]
    fn every_part_of_a_type_is_found_once() {
        let shape = shape_of::<Record>();
        assert_eq!(
            shape.to_string(),
            "Record {id: Id u64, after_a_picky_type: (str, i8), index: Map<str, [Option<bool>]>, anything: _, \
             tree: Tree <Leaf () | Value f32 | Fork {left: Tree _, right: Tree _}>}"
        );
        assert_eq!(shape.fields()[0].aliases, ["code", "key"]);
    }
}
