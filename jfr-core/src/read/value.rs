//! Dynamic values. They borrow from their chunk, and a struct's fields are decoded when they are asked for.

use std::fmt;

use super::cursor::{Cursor, Integers};
use super::walk::{StoredString, Unobserved, Walker};
use super::{Constant, Form, Text, varint};
use crate::Chunk;
use crate::limits;
use crate::model::{
    ChunkOffset, ConstantId, Encoding, Field, Primitive, Role, Timespan, Timestamp, Type, TypeIndex, TypeKind, Unit,
};

/// The value of a field. References are resolved, and a simple type gives the value that it stands for.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "Java's types")]
// A word-sized tag keeps every payload aligned; copying a value with a one-byte tag stalls the processor.
#[repr(u64)]
pub enum Value<'a> {
    /// A null string, or a reference that leads nowhere.
    Null,
    Boolean(bool),
    Byte(i8),
    Char(u16),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    String(Text<'a>),
    Object(Object<'a>),
    Array(Array<'a>),
}

impl<'a> Value<'a> {
    /// Whether it is [`Value::Null`].
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The boolean.
    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Boolean(value) = *self { Some(value) } else { None }
    }

    /// Any integer or `char`, taken as signed.
    #[inline(always)]
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Byte(value) => Some(value.into()),
            Self::Char(value) => Some(value.into()),
            Self::Short(value) => Some(value.into()),
            Self::Int(value) => Some(value.into()),
            Self::Long(value) => Some(value),
            _ => None,
        }
    }

    /// Any integer or `char`, taken as unsigned.
    #[inline(always)]
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Byte(value) => Some(value.cast_unsigned().into()),
            Self::Short(value) => Some(value.cast_unsigned().into()),
            Self::Int(value) => Some(value.cast_unsigned().into()),
            _ => self.as_i64().map(i64::cast_unsigned),
        }
    }

    /// Any integer or `char`, with the sign that `field` gives it. An unsigned `long` keeps its bits.
    #[inline(always)]
    pub fn as_integer_of(&self, field: &Field) -> Option<i64> {
        if field.is_unsigned() { self.as_u64().map(u64::cast_signed) } else { self.as_i64() }
    }

    /// Any number.
    #[inline(always)]
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value.into()),
            Self::Double(value) => Some(value),
            _ => self.as_i64().map(|value| value as f64),
        }
    }

    /// The string.
    #[inline(always)]
    pub fn as_text(&self) -> Option<Text<'a>> {
        if let Self::String(text) = *self { Some(text) } else { None }
    }

    /// The struct.
    #[inline(always)]
    pub fn as_object(&self) -> Option<Object<'a>> {
        if let Self::Object(object) = *self { Some(object) } else { None }
    }

    /// The array.
    #[inline(always)]
    pub fn as_array(&self) -> Option<Array<'a>> {
        if let Self::Array(array) = *self { Some(array) } else { None }
    }
}

/// A field's value as it is stored, with a reference not yet looked up.
#[derive(Debug, Clone, Copy)]
pub enum Stored<'a> {
    /// The field is not pooled, or is an array.
    Value(Value<'a>),
    /// The pool's type and the id; see [`Chunk::constant`].
    Reference(TypeIndex, ConstantId),
}

impl Chunk {
    /// The constant that `id` means in the pool of `ty`; null if there is none.
    #[inline(always)]
    pub fn constant(&self, ty: TypeIndex, id: ConstantId) -> Value<'_> {
        Values::at(self, 0).constant(ty, id)
    }

    /// The value of one entry in the pool of `ty`, even if another entry has the same id.
    pub fn value_of(&self, ty: TypeIndex, constant: &Constant) -> Value<'_> {
        Values::at(self, constant.start.get()).value(&self.metadata()[ty], Some(constant.id))
    }
}

/// Reads values that the walker has been over already, so nothing here can fail.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub chunk: &'a Chunk,
    at: usize,
    /// Simple types and pooled strings that led here; they can form a loop.
    hops: usize,
}

