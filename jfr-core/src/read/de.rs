//! serde: events and constants into the user's own structs.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::de::value::{BorrowedStrDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::values::Values;
use super::{Form, Object, Stored, Value};
use crate::limits::Limit;
use crate::model::{ChunkOffset, ConstantId, Field, Timespan, Timestamp, Type, TypeKind, Unit};
use crate::{Chunk, Error, Result};

/// serde's derived code has large stack frames, so this is lower than the limit for printing.
const DEPTH: usize = crate::limits::REFERENCE_DEPTH / 2;

impl<'a> Object<'a> {
    /// Fills a struct of the caller's from the fields. Names are matched once per type, not per event.
    ///
    /// - `start_time` matches `startTime`. Fields that the struct lacks are skipped undecoded.
    /// - A null is `None`. An `@Unsigned` number keeps its value.
    /// - `&str` borrows from the chunk and fails on text that is neither ASCII nor UTF-8; `Cow<str>` and `String` take
    ///   all text.
    /// - [`Timestamp`] and `SystemTime`, or [`Timespan`] and
    ///   `Duration`, get a time in its unit. A plain integer gets the number as stored.
    /// - [`ConstantId`](crate::model::ConstantId) or `u64` gets a reference's id without following it.
    /// - Where constants refer to one another in a loop, the reference that closes it is null.
    ///
    /// # Errors
    /// If a field is missing or does not fit.
    #[inline]
    pub fn deserialize<T: Deserialize<'a>>(&self) -> Result<T> {
        let place = Place { chunk: self.chunk(), kind: Kind::Object(self), path: None };
        T::deserialize(Deserializer { place: &place, word: 0 })
            .map_err(|error| self.chunk().error(error.kind().clone(), self.offset()).about(self.ty().name()))
    }
}

/// For each struct that a type has been read into, the struct's name for each field. Only ever appended to.
#[derive(Debug, Default)]
pub(crate) struct Bindings(OnceLock<Box<Binding>>);

#[derive(Debug)]
struct Binding {
    wanted: &'static [&'static str],
    /// Up to the last field that is wanted.
    names: Vec<Option<&'static str>>,
    next: Bindings,
}

impl Type {
    #[inline(always)]
    fn bind(&self, wanted: &'static [&'static str]) -> &[Option<&'static str>] {
        let mut bindings = &self.bindings;
        loop {
            let binding = bindings.0.get_or_init(|| Box::new(Binding::new(self, wanted)));
            if std::ptr::eq(binding.wanted, wanted) {
                return &binding.names;
            }
            bindings = &binding.next;
        }
    }
}

impl Binding {
    fn new(ty: &Type, wanted: &'static [&'static str]) -> Self {
        let mut names = vec![None; ty.fields().len()];
        for &name in wanted {
            let alike = || ty.fields().iter().find(|field| crate::model::names::are_alike(field.name(), name));
            if let Some(field) = ty.field(name).or_else(alike) {
                names[field.index()].get_or_insert(name);
            }
        }
        names.truncate(names.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Self { wanted, names, next: Bindings::default() }
    }
}

/// The structs and arrays that are being read, innermost first.
struct Path<'p> {
    /// Set for constants, which alone can form a loop.
    constant: Option<ChunkOffset>,
    depth: usize,
    parent: Option<&'p Path<'p>>,
}

/// What a deserializer stands for.
#[derive(Clone, Copy)]
struct Place<'a, 'p> {
    chunk: &'a Chunk,
    kind: Kind<'a, 'p>,
    path: Option<&'p Path<'p>>,
}

#[derive(Clone, Copy)]
enum Kind<'a, 'p> {
    Field(&'a Field),
    Element(&'a Field),
    Object(&'p Object<'a>),
}

/// Two words, which stay in registers through the layers of derived code.
#[derive(Clone, Copy)]
struct Deserializer<'a, 'p> {
    place: &'p Place<'a, 'p>,
    /// A field's number or id if it [is a word](is_word), and else where the value lies.
    word: u64,
}

#[inline(always)]
fn is_word(field: &Field) -> bool {
    field.form.is_varint() && !field.form.is(Form::Narrow)
}

impl<'a, 'p> Deserializer<'a, 'p> {
    #[inline(always)]
    fn field(self) -> Option<&'a Field> {
        match self.place.kind {
            Kind::Field(field) | Kind::Element(field) => Some(field),
            Kind::Object(_) => None,
        }
    }

    /// A reference is looked up only if the caller wants more than its id.
    #[inline(always)]
    fn stored(self) -> Stored<'a> {
        match self.place.kind {
            Kind::Field(field) if field.form.is(Form::Long) => Stored::Value(Value::Long(self.word as i64)),
            Kind::Field(field) if field.form.is(Form::Reference) => {
                Stored::Reference(field.ty(), ConstantId(self.word))
            }
            Kind::Field(field) if field.form.is(Form::Int) => Stored::Value(Value::Int(self.word as i32)),
            Kind::Field(field) if field.form.is(Form::String) => {
                Values::at(self.place.chunk, self.word as usize).stored(field, false)
            }
            Kind::Object(object) => Stored::Value(Value::Object(*object)),
            _ => self.stored_apart(),
        }
    }

