//! A struct, and the ways to get at its fields.

use std::fmt;

use super::values::Values;
use super::{Stored, Value};
use crate::Chunk;
use crate::model::{ChunkOffset, ConstantId, Field, Primitive, Role, Timespan, Timestamp, Type, Unit};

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