impl<'a> Values<'a> {
    #[inline(always)]
    fn at(chunk: &'a Chunk, at: usize) -> Self {
        Self { chunk, at, hops: 0 }
    }

    #[inline(always)]
    fn with_cursor<T>(&mut self, read: impl FnOnce(&mut Cursor<'a>) -> T) -> T {
        let mut cursor = self.chunk.cursor(self.at);
        let value = read(&mut cursor);
        self.at = cursor.at;
        value
    }

    #[inline(always)]
    fn walk(&mut self, over: impl FnOnce(&mut Walker<'a, '_, Unobserved>)) {
        let (metadata, cursor) = (self.chunk.metadata(), self.chunk.cursor(self.at));
        let mut walker = Walker { metadata, cursor, observer: &mut Unobserved };
        over(&mut walker);
        self.at = walker.cursor.at;
    }

    #[inline(always)]
    fn varint(&mut self) -> u64 {
        let (value, len) = varint::decode_short(self.chunk.bytes(), self.at);
        self.at += len;
        value
    }

    /// A cursor for a field whose [`Form`] says that the chunk has varints.
    #[inline(always)]
    fn varint_cursor(&self) -> Cursor<'a> {
        Cursor::new(self.chunk.bytes(), self.at, Integers::Varint)
    }

    #[inline(always)]
    pub fn skip(&mut self, field: &'a Field) {
        match field.form {
            Form::Other => self.at = self.end_of(field),
            Form::String => {
                let mut cursor = self.varint_cursor();
                _ = cursor.string();
                self.at = cursor.at;
            }
            _ => _ = self.varint(),
        }
    }

    #[inline(never)]
    fn end_of(mut self, field: &'a Field) -> usize {
        self.walk(|walker| _ = walker.field(field, 0));
        self.at
    }

    #[inline(never)]
    fn end_of_inline(mut self, field: &'a Field) -> usize {
        let ty = &self.chunk.metadata()[field.ty()];
        self.walk(|walker| _ = walker.value(ty));
        self.at
    }

    /// The id in a pooled field.
    #[inline(always)]
    pub fn id(&mut self) -> ConstantId {
        ConstantId(self.with_cursor(Cursor::long))
    }

