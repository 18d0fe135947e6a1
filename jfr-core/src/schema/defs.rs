//! Definitions of types, fields, settings and annotations, and builders for them.

use std::fmt;

use crate::model::{Annotation, DataUnit, Known, Primitive, Role, TimespanUnit, TimestampUnit, TypeId, Unit, names};

/// Where a definition stands in its XML. It does not count when definitions are compared.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place(pub(super) Option<(usize, usize)>);

impl PartialEq for Place {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Such as `line 3, column 5: `, or nothing.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |(line, column)| write!(f, "line {line}, column {column}: "))
    }
}

/// What a type is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An event type.
    Event,
    /// A struct, inline or pooled.
    Struct,
    /// A pooled type that stands for its one field.
    Simple,
    /// An annotation type.
    Annotation,
    /// The type of a setting.
    Setting,
}

/// One type.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TypeDef {
    /// The full name.
    pub name: String,
    /// What it is for.
    pub kind: Kind,
    /// The id that it would like. It matters only to `jdk.ActiveSetting`, which names event types by id.
    pub id: Option<TypeId>,
    /// The fields, in the order in which values are written.
    pub fields: Vec<FieldDef>,
    /// The settings of an event type.
    pub settings: Vec<SettingDef>,
    /// The annotations.
    pub annotations: Vec<AnnotationDef>,
    /// Where it stands.
    pub place: Place,
}

impl TypeDef {
    /// A type without fields.
    pub fn new(kind: Kind, name: impl Into<String>) -> Self {
        let (fields, settings, annotations, place) = Default::default();
        Self { name: name.into(), kind, id: None, fields, settings, annotations, place }
    }

    /// An event type with its first field, `startTime`.
    pub fn event(name: impl Into<String>) -> Self {
        Self::new(Kind::Event, name).field(FieldDef::start_time())
    }

    /// Adds `duration`, in ticks. It must come right after `startTime`.
    #[must_use]
    pub fn duration(self) -> Self {
        self.field(FieldDef::long(Role::Duration.name()).label("Duration").unit(Unit::Timespan(TimespanUnit::Ticks)))
    }

    /// Adds `eventThread`.
    #[must_use]
    pub fn thread(self) -> Self {
        self.field(FieldDef::reference(Role::EventThread.name(), Known::Thread.name()).label("Event Thread"))
    }

    /// Adds `stackTrace`.
    #[must_use]
    pub fn stack_trace(self) -> Self {
        self.field(FieldDef::reference(Role::StackTrace.name(), Known::StackTrace.name()).label("Stack Trace"))
    }

    /// Adds a field.
    #[must_use]
    pub fn field(mut self, field: FieldDef) -> Self {
        self.fields.push(field);
        self
    }

    /// Adds a `@Label`.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        self.annotated(AnnotationDef::with_value(Annotation::LABEL, label))
    }

    /// Adds a `@Category`, outermost level first.
    #[must_use]
    pub fn category(self, levels: impl IntoIterator<Item: Into<String>>) -> Self {
        self.annotated(AnnotationDef::category(levels))
    }

    /// Adds an annotation.
    #[must_use]
    pub fn annotated(mut self, annotation: AnnotationDef) -> Self {
        self.annotations.push(annotation);
        self
    }

    /// The field of that name.
    pub fn field_named(&self, name: &str) -> Option<&FieldDef> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// Whether its field of the same name holds the same values.
    pub(super) fn has_field_like(&self, field: &FieldDef) -> bool {
        self.field_named(&field.name).is_some_and(|own| own.type_name == field.type_name && own.array == field.array)
    }

    pub(crate) fn known(&self) -> Option<Known> {
        Known::of(&self.name).filter(|_| matches!(self.kind, Kind::Struct | Kind::Simple))
    }

    /// Whether the field must hold an event type's id.
    pub(crate) fn names_type_in(&self, field: &FieldDef) -> bool {
        self.kind == Kind::Event && names::is_active_setting(&self.name) && field.name == "id"
    }

    /// Whether the field is the one array that may have elements.
    pub(crate) fn holds_frames_in(&self, field: &FieldDef) -> bool {
        self.known() == Some(Known::StackTrace) && field.name == Role::Frames.name()
    }

    /// Whether readers fail on a null in the field.
    pub(crate) fn requires(&self, field: &FieldDef) -> bool {
        matches!(
            self.known().zip(Role::of(&field.name)),
            Some(
                (Known::StackFrame, Role::Method | Role::Type)
                    | (Known::Method, Role::Type | Role::Descriptor)
                    | (Known::Class, Role::Name)
            )
        )
    }

    /// The names of the types that it needs.
    pub(crate) fn uses(&self) -> impl Iterator<Item = &str> {
        let of_fields = self.fields.iter().map(|field| (&field.type_name, &field.annotations));
        let members = of_fields.chain(self.settings.iter().map(|setting| (&setting.type_name, &setting.annotations)));
        let annotations = members.clone().flat_map(|(_, annotations)| annotations).chain(&self.annotations);
        members.map(|(name, _)| name).chain(annotations.map(|annotation| &annotation.type_name)).map(String::as_str)
    }

    pub(super) fn put_times_first(&mut self) {
        if self.kind == Kind::Event {
            self.put_first(&[Role::StartTime, Role::Duration]);
        }
    }

    pub(super) fn put_first(&mut self, roles: &[Role]) {
        self.fields.sort_by_key(|field| roles.iter().position(|role| role.name() == field.name).unwrap_or(roles.len()));
    }
}

