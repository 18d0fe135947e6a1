//! The types that a chunk declares.

use std::ops::Index;
use std::sync::Arc;

use super::{Annotation, Known, Role, Roles, TypeId, TypeIndex, Unit};
use crate::read::{Bindings, Flaw, Form, IdTable, Plan};

/// Every type of one chunk. Chunks whose metadata bytes are equal share one.
#[derive(Debug)]
pub struct Metadata {
    pub(crate) types: Vec<Type>,
    pub(crate) by_id: IdTable,
    pub(crate) string_type: Option<TypeIndex>,
    pub(crate) field_count: usize,
    pub(crate) region: Region,
    pub(crate) flaws: Vec<Flaw>,
}

impl Metadata {
    /// The types in the order of their declaration, then stand-ins for those that fields use undeclared.
    pub fn types(&self) -> &[Type] {
        &self.types
    }

    /// The event types.
    pub fn event_types(&self) -> impl Iterator<Item = &Type> {
        self.types.iter().filter(|ty| ty.is_event())
    }

    /// The type declared with this id.
    #[inline]
    pub fn type_by_id(&self, id: TypeId) -> Option<&Type> {
        self.by_id.get(id.0).map(|position| &self.types[position])
    }

    /// The event type of records with this id.
    #[inline]
    pub fn event_type(&self, id: TypeId) -> Option<&Type> {
        self.type_by_id(id).filter(|ty| ty.is_event() && id.is_event())
    }

    /// The first type with this full name.
    pub fn type_by_name(&self, name: &str) -> Option<&Type> {
        self.types.iter().find(|ty| ty.name() == name)
    }

    /// The type whose pool holds pooled strings.
    pub fn string_type(&self) -> Option<TypeIndex> {
        self.string_type
    }

    /// False if no value of the type has a string in its own bytes, as opposed to the constants that it refers to.
    pub fn may_hold_text(&self, ty: &Type) -> bool {
        let in_field = |field: &Field| match field.encoding {
            Encoding::Primitive(primitive) => primitive == Primitive::String,
            Encoding::Reference => false,
            Encoding::Inline => !self[field.ty].plan.is_varints(),
        };
        ty.kind == TypeKind::Primitive(Primitive::String) || ty.fields.iter().any(in_field)
    }

    /// The number of fields in all types: the bound of [`Field::serial`].
    pub fn field_count(&self) -> usize {
        self.field_count
    }

    /// Where the recording was made.
    pub fn region(&self) -> &Region {
        &self.region
    }

    /// What was irregular in the record but did not stop it from being read.
    pub fn flaws(&self) -> &[Flaw] {
        &self.flaws
    }
}

impl Index<TypeIndex> for Metadata {
    type Output = Type;

    #[inline]
    fn index(&self, index: TypeIndex) -> &Type {
        &self.types[index.get()]
    }
}

/// The locale and time zone of the recording machine.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Region {
    /// Such as `en_US`.
    pub locale: String,
    /// The zone's standard distance from UTC.
    pub gmt_offset_millis: i64,
    /// What daylight saving time added to it.
    pub dst_millis: i64,
}

impl Region {
    /// The distance of local time from UTC; 0 if the recording gives one that no zone has.
    pub fn utc_offset_seconds(&self) -> i32 {
        let seconds = self.gmt_offset_millis.saturating_add(self.dst_millis) / 1000;
        if seconds.abs() <= 18 * 3600 { seconds as i32 } else { 0 }
    }
}

/// A type that is known by its name and has no fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "Java's names")]
pub enum Primitive {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    String,
}

impl Primitive {
    /// Every primitive.
    pub const ALL: [Self; 9] = {
        use Primitive::*;
        [Boolean, Byte, Char, Short, Int, Long, Float, Double, String]
    };