    #[inline(never)]
    fn stored_apart(self) -> Stored<'a> {
        let mut values = Values::at(self.place.chunk, self.word as usize);
        match self.place.kind {
            Kind::Field(field) => values.stored(field, false),
            Kind::Element(field) => values.stored_element(field, false),
            Kind::Object(object) => Stored::Value(Value::Object(*object)),
        }
    }

    #[inline(always)]
    fn value(self) -> Value<'a> {
        let (ty, id) = match self.stored() {
            Stored::Value(value) => return value,
            Stored::Reference(ty, id) => (ty, id),
        };
        let value = self.place.chunk.constant(ty, id);
        let offset = value.as_object().map(|object| object.offset());
        let mut path = std::iter::successors(self.place.path, |step| step.parent);
        if offset.is_some() && path.any(|step| step.constant == offset) { Value::Null } else { value }
    }

    #[inline(always)]
    fn enter(self, constant: Option<ChunkOffset>) -> Result<Path<'p>> {
        let depth = self.place.path.map_or(0, |path| path.depth + 1);
        if depth > DEPTH {
            Err(Limit::ReferenceDepth.into())
        } else {
            Ok(Path { constant, depth, parent: self.place.path })
        }
    }

    #[inline(always)]
    fn visit_object<V: Visitor<'a>>(
        self,
        object: Object<'a>,
        names: Option<&'a [Option<&'static str>]>,
        visitor: V,
    ) -> Result<V::Value> {
        let path = self.enter(object.id().map(|_| object.offset()))?;
        let fields = object.ty().fields();
        let fields = &fields[..names.map_or(fields.len(), <[_]>::len)];
        visitor.visit_map(FieldAccess { values: object.values(), fields, names, next: 0, path: &path })
    }

    #[inline(always)]
    fn visit<V: Visitor<'a>>(self, value: Value<'a>, visitor: V) -> Result<V::Value> {
        if let Some(unsigned) = self.field().filter(|field| field.is_unsigned()).and_then(|_| value.as_u64()) {
            return visitor.visit_u64(unsigned);
        }
        match value {
            Value::Null => visitor.visit_unit(),
            Value::Boolean(value) => visitor.visit_bool(value),
            Value::Byte(value) => visitor.visit_i8(value),
            Value::Short(value) => visitor.visit_i16(value),
            Value::Int(value) => visitor.visit_i32(value),
            Value::Long(value) => visitor.visit_i64(value),
            Value::Float(value) => visitor.visit_f32(value),
            Value::Double(value) => visitor.visit_f64(value),
            Value::Char(unit) => visitor.visit_char(char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER)),
            Value::String(text) => match text.to_str() {
                Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
                Cow::Owned(text) => visitor.visit_string(text),
            },
            Value::Object(object) => self.visit_object(object, None, visitor),
            Value::Array(array) => {
                let path = self.enter(None)?;
                let (values, field, remaining) = (array.iter().values, array.field(), array.len());
                visitor.visit_seq(ElementAccess { values, field, remaining, path: &path })
            }
        }
    }

    #[cold]
    fn integer_apart(self, field: &Field) -> Option<i64> {
        self.value().as_integer_of(field)
    }

    #[inline(always)]
    fn time(self, point: bool) -> Result<i128> {
        let number = match self.field() {
            Some(field) if field.form.is(Form::Long) => Some(self.word as i64).zip(field.unit()),
            Some(field) => self.integer_apart(field).zip(field.unit()),
            None => None,
        };
        let clock = self.place.chunk.clock();
        let nanos = match (number, point) {
            (Some((number, Unit::Timestamp(unit))), true) => clock.timestamp(number, unit).map(Timestamp::as_nanos),
            (Some((number, Unit::Timespan(unit))), false) => clock.timespan(number, unit).map(Timespan::as_nanos),
            (_, true) => return Err(de::Error::custom("the field is no @Timestamp")),
            (_, false) => return Err(de::Error::custom("the field is no @Timespan")),
        };
        nanos.ok_or_else(|| de::Error::custom("the time is missing; use an Option"))
    }
}

