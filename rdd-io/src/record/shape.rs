//! The structure of a type, as its `Deserialize` implementation shows it.

use std::fmt;

use itertools::Itertools;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Unit,
    Bool,
    Number(Number),
    Char,
    /// With a string that the type accepts, if one was found.
    Text(TextKind, &'static str),
    Bytes,
    Option(Box<Shape>),
    List(Box<Shape>),
    Map(Box<Shape>, Box<Shape>),
    Tuple(Vec<Shape>),
    Struct(Vec<Field>),
    Enum(Vec<(&'static str, Shape)>),
    /// A type of the user's, with its serde name.
    Named(&'static str, Box<Shape>),
    /// Any text is a value, and other things may be too, as for `serde_json::Value` or an untagged enum.
    Any,
    /// Decided by the data in some other way, or the place where a type contains itself.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) aliases: Vec<&'static str>,
    pub(crate) shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Signed(u8),
    Unsigned(u8),
    Float(u8),
}

/// What a type that travels as a string stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TextKind {
    Other,
    Date,
    Instant,
    LocalDateTime,
}

/// Text that only a type with no rules for its text accepts.
pub(super) const ANY_TEXT: &str = "a";

impl Shape {
    /// Without the names around it.
    pub(crate) fn bare(&self) -> &Self {
        match self {
            Self::Named(_, inner) => inner.bare(),
            shape => shape,
        }
    }

    /// Whether a blank string could be one of its values, as for a string but not for a number or a date.
    pub(crate) fn may_be_blank(&self) -> bool {
        match self.bare() {
            Self::Option(inner) => inner.may_be_blank(),
            Self::Text(_, sample) => [ANY_TEXT, ""].contains(sample),
            Self::Bool | Self::Number(_) | Self::Enum(_) => false,
            _ => true,
        }
    }

    /// Whether it takes the text `1` and the number 1 for different values.
    pub(crate) fn is_any(&self) -> bool {
        match self.bare() {
            Self::Option(inner) => inner.is_any(),
            shape => *shape == Self::Any,
        }
    }

    /// The parts that a flat row has one cell for, in order. For a list or a map, the one part stands for them all.
    pub(crate) fn cells(&self) -> Vec<&Self> {
        match self.bare() {
            Self::Tuple(elements) => elements.iter().flat_map(Self::cells).collect(),
            Self::Struct(fields) => fields.iter().flat_map(|field| field.shape.cells()).collect(),
            Self::List(item) | Self::Map(_, item) => vec![item],
            cell => vec![cell],
        }
    }

    /// A struct's fields. Other types have none.
    pub(crate) fn fields(&self) -> &[Field] {
        match self.bare() {
            Self::Struct(fields) => fields,
            _ => &[],
        }
    }
}

impl Field {
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

/// Object files store this text to recognise their type by, so it must never change.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("()"),
            Self::Bool => f.write_str("bool"),
            Self::Number(Number::Signed(bits)) => write!(f, "i{bits}"),
            Self::Number(Number::Unsigned(bits)) => write!(f, "u{bits}"),
            Self::Number(Number::Float(bits)) => write!(f, "f{bits}"),
            Self::Char => f.write_str("char"),
            Self::Text(..) => f.write_str("str"),
            Self::Bytes => f.write_str("bytes"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::List(item) => write!(f, "[{item}]"),
            Self::Map(key, value) => write!(f, "Map<{key}, {value}>"),
            Self::Tuple(elements) => write!(f, "({})", elements.iter().format(", ")),
            Self::Struct(fields) => {
                let fields =
                    fields.iter().format_with(", ", |field, f| f(&format_args!("{}: {}", field.name, field.shape)));
                write!(f, "{{{fields}}}")
            }
            Self::Enum(variants) => {
                write!(
                    f,
                    "<{}>",
                    variants.iter().format_with(" | ", |(name, shape), f| f(&format_args!("{name} {shape}")))
                )
            }
            Self::Named(name, inner) => write!(f, "{name} {inner}"),
            Self::Any | Self::Unknown => f.write_str("_"),
        }
    }
}