/// One field.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FieldDef {
    /// The field's name.
    pub name: String,
    /// The full name of its type, or of its elements' type.
    pub type_name: String,
    /// Whether each value is stored once, in a pool.
    pub pooled: bool,
    /// Whether it is an array. Outside stack traces only empty ones can be written: `jfr print` fails on others.
    pub array: bool,
    /// The annotations.
    pub annotations: Vec<AnnotationDef>,
    /// Where it stands.
    pub place: Place,
}

macro_rules! primitive_fields {
    ($($method:ident = $primitive:ident,)*) => {$(
        #[doc = concat!("A `", stringify!($method), "` field.")]
        pub fn $method(name: impl Into<String>) -> Self {
            Self::inline(name, Primitive::$primitive.name())
        }
    )*};
}

impl FieldDef {
    primitive_fields! {
        boolean = Boolean,
        byte = Byte,
        char = Char,
        short = Short,
        int = Int,
        long = Long,
        float = Float,
        double = Double,
        string = String,
    }

    /// A field that holds a primitive, or a struct's fields, in place.
    pub fn inline(name: impl Into<String>, type_name: impl Into<String>) -> Self {
        let (annotations, place) = Default::default();
        Self { name: name.into(), type_name: type_name.into(), pooled: false, array: false, annotations, place }
    }

    /// A field that refers to a constant, such as a `java.lang.Class` or a `java.lang.String` that often repeats.
    pub fn reference(name: impl Into<String>, type_name: impl Into<String>) -> Self {
        Self { pooled: true, ..Self::inline(name, type_name) }
    }

    pub(super) fn start_time() -> Self {
        Self::long(Role::StartTime.name()).label("Start Time").unit(Unit::Timestamp(TimestampUnit::Ticks))
    }

    /// Adds a `@Label`.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        self.annotated(AnnotationDef::with_value(Annotation::LABEL, label))
    }

    /// Adds the annotations that give the unit.
    #[must_use]
    pub fn unit(mut self, unit: Unit) -> Self {
        self.annotations.extend(AnnotationDef::for_unit(unit));
        self
    }

    /// Adds `@Unsigned`.
    #[must_use]
    pub fn unsigned(self) -> Self {
        self.annotated(AnnotationDef::new(Annotation::UNSIGNED))
    }

    /// Adds an annotation.
    #[must_use]
    pub fn annotated(mut self, annotation: AnnotationDef) -> Self {
        self.annotations.push(annotation);
        self
    }

    /// What its values are, as the XML attributes that say so: `type="ulong" contentType="bytes"`.
    pub fn shape(&self) -> String {
        super::xml::shape(self)
    }

    /// What its numbers measure.
    pub fn measures(&self) -> Option<Unit> {
        Unit::from_values(|name| self.annotation(name).map(|annotation| annotation.get("value")))
    }

    /// The first annotation of the type with that full name.
    pub fn annotation(&self, type_name: &str) -> Option<&AnnotationDef> {
        self.annotations.iter().find(|annotation| annotation.type_name == type_name)
    }

    pub(crate) fn primitive(&self) -> Option<Primitive> {
        Primitive::named(&self.type_name)
    }

    pub(super) fn is_plain(&self, primitive: Primitive) -> bool {
        self.primitive() == Some(primitive) && !self.pooled && !self.array
    }
}

/// A setting of an event type.
#[derive(Debug, Clone, PartialEq)]
pub struct SettingDef {
    /// The setting's name.
    pub name: String,
    /// The full name of its type.
    pub type_name: String,
    /// Its value where a recording sets none.
    pub default_value: Option<String>,
    /// The annotations.
    pub annotations: Vec<AnnotationDef>,
}

/// An annotation with its values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AnnotationDef {
    /// The full name of its type.
    pub type_name: String,
    /// Keys and values. An array `value` has the keys `value-0`, `value-1` and so on.
    pub values: Vec<(String, String)>,
}

impl AnnotationDef {
    /// An annotation without values.
    pub fn new(type_name: impl Into<String>) -> Self {
        Self { type_name: type_name.into(), values: Vec::new() }
    }

    /// An annotation whose one element is `value`.
    pub fn with_value(type_name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { type_name: type_name.into(), values: vec![("value".into(), value.into())] }
    }

    /// The value of one element.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn category(levels: impl IntoIterator<Item: Into<String>>) -> Self {
        let values = (0..).zip(levels).map(|(nth, level)| (format!("value-{nth}"), level.into()));
        Self { type_name: Annotation::CATEGORY.into(), values: values.collect() }
    }

    pub(super) fn for_unit(unit: Unit) -> Vec<Self> {
        let amount =
            |unit| Self::with_value(Annotation::DATA_AMOUNT, if unit == DataUnit::Bits { "BITS" } else { "BYTES" });
        match unit {
            Unit::Timespan(unit) => vec![Self::with_value(Annotation::TIMESPAN, unit.name())],
            Unit::Timestamp(unit) => vec![Self::with_value(Annotation::TIMESTAMP, unit.name())],
            Unit::Percentage => vec![Self::new(Annotation::PERCENTAGE)],
            Unit::Data(unit) => vec![amount(unit)],
            Unit::DataRate(unit) => vec![amount(unit), Self::new(Annotation::FREQUENCY)],
            Unit::Address => vec![Self::new(Annotation::MEMORY_ADDRESS)],
            Unit::Frequency => vec![Self::new(Annotation::FREQUENCY)],
        }
    }
}

impl From<&Annotation> for AnnotationDef {
    fn from(annotation: &Annotation) -> Self {
        let values = annotation.values().map(|(key, value)| (key.into(), value.into())).collect();
        Self { type_name: annotation.name().into(), values }
    }
}