    /// The type's name in metadata.
    pub fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "java.lang.String"][self as usize]
    }

    /// The primitive of that name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|primitive| primitive.name() == name)
    }

    /// `byte`, `short`, `int` or `long`.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    /// Whether the JDK can read `text`, an annotation's value, as this primitive.
    pub fn accepts(self, text: &str) -> bool {
        match self {
            Self::Byte => text.parse::<i8>().is_ok(),
            Self::Short => text.parse::<i16>().is_ok(),
            Self::Int => text.parse::<i32>().is_ok(),
            Self::Long => text.parse::<i64>().is_ok(),
            Self::Float | Self::Double => match text.trim().trim_start_matches(['+', '-']) {
                "NaN" | "Infinity" => true,
                digits => {
                    let number = text.trim().strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text.trim());
                    !digits.starts_with(char::is_alphabetic) && number.parse::<f64>().is_ok()
                }
            },
            Self::Char => text.encode_utf16().count() == 1,
            Self::Boolean | Self::String => true,
        }
    }

    /// An integer, `float` or `double`.
    pub fn is_number(self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double)
    }
}

/// What a type is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TypeKind {
    /// A number, a boolean or a string.
    Primitive(Primitive),
    /// Its super type is `jdk.jfr.Event`.
    Event,
    /// Its super type is `java.lang.annotation.Annotation`.
    Annotation,
    /// Its super type is `jdk.jfr.SettingControl`.
    Setting,
    /// Any other declared type.
    Struct,
    /// A stand-in for an id that a field names but nothing declares.
    Undeclared,
}

/// One type.
#[derive(Debug)]
pub struct Type {
    pub(crate) index: TypeIndex,
    pub(crate) id: TypeId,
    pub(crate) name: Arc<str>,
    pub(crate) super_type: Option<Arc<str>>,
    pub(crate) kind: TypeKind,
    pub(crate) known: Option<Known>,
    pub(crate) marked_simple: bool,
    pub(crate) fields: Vec<Field>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) annotations: Vec<Annotation>,
    pub(crate) position: u32,
    pub(crate) roles: Roles,
    pub(crate) plan: Plan,
    pub(crate) bindings: Bindings,
}

impl Type {
    /// The super type of event types.
    pub const EVENT: &str = "jdk.jfr.Event";
    /// The super type of annotation types.
    pub const ANNOTATION: &str = "java.lang.annotation.Annotation";
    /// The super type of setting types.
    pub const SETTING: &str = "jdk.jfr.SettingControl";

    /// The position among the metadata's types.
    #[inline]
    pub fn index(&self) -> TypeIndex {
        self.index
    }

    /// The id in this chunk.
    pub fn id(&self) -> TypeId {
        self.id
    }

    /// The full name, such as `jdk.ExecutionSample`.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The part of the name after the last dot.
    pub fn simple_name(&self) -> &str {
        super::names::simple_name(&self.name)
    }

    /// The super type's name.
    pub fn super_type(&self) -> Option<&str> {
        self.super_type.as_deref()
    }

    /// What the type is for.
    #[inline]
    pub fn kind(&self) -> TypeKind {
        self.kind
    }

    /// Whether it is an event type.
    #[inline]
    pub fn is_event(&self) -> bool {
        self.kind == TypeKind::Event
    }

    /// Which well-known type it is.
    #[inline]
    pub fn known(&self) -> Option<Known> {
        self.known
    }

    /// Whether its values stand for the value of its one field, as a `Symbol` stands for its string.
    #[inline]
    pub fn is_simple(&self) -> bool {
        self.marked_simple && self.fields.len() == 1 && !self.is_event()
    }

    /// Whether it says `simpleType`, rightly or not.
    pub fn is_marked_simple(&self) -> bool {
        self.marked_simple
    }

    /// Whether values can be decoded: it is a primitive, or has fields, none of which holds an unreadable type or
    /// the type itself inline.
    pub fn is_readable(&self) -> bool {
        self.plan.is_readable()
    }

