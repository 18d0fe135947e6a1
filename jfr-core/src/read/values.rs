//! Turns the bytes at a place into a dynamic value.

use super::cursor::{Cursor, Integers};
use super::walk::{StoredString, Unobserved, Walker};
use super::{Array, Constant, Form, Object, Stored, Value, varint};
use crate::model::{ChunkOffset, ConstantId, Encoding, Field, Primitive, Type, TypeIndex, TypeKind};
use crate::{Chunk, limits};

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
    pub at: usize,
    /// Simple types and pooled strings that led here; they can form a loop.
    hops: usize,
}

impl<'a> Values<'a> {
    #[inline(always)]
    pub fn at(chunk: &'a Chunk, at: usize) -> Self {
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
        let mut walker = Walker::unobserved(metadata, cursor);
        over(&mut walker);
        self.at = walker.cursor.at;
    }

    #[inline(always)]
    pub fn varint(&mut self) -> u64 {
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
        Value::Array(Array::at(self.chunk, field, ChunkOffset::new(elements.at), len as u32))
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
            form if form.is(Form::Reference) => Stored::Reference(field.ty(), ConstantId(self.varint())),
            form if form.is(Form::Long) => Stored::Value(Value::Long(self.varint() as i64)),
            form if form.is(Form::Int) => Stored::Value(Value::Int(self.varint() as i32)),
            form if form.is(Form::String) => {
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
            Primitive::String => self.string(),
            _ => Value::of_bits(primitive, self.with_cursor(|cursor| cursor.bits(primitive))),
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
