//! Compiles each type into the few steps that get a decoder past its values.

use std::ops::Range;

use super::cursor::Integers;
use crate::model::{Encoding, Field, Primitive, Type, TypeKind};

#[derive(Debug, Clone)]
pub(crate) enum Step {
    /// Neighbouring fields that are one varint each: one vector load finds all their ends.
    Varints(Range<usize>),
    /// Neighbouring fields of fixed width, and that of them all.
    Bytes(Range<usize>, usize),
    /// A string, an array, a struct, or a reference of fixed width.
    Field(usize),
}

/// The commonest ways in which a field is written, so that one test decides how to read it. The numbers are varints.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Reference = 1,
    Long = 2,
    Int = 4,
    /// A `short` or a `char`.
    Narrow = 8,
    String = 16,
    Other = 32,
}

impl Form {
    fn of(field: &Field, integers: Integers) -> Self {
        match field.encoding() {
            _ if field.is_array() || integers == Integers::Fixed => Self::Other,
            Encoding::Reference => Self::Reference,
            Encoding::Primitive(Primitive::Long) => Self::Long,
            Encoding::Primitive(Primitive::Int) => Self::Int,
            Encoding::Primitive(Primitive::Short | Primitive::Char) => Self::Narrow,
            Encoding::Primitive(Primitive::String) => Self::String,
            _ => Self::Other,
        }
    }

    /// A test of bits. The compiler would join comparisons into an indirect jump, which is much slower.
    #[inline(always)]
    pub fn is(self, other: Self) -> bool {
        self as u8 & other as u8 != 0
    }

    #[inline(always)]
    pub fn is_varint(self) -> bool {
        (self as u8) < Self::String as u8
    }
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub steps: Vec<Step>,
    readable: bool,
    is_varints: bool,
}

impl Plan {
    #[inline(always)]
    pub fn is_readable(&self) -> bool {
        self.readable
    }

    /// Whether a value is nothing but one varint per field, as a stack frame is.
    #[inline(always)]
    pub fn is_varints(&self) -> bool {
        self.is_varints
    }
}

pub(super) fn is_varint(primitive: Primitive) -> bool {
    matches!(primitive, Primitive::Char | Primitive::Short | Primitive::Int | Primitive::Long)
}

/// The size of a primitive in Java, except a string.
#[inline(always)]
pub(super) fn width(primitive: Primitive) -> usize {
    match primitive {
        Primitive::Boolean | Primitive::Byte | Primitive::String => 1,
        Primitive::Char | Primitive::Short => 2,
        Primitive::Int | Primitive::Float => 4,
        Primitive::Long | Primitive::Double => 8,
    }
}

pub(super) fn compile(types: &mut [Type], integers: Integers) {
    let readable = readable(types);
    for (ty, readable) in types.iter_mut().zip(readable) {
        let steps = steps(&mut ty.fields, integers);
        ty.plan = Plan { is_varints: matches!(steps[..], [Step::Varints(_)]), steps, readable };
    }
}

fn steps(fields: &mut [Field], integers: Integers) -> Vec<Step> {
    let mut steps = Vec::new();
    for (index, field) in fields.iter_mut().enumerate() {
        field.form = Form::of(field, integers);
        let step = match field.primitive() {
            _ if field.form.is_varint() => Step::Varints(index..index + 1),
            None | Some(Primitive::String) => Step::Field(index),
            Some(fixed) => Step::Bytes(index..index + 1, width(fixed)),
        };
        match (steps.last_mut(), step) {
            (Some(Step::Varints(run)), Step::Varints(_)) => run.end += 1,
            (Some(Step::Bytes(run, len)), Step::Bytes(_, more)) => (run.end, *len) = (run.end + 1, *len + more),
            (_, step) => steps.push(step),
        }
    }
    steps
}

/// A type is readable once all types that it holds inline are, which never happens to one that contains itself.
/// It follows that every readable value takes at least one byte, so the work of decoding is bounded by the input.
fn readable(types: &[Type]) -> Vec<bool> {
    let mut waiting = vec![0; types.len()];
    let mut holders = vec![Vec::new(); types.len()];
    for field in types.iter().flat_map(Type::fields) {
        if field.encoding() == Encoding::Inline && !field.is_array() {
            waiting[field.owner().get()] += 1;
            holders[field.ty().get()].push(field.owner().get());
        }
    }
    let has_values = |ty: &Type| matches!(ty.kind(), TypeKind::Primitive(_)) || !ty.fields().is_empty();
    let mut ready: Vec<usize> = (0..types.len()).filter(|&ty| waiting[ty] == 0 && has_values(&types[ty])).collect();
    let mut readable = vec![false; types.len()];
    while let Some(ty) = ready.pop() {
        readable[ty] = true;
        for &holder in &holders[ty] {
            waiting[holder] -= 1;
            if waiting[holder] == 0 {
                ready.push(holder);
            }
        }
    }
    readable
}