    /// Moves past the value only if `advance`: finding the end of an array or struct costs a pass over it.
    #[inline(always)]
    pub fn field(&mut self, field: &'a Field, advance: bool) -> Value<'a> {
        match self.stored(field, advance) {
            Stored::Value(value) => value,
            Stored::Reference(ty, id) => self.constant(ty, id),
        }
    }

    #[inline(always)]
    fn array(&mut self, field: &'a Field, advance: bool) -> Value<'a> {
        let mut elements = *self;
        let len = elements.with_cursor(Cursor::count).unwrap_or(0);
        if advance {
            self.skip(field);
        }
        Value::Array(Array { chunk: self.chunk, field, start: ChunkOffset::new(elements.at), len: len as u32 })
    }

    #[inline(always)]
    pub fn element(&mut self, field: &'a Field, advance: bool) -> Value<'a> {
        match field.encoding() {
            Encoding::Primitive(primitive) => self.primitive(primitive),
            Encoding::Reference => {
                let id = self.id();
                self.constant(field.ty(), id)
            }
            Encoding::Inline => {
                let ty = &self.chunk.metadata()[field.ty()];
                let (value, bytes) = (self.value(ty, None), self.chunk.bytes());
                if advance && ty.plan.is_varints() {
                    self.at = varint::skip_few(bytes, self.at, ty.fields().len(), bytes.len());
                } else if advance {
                    self.at = self.end_of_inline(field);
                }
                value
            }
        }
    }

    #[inline(always)]
    pub fn stored(&mut self, field: &'a Field, advance: bool) -> Stored<'a> {
        match field.form {
            Form::Reference => Stored::Reference(field.ty(), ConstantId(self.varint())),
            Form::Long => Stored::Value(Value::Long(self.varint() as i64)),
            Form::Int => Stored::Value(Value::Int(self.varint() as i32)),
            Form::String => {
                let mut cursor = self.varint_cursor();
                let string = cursor.string();
                self.at = cursor.at;
                Stored::Value(match string {
                    Ok(StoredString::Text(text)) => Value::String(text),
                    other => self.resolved(other.unwrap_or(StoredString::Null)),
                })
            }
            _ if field.is_array() => Stored::Value(self.array(field, advance)),
            _ => self.stored_element(field, advance),
        }
    }

    #[inline(always)]
    pub fn stored_element(&mut self, field: &'a Field, advance: bool) -> Stored<'a> {
        if field.is_pooled() {
            Stored::Reference(field.ty(), self.id())
        } else {
            Stored::Value(self.element(field, advance))
        }
    }

    #[inline(always)]
    pub fn constant(self, ty: TypeIndex, id: ConstantId) -> Value<'a> {
        match self.chunk.pools()[ty].get(id) {
            Some(constant) => Self { at: constant.start.get(), ..self }.value(&self.chunk.metadata()[ty], Some(id)),
            None => Value::Null,
        }
    }

    #[inline(always)]
    fn value(self, ty: &'a Type, id: Option<ConstantId>) -> Value<'a> {
        if ty.is_simple() || matches!(ty.kind(), TypeKind::Primitive(_)) {
            return self.unwrapped(ty);
        }
        Value::Object(Object::at(self.chunk, ty, ChunkOffset::new(self.at), id))
    }

    #[inline(never)]
    fn unwrapped(mut self, ty: &'a Type) -> Value<'a> {
        if self.hops >= limits::INLINE_DEPTH {
            return Value::Null;
        }
        self.hops += 1;
        match ty.kind() {
            TypeKind::Primitive(primitive) => self.primitive(primitive),
            _ => self.field(&ty.fields()[0], false),
        }
    }

    #[inline(always)]
    fn primitive(&mut self, primitive: Primitive) -> Value<'a> {
        match primitive {
            Primitive::Long => Value::Long(self.with_cursor(Cursor::long) as i64),
            Primitive::Int => Value::Int(self.with_cursor(|cursor| cursor.integer(4)) as i32),
            Primitive::Short => Value::Short(self.with_cursor(|cursor| cursor.small_integer(2)) as i16),
            Primitive::Char => Value::Char(self.with_cursor(|cursor| cursor.small_integer(2)) as u16),
            Primitive::Byte => Value::Byte(self.with_cursor(Cursor::byte) as i8),
            Primitive::Boolean => Value::Boolean(self.with_cursor(Cursor::byte) != 0),
            Primitive::Float => Value::Float(f32::from_be_bytes(self.with_cursor(Cursor::array))),
            Primitive::Double => Value::Double(f64::from_be_bytes(self.with_cursor(Cursor::array))),
            Primitive::String => self.string(),
        }
    }

    #[inline(never)]
    fn string(&mut self) -> Value<'a> {
        let string = self.with_cursor(Cursor::string);
        self.resolved(string.unwrap_or(StoredString::Null))
    }

    #[inline(never)]
    fn resolved(self, string: StoredString<'a>) -> Value<'a> {
        match (string, self.chunk.metadata().string_type()) {
            (StoredString::Text(text), _) => Value::String(text),
            (StoredString::Empty, _) => Value::String("".into()),
            (StoredString::Pooled(id), Some(strings)) => self.constant(strings, id),
            _ => Value::Null,
        }
    }
}

/// An event's payload, a constant or an inline struct.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    chunk: &'a Chunk,
    ty: &'a Type,
    start: ChunkOffset,
    /// 0 or 1. A `bool` would leave padding, which is copied in slow pieces.
    pooled: u32,
    id: ConstantId,
}

impl<'a> Object<'a> {
    /// The walker must have been over the bytes at `start`.
    #[inline(always)]
    pub(super) fn at(chunk: &'a Chunk, ty: &'a Type, start: ChunkOffset, id: Option<ConstantId>) -> Self {
        Self { chunk, ty, start, pooled: id.is_some().into(), id: id.unwrap_or_default() }
    }

    /// The chunk that holds it.
    #[inline(always)]
    pub fn chunk(&self) -> &'a Chunk {
        self.chunk
    }

    /// Its type.
    #[inline(always)]
    pub fn ty(&self) -> &'a Type {
        self.ty
    }

    /// Its id, if it is a constant. Aggregating by id is much cheaper than by content.
    #[inline(always)]
    pub fn id(&self) -> Option<ConstantId> {
        (self.pooled != 0).then_some(self.id)
    }

    /// Where its first field lies. No two constants of a chunk share it.
    #[inline(always)]
    pub fn offset(&self) -> ChunkOffset {
        self.start
    }

    /// Each field with its value, in order.
    #[inline(always)]
    pub fn fields(&self) -> Fields<'a> {
        Fields { values: self.values(), fields: self.ty.fields().iter() }
    }

    /// The value of each field as it is stored, in order.
    #[inline(always)]
    pub fn stored_fields(&self) -> impl ExactSizeIterator<Item = Stored<'a>> + use<'a> {
        let (mut values, fields) = (self.values(), self.ty.fields());
        fields.iter().map(move |field| values.stored(field, field.index() + 1 < fields.len()))
    }

    /// Reads chosen fields as they are stored.
    #[inline(always)]
    pub fn picker(&self) -> Picker<'a> {
        Picker { values: self.values(), fields: self.ty.fields(), start: self.start, next: 0 }
    }

