//! Irregular metadata that the reader gets past, though other readers may not.

use std::fmt;

use crate::model::TypeId;

/// One irregularity in a metadata record.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flaw {
    /// What it is.
    pub kind: FlawKind,
    /// The type in whose declaration it stands.
    pub type_name: Option<String>,
    /// Where it stands; see [`Chunk::metadata_offset`](crate::Chunk::metadata_offset).
    pub position: u32,
}

/// The kinds of [`Flaw`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum FlawKind {
    /// The root has no `region`. Times are taken as UTC.
    NoRegion,
    /// An element is of no known kind, or stands in the wrong parent. It is ignored.
    UnknownElement { name: String, parent: String },
    /// An element lacks `name`, `id` or `class`.
    MissingAttribute { element: String, attribute: &'static str },
    /// An attribute that should be a decimal number is not.
    NotANumber { element: String, attribute: &'static str, value: String },
    /// `simpleType` or `constantPool` is present but not `true`. Only `false` is taken for false.
    FlagNotTrue { attribute: &'static str, value: String },
    /// A second type has this id. The first is used.
    DuplicateTypeId(TypeId),
    /// A field, setting or annotation names a type that is not declared.
    UndeclaredType { element: String, id: TypeId },
}

impl fmt::Display for FlawKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRegion => write!(f, "the metadata has no `region` element"),
            Self::UnknownElement { name, parent } => write!(f, "a `{parent}` element has the child {name:?}"),
            Self::MissingAttribute { element, attribute } => write!(f, "a `{element}` element has no `{attribute}`"),
            Self::NotANumber { element, attribute, value } => {
                write!(f, "`{attribute}` of a `{element}` element is {value:?}, not a decimal number")
            }
            Self::FlagNotTrue { attribute, value } => write!(f, "`{attribute}` is {value:?}"),
            Self::DuplicateTypeId(id) => write!(f, "type id {id} is declared twice"),
            Self::UndeclaredType { element, id } => {
                write!(f, "a `{element}` element names the undeclared type id {id}")
            }
        }
    }
}