    /// The fields, in the order in which values are written.
    #[inline]
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The first field of that name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name() == name)
    }

    /// The first field with that role.
    #[inline]
    pub fn field_in(&self, role: Role) -> Option<&Field> {
        self.fields.get(self.roles.position(role))
    }

    /// The settings of an event type.
    pub fn settings(&self) -> &[Setting] {
        &self.settings
    }

    /// The type's annotations.
    pub fn annotations(&self) -> &[Annotation] {
        &self.annotations
    }

    /// The first annotation of the type with that full name.
    pub fn annotation(&self, name: &str) -> Option<&Annotation> {
        self.annotations.iter().find(|annotation| annotation.name() == name)
    }

    /// The `@Label`.
    pub fn label(&self) -> Option<&str> {
        self.annotation(Annotation::LABEL)?.value()
    }

    /// The levels of the `@Category`, outermost first.
    pub fn categories(&self) -> Vec<&str> {
        self.annotation(Annotation::CATEGORY).map(|category| category.array("value")).unwrap_or_default()
    }

    /// Where it is declared; see [`Chunk::metadata_offset`](crate::Chunk::metadata_offset).
    pub fn position(&self) -> u32 {
        self.position
    }
}

/// How one value, or one array element, is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// In place.
    Primitive(Primitive),
    /// As the id of a constant.
    Reference,
    /// As its fields, in place.
    Inline,
}

/// One field of a type.
#[derive(Debug)]
pub struct Field {
    pub(crate) name: Arc<str>,
    pub(crate) owner: TypeIndex,
    pub(crate) index: u32,
    pub(crate) serial: u32,
    pub(crate) ty: TypeIndex,
    pub(crate) encoding: Encoding,
    pub(crate) dimension: u32,
    pub(crate) role: Option<Role>,
    pub(crate) unit: Option<Unit>,
    pub(crate) unsigned: bool,
    pub(crate) content_type: bool,
    pub(crate) annotations: Vec<Annotation>,
    pub(crate) position: u32,
    /// The plan sets it.
    pub(crate) form: Form,
}

impl Field {
    /// The field's name.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type that has the field.
    #[inline]
    pub fn owner(&self) -> TypeIndex {
        self.owner
    }

    /// The position among its owner's fields.
    #[inline]
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// The position among all fields of the metadata, for tables with a row per field.
    #[inline]
    pub fn serial(&self) -> usize {
        self.serial as usize
    }

    /// The type of the value, or of each element.
    #[inline]
    pub fn ty(&self) -> TypeIndex {
        self.ty
    }

    /// How the value, or each element, is written.
    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The primitive that the field holds in place, unless it is an array.
    #[inline]
    pub fn primitive(&self) -> Option<Primitive> {
        match self.encoding {
            Encoding::Primitive(primitive) if !self.is_array() => Some(primitive),
            _ => None,
        }
    }

    /// Whether values are ids of constants.
    #[inline]
    pub fn is_pooled(&self) -> bool {
        self.encoding == Encoding::Reference
    }

    /// Whether it is an array. Like the JDK, the reader takes every dimension above 0 for 1.
    #[inline]
    pub fn is_array(&self) -> bool {
        self.dimension > 0
    }

    /// The declared dimension.
    pub fn dimension(&self) -> u32 {
        self.dimension
    }

    /// The meaning that its name has.
    #[inline]
    pub fn role(&self) -> Option<Role> {
        self.role
    }

    /// What its numbers measure.
    #[inline]
    pub fn unit(&self) -> Option<Unit> {
        self.unit
    }

    /// Whether it is `@Unsigned`.
    #[inline]
    pub fn is_unsigned(&self) -> bool {
        self.unsigned
    }

    /// Whether one of its annotations is a `@ContentType`, without which the JDK shows no unit.
    #[inline]
    pub fn has_content_type(&self) -> bool {
        self.content_type
    }

    /// The field's annotations.
    pub fn annotations(&self) -> &[Annotation] {
        &self.annotations
    }

    /// The first annotation of the type with that full name.
    pub fn annotation(&self, name: &str) -> Option<&Annotation> {
        self.annotations.iter().find(|annotation| annotation.name() == name)
    }

    /// Where it is declared; see [`Chunk::metadata_offset`](crate::Chunk::metadata_offset).
    pub fn position(&self) -> u32 {
        self.position
    }
}

/// A setting of an event type, such as `threshold`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Setting {
    /// The setting's name.
    pub name: Arc<str>,
    /// The type that controls it.
    pub ty: TypeIndex,
    /// Its value where a recording sets none.
    pub default_value: Option<Arc<str>>,
    /// The setting's annotations.
    pub annotations: Vec<Annotation>,
}