    /// The value of the first field with that name, or `None` if the type has no such field.
    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        self.ty.field(name).map(|field| self.value(field))
    }

    /// Follows a path of field names with dots between them, such as `eventThread.javaName`. A null on the way
    /// gives null.
    pub fn get_path(&self, path: &str) -> Option<Value<'a>> {
        path.split('.').try_fold(Value::Object(*self), |value, name| match value {
            Value::Null => Some(Value::Null),
            _ => value.as_object()?.get(name),
        })
    }

    /// The value of the field with that role; null if there is none.
    #[inline(always)]
    pub fn get_role(&self, role: Role) -> Value<'a> {
        let Some(field) = self.ty.field_in(role) else { return Value::Null };
        self.seek_own(field).field(field, false)
    }

    /// The value of one of its type's fields; null for a field of another type.
    #[inline(always)]
    pub fn value(&self, field: &'a Field) -> Value<'a> {
        let Some(mut values) = self.seek(field) else { return Value::Null };
        values.field(field, false)
    }

    /// The id in a pooled field, without looking it up.
    #[inline(always)]
    pub fn reference(&self, field: &'a Field) -> Option<ConstantId> {
        self.seek(field).filter(|_| field.is_pooled() && !field.is_array()).map(|mut values| values.id())
    }

    /// The time in a `@Timestamp` field.
    pub fn timestamp(&self, field: &'a Field) -> Option<Timestamp> {
        let Some(Unit::Timestamp(unit)) = field.unit() else { return None };
        self.chunk.clock().timestamp(self.value(field).as_integer_of(field)?, unit)
    }

    /// The span in a `@Timespan` field.
    pub fn timespan(&self, field: &'a Field) -> Option<Timespan> {
        let Some(Unit::Timespan(unit)) = field.unit() else { return None };
        self.chunk.clock().timespan(self.value(field).as_integer_of(field)?, unit)
    }

    #[inline(always)]
    pub(super) fn values(&self) -> Values<'a> {
        Values::at(self.chunk, self.start.get())
    }

    #[inline(always)]
    fn seek(&self, field: &'a Field) -> Option<Values<'a>> {
        std::ptr::eq(self.ty.fields().get(field.index())?, field).then(|| self.seek_own(field))
    }

    #[inline(always)]
    fn seek_own(&self, field: &'a Field) -> Values<'a> {
        let mut values = self.values();
        for before in &self.ty.fields()[..field.index()] {
            values.skip(before);
        }
        values
    }
}

/// Not the fields: constants may refer to one another in a loop.
impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.ty.name()).field("id", &self.id()).field("offset", &self.start).finish_non_exhaustive()
    }
}

