//! Follows a type's plan over one value, to find its end and to tell an observer what is in it.

use super::cursor::{Cursor, Fault, FaultKind};
use super::plan::{self, Step};
use super::text::Text;
use crate::limits;
use crate::model::{ChunkOffset, ConstantId, Encoding, Field, Metadata, Primitive, Type, TypeKind};

/// A string as it is written.
#[derive(Debug, Clone, Copy)]
pub enum StoredString<'a> {
    /// Tag 0.
    Null,
    /// Tag 1.
    Empty,
    /// Tag 2: an id in the string pool.
    Pooled(ConstantId),
    /// Tags 3 to 5.
    Text(Text<'a>),
}

/// Is told what the decoder meets in a value. References are reported, not followed.
#[allow(unused_variables, reason = "the defaults ignore everything")]
pub trait Observer<'a> {
    /// False lets the decoder skip whole runs of values unseen.
    const WATCHES: bool = true;

    /// A pooled field, or an element of one, holds `id`.
    fn reference(&mut self, field: &'a Field, id: ConstantId, at: ChunkOffset) {}

    /// A string. It has no field if it is an entry of the string pool.
    fn string(&mut self, field: Option<&'a Field>, string: StoredString<'a>, at: ChunkOffset) {}

    /// A varint holds more bits than its field, and not by sign extension. Readers keep the low bits.
    fn overflow(&mut self, field: &'a Field, value: u64, at: ChunkOffset) {}
}

/// Only finds the end.
pub(crate) struct Unobserved;

impl Observer<'_> for Unobserved {
    const WATCHES: bool = false;
}

pub(crate) struct Walker<'a, 'o, O> {
    pub metadata: &'a Metadata,
    pub cursor: Cursor<'a>,
    pub observer: &'o mut O,
}

impl<'a, O: Observer<'a>> Walker<'a, '_, O> {
    /// An event's payload, or the value of a constant.
    #[inline(always)]
    pub fn value(&mut self, ty: &'a Type) -> Result<(), Fault> {
        match ty.kind() {
            TypeKind::Primitive(primitive) => self.primitive(None, primitive),
            _ => self.structure(ty, 0),
        }
    }

    #[inline(always)]
    fn structure(&mut self, ty: &'a Type, depth: usize) -> Result<(), Fault> {
        if !ty.plan.is_readable() {
            return Err(Fault { kind: FaultKind::UnreadableType, at: self.cursor.at });
        }
        for step in &ty.plan.steps {
            match step {
                Step::Varints(run) if O::WATCHES => {
                    ty.fields[run.clone()].iter().try_for_each(|field| self.element(field, depth))?;
                }
                Step::Varints(run) => self.cursor.skip_few_varints(run.len()),
                Step::Bytes(len) => self.cursor.at += len,
                Step::Field(index) => self.field(&ty.fields[*index], depth)?,
            }
            self.cursor.check()?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn field(&mut self, field: &'a Field, depth: usize) -> Result<(), Fault> {
        if field.is_array() { self.array(field, depth) } else { self.element(field, depth) }
    }

    #[inline(always)]
    pub fn element(&mut self, field: &'a Field, depth: usize) -> Result<(), Fault> {
        match field.encoding() {
            Encoding::Primitive(primitive) => self.primitive(Some(field), primitive),
            Encoding::Inline => self.nested(field, depth),
            Encoding::Reference => {
                let at = ChunkOffset::new(self.cursor.at);
                let id = ConstantId(self.cursor.long());
                self.cursor.check().map(|()| self.observer.reference(field, id, at))
            }
        }
    }

    #[inline(never)]
    fn nested(&mut self, field: &'a Field, depth: usize) -> Result<(), Fault> {
        if depth >= limits::INLINE_DEPTH {
            return Err(Fault { kind: FaultKind::TooDeep, at: self.cursor.at });
        }
        self.structure(&self.metadata[field.ty()], depth + 1)
    }

    #[inline(never)]
    fn array(&mut self, field: &'a Field, depth: usize) -> Result<(), Fault> {
        let len = self.cursor.count()?;
        let ty = &self.metadata[field.ty()];
        if O::WATCHES || field.encoding() != Encoding::Inline || !ty.plan.is_varints() {
            return (0..len).try_for_each(|_| self.element(field, depth));
        }
        self.cursor.skip_varints(len.saturating_mul(ty.fields.len()));
        self.cursor.check()
    }

    #[inline(always)]
    fn primitive(&mut self, field: Option<&'a Field>, primitive: Primitive) -> Result<(), Fault> {
        let at = self.cursor.at;
        match primitive {
            Primitive::String => {
                let string = self.cursor.string()?;
                self.observer.string(field, string, ChunkOffset::new(at));
            }
            Primitive::Char | Primitive::Short | Primitive::Int | Primitive::Long => {
                let value = self.cursor.integer(plan::width(primitive));
                if let Some(field) = field.filter(|_| O::WATCHES && !fits(value, primitive)) {
                    self.cursor.check()?;
                    self.observer.overflow(field, value, ChunkOffset::new(at));
                }
            }
            _ => self.cursor.at += plan::width(primitive),
        }
        self.cursor.check()
    }
}

/// Writers store a negative number as its own bits, or sign-extended to an `int` or a `long`.
#[inline]
pub(super) fn fits(value: u64, primitive: Primitive) -> bool {
    let bits = 8 * plan::width(primitive) as u32;
    let above = value >> (bits - 1);
    above <= 1 || above == u64::MAX >> (bits - 1) || (bits < 32 && above == u64::from(u32::MAX >> (bits - 1)))
}
