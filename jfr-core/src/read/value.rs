//! Dynamic values. They borrow from their chunk, and a struct's fields are decoded when they are asked for.

use super::{Array, Object, Text};
use crate::model::{ConstantId, Field, Primitive, TypeIndex};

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
    /// Any primitive but a string. Bits beyond its width are dropped.
    #[inline(always)]
    pub(super) fn of_bits(primitive: Primitive, bits: u64) -> Self {
        match primitive {
            Primitive::Long => Self::Long(bits as i64),
            Primitive::Int => Self::Int(bits as i32),
            Primitive::Short => Self::Short(bits as i16),
            Primitive::Char => Self::Char(bits as u16),
            Primitive::Byte => Self::Byte(bits as i8),
            Primitive::Boolean => Self::Boolean(bits != 0),
            Primitive::Float => Self::Float(f32::from_bits(bits as u32)),
            Primitive::Double => Self::Double(f64::from_bits(bits)),
            Primitive::String => Self::Null,
        }
    }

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
    /// The pool's type and the id; see [`Chunk::constant`](crate::Chunk::constant).
    Reference(TypeIndex, ConstantId),
}