/// The fields of an [`Object`].
#[derive(Clone)]
pub struct Fields<'a> {
    values: Values<'a>,
    fields: std::slice::Iter<'a, Field>,
}

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a Field, Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let field = self.fields.next()?;
        Some((field, self.values.field(field, self.fields.len() > 0)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.fields.size_hint()
    }
}

impl ExactSizeIterator for Fields<'_> {}

/// Reads some of an [`Object`]'s fields. It keeps its place, so fields that are asked for in order cost one pass.
pub struct Picker<'a> {
    values: Values<'a>,
    fields: &'a [Field],
    start: ChunkOffset,
    /// The field at which `values` stands.
    next: usize,
}

impl<'a> Picker<'a> {
    /// The field with this [index](Field::index), and its value. A pooled string is a reference too.
    #[inline(always)]
    pub fn pick(&mut self, index: usize) -> Option<(&'a Field, Stored<'a>)> {
        let field = self.fields.get(index)?;
        if index < self.next {
            (self.values.at, self.next) = (self.start.get(), 0);
        }
        self.fields[self.next..index].iter().for_each(|before| self.values.skip(before));
        if field.form.is_varint() {
            self.next = index + 1;
            return Some((field, self.values.stored(field, true)));
        }
        self.next = index;
        let mut values = self.values;
        if field.primitive() == Some(Primitive::String)
            && let Some(strings) = values.chunk.metadata().string_type()
            && let Some(id) = values.chunk.cursor(values.at).pooled_string()
        {
            return Some((field, Stored::Reference(strings, id)));
        }
        Some((field, values.stored(field, false)))
    }
}

/// The elements of an array field.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    chunk: &'a Chunk,
    field: &'a Field,
    start: ChunkOffset,
    len: u32,
}

impl<'a> Array<'a> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The field that it is the value of.
    pub fn field(&self) -> &'a Field {
        self.field
    }

    /// Where its first element lies.
    pub fn offset(&self) -> ChunkOffset {
        self.start
    }

    /// The elements.
    #[inline(always)]
    pub fn iter(&self) -> Elements<'a> {
        Elements { values: Values::at(self.chunk, self.start.get()), field: self.field, remaining: self.len() }
    }
}

impl<'a> IntoIterator for Array<'a> {
    type Item = Value<'a>;
    type IntoIter = Elements<'a>;

    fn into_iter(self) -> Elements<'a> {
        self.iter()
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array").field("field", &self.field.name()).field("len", &self.len).finish_non_exhaustive()
    }
}

/// The elements of an [`Array`].
#[derive(Clone)]
pub struct Elements<'a> {
    pub(super) values: Values<'a>,
    field: &'a Field,
    remaining: usize,
}

impl<'a> Iterator for Elements<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        Some(self.values.element(self.field, true))
    }

    /// Frames are passed over a vector at a time.
    fn nth(&mut self, n: usize) -> Option<Value<'a>> {
        let (chunk, passed) = (self.values.chunk, n.min(self.remaining));
        let ty = &chunk.metadata()[self.field.ty()];
        if self.field.encoding() == Encoding::Inline && ty.plan.is_varints() {
            self.values.at =
                varint::skip(chunk.bytes(), self.values.at, passed * ty.fields().len(), chunk.bytes().len());
        } else {
            (0..passed).for_each(|_| _ = self.values.stored_element(self.field, true));
        }
        self.remaining -= passed;
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Elements<'_> {}