impl<'a> de::Deserializer<'a> for Deserializer<'a, '_> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.visit(self.value(), visitor)
    }

    #[inline(always)]
    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let is_number = |ty| matches!(self.place.chunk.metadata()[ty].kind(), TypeKind::Primitive(p) if p.is_number());
        match self.stored() {
            Stored::Reference(ty, id) if !is_number(ty) => visitor.visit_u64(id.0),
            Stored::Value(Value::Object(object)) if let Some(id) = object.id() => visitor.visit_u64(id.0),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.field().is_some_and(|field| field.form.is(Form::Long)) && self.word as i64 != i64::MIN {
            return visitor.visit_some(self);
        }
        let is_time = || self.field().and_then(Field::unit).is_some_and(Unit::is_time);
        match self.value() {
            Value::Null => visitor.visit_none(),
            Value::Long(i64::MIN) if is_time() => visitor.visit_none(),
            // It knows its id, so it need not be looked up again.
            Value::Object(object) => visitor
                .visit_some(Deserializer { place: &Place { kind: Kind::Object(&object), ..*self.place }, word: 0 }),
            _ => visitor.visit_some(self),
        }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'a>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        match name {
            Timestamp::SERDE_NAME => visitor.visit_newtype_struct(self.time(true)?.into_deserializer()),
            Timespan::SERDE_NAME => visitor.visit_newtype_struct(self.time(false)?.into_deserializer()),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match (self.value(), name) {
            (Value::Object(object), _) => self.visit_object(object, Some(object.ty().bind(fields)), visitor),
            (_, "Duration" | "SystemTime") => {
                let nanos = self.time(name == "SystemTime")?;
                let parts = [nanos.div_euclid(1_000_000_000) as i64, nanos.rem_euclid(1_000_000_000) as i64];
                visitor.visit_seq(SeqDeserializer::new(parts.into_iter()))
            }
            (value, _) => self.visit(value, visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.value() {
            Value::String(text) => visitor.visit_enum(text.to_str().into_deserializer()),
            value => self.visit(value, visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map identifier
    }
}

struct FieldAccess<'a, 'p> {
    values: Values<'a>,
    fields: &'a [Field],
    /// `None` offers every field under its own name.
    names: Option<&'a [Option<&'static str>]>,
    next: usize,
    path: &'p Path<'p>,
}

impl<'a> de::MapAccess<'a> for FieldAccess<'a, '_> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        while let Some(field) = self.fields.get(self.next) {
            if let Some(name) = self.names.map_or_else(|| Some(field.name()), |names| names[self.next]) {
                return seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some);
            }
            self.values.skip(field);
            self.next += 1;
        }
        Ok(None)
    }

    #[inline(always)]
    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value> {
        let field = self.fields.get(self.next).ok_or_else(|| <Error as de::Error>::custom("no field is left"))?;
        self.next += 1;
        let word = if is_word(field) { self.values.varint() } else { self.values.at as u64 };
        if !is_word(field) && self.next < self.fields.len() {
            self.values.skip(field);
        }
        let place = Place { chunk: self.values.chunk, kind: Kind::Field(field), path: Some(self.path) };
        seed.deserialize(Deserializer { place: &place, word }).map_err(|error| in_field(error, field))
    }
}

#[cold]
fn in_field(error: Error, field: &Field) -> Error {
    match error.kind() {
        crate::ErrorKind::Deserialize(message) => de::Error::custom(format_args!("{}: {message}", field.name())),
        _ => error,
    }
}

struct ElementAccess<'a, 'p> {
    values: Values<'a>,
    field: &'a Field,
    remaining: usize,
    path: &'p Path<'p>,
}

impl<'a> de::SeqAccess<'a> for ElementAccess<'a, '_> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(remaining) = self.remaining.checked_sub(1) else { return Ok(None) };
        self.remaining = remaining;
        let word = self.values.at as u64;
        self.values.stored_element(self.field, true);
        let place = Place { chunk: self.values.chunk, kind: Kind::Element(self.field), path: Some(self.path) };
        seed.deserialize(Deserializer { place: &place, word }).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.remaining)
    }
}
