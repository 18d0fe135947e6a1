//! Follows a type's plan over one value, to find its end and to tell an observer what is in it.

use super::cpu::{Cpu, Portable};
use super::cursor::{Cursor, Fault, FaultKind};
use super::plan::{self, Form, Step};
use super::text::Text;
use super::{Constant, Record, Value, varint};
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

/// Is told what the decoder meets in a value, in the order of the fields. References are reported, not followed.
///
/// With [`Chunk::observe_events`](crate::Chunk::observe_events), it is the fastest way to decode everything.
#[allow(unused_variables, reason = "the defaults ignore everything")]
pub trait Observer<'a> {
    /// False lets the decoder skip whole runs of values unseen.
    const WATCHES: bool = true;

    /// The next of several events begins. False skips it.
    fn event(&mut self, ty: &'a Type, record: Record) -> bool {
        true
    }

    /// The next of several constants begins.
    fn constant(&mut self, constant: &Constant) {}

    /// A field holds so many elements, which follow.
    fn array(&mut self, field: &'a Field, len: usize) {}

    /// A number, a `char` or a boolean. It has no field if it is an entry of a pool.
    fn primitive(&mut self, field: Option<&'a Field>, value: Value<'a>) {}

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

pub(super) struct Walker<'a, 'o, O, C = Portable> {
    pub metadata: &'a Metadata,
    pub cursor: Cursor<'a>,
    pub observer: &'o mut O,
    pub cpu: C,
}

impl<'a> Walker<'a, '_, Unobserved> {
    #[inline(always)]
    pub fn unobserved(metadata: &'a Metadata, cursor: Cursor<'a>) -> Self {
        // It takes no bytes, so nothing is allocated.
        Self { metadata, cursor, observer: Box::leak(Box::new(Unobserved)), cpu: Portable }
    }
}

impl<'a, O: Observer<'a>, C: Cpu> Walker<'a, '_, O, C> {
    /// An event's payload, or the value of a constant.
    #[inline(always)]
    pub fn value(&mut self, ty: &'a Type) -> Result<(), Fault> {
        match ty.kind() {
            TypeKind::Primitive(primitive) => self.primitive(None, primitive),
            _ if O::WATCHES && ty.plan.is_varints() => self.varints(&ty.fields, 1),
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
                Step::Varints(run) if O::WATCHES => self.varints(&ty.fields[run.clone()], 1)?,
                Step::Varints(run) => self.cursor.skip_few_varints(run.len()),
                Step::Bytes(run, _) if O::WATCHES => {
                    for field in &ty.fields[run.clone()] {
                        self.element(field, depth)?;
                    }
                }
                Step::Bytes(_, len) => self.cursor.at += len,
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
            Encoding::Inline => self.apart(|walker| walker.nested(field, depth)),
            Encoding::Reference => {
                let at = ChunkOffset::new(self.cursor.at);
                let id = ConstantId(self.cursor.long());
                self.cursor.check().map(|()| self.observer.reference(field, id, at))
            }
        }
    }

    /// Works on a copy, so that the caller's walker can stay in registers.
    #[inline(always)]
    fn apart(&mut self, work: impl FnOnce(&mut Walker<'a, '_, O>) -> Result<(), Fault>) -> Result<(), Fault> {
        let mut copy = Walker { metadata: self.metadata, cursor: self.cursor, observer: self.observer, cpu: Portable };
        let outcome = work(&mut copy);
        self.cursor.at = copy.cursor.at;
        outcome
    }

    #[inline(never)]
    fn nested(&mut self, field: &'a Field, depth: usize) -> Result<(), Fault> {
        if depth >= limits::INLINE_DEPTH {
            return Err(Fault { kind: FaultKind::TooDeep, at: self.cursor.at });
        }
        self.structure(&self.metadata[field.ty()], depth + 1)
    }

    #[inline(always)]
    fn array(&mut self, field: &'a Field, depth: usize) -> Result<(), Fault> {
        let (len, ty) = (self.cursor.count()?, &self.metadata[field.ty()]);
        self.observer.array(field, len);
        if field.encoding() != Encoding::Inline || !ty.plan.is_varints() {
            return self.apart(|walker| walker.elements(field, len, depth));
        }
        if O::WATCHES {
            return self.varints(&ty.fields, len);
        }
        self.cursor.skip_varints(len.saturating_mul(ty.fields.len()));
        self.cursor.check()
    }

    #[inline(never)]
    fn elements(&mut self, field: &'a Field, len: usize, depth: usize) -> Result<(), Fault> {
        (0..len).try_for_each(|_| self.element(field, depth))
    }

    /// Fields of one varint each, so many times over. The ends in 64 bytes are found at once, so that no number waits
    /// for the length of the one before it.
    #[inline(always)]
    fn varints(&mut self, fields: &'a [Field], times: usize) -> Result<(), Fault> {
        let (Cursor { bytes, at: mut base, end, .. }, cpu) = (self.cursor, self.cpu);
        let (mut padded, mut window, mut ends, mut start) = (None, &[0; varint::WINDOW], 0u64, 0);
        for _ in 0..times {
            for field in fields {
                if ends == 0 {
                    (base, start) = (base + start, 0);
                    window = match bytes.get(base..).and_then(<[u8]>::first_chunk) {
                        Some(window) => window,
                        None => padded.insert(varint::load(bytes, base)),
                    };
                    let within = u64::MAX.unbounded_shr(64usize.saturating_sub(end.saturating_sub(base)) as u32);
                    ends = varint::ends(cpu.top_bits(window.first_chunk().unwrap_or(&[0; 64]))) & within;
                    if ends == 0 {
                        self.cursor.at = end + 1;
                        return self.cursor.check();
                    }
                }
                let next = ends.trailing_zeros() as usize + 1;
                let packed = cpu.pack(u64::from_le_bytes(*window[start % 64..].first_chunk().unwrap_or(&[0; 8])));
                let value = match next - start {
                    9 => packed | u64::from(window[start % 64 + 8]) << 56,
                    len => packed & !(u64::MAX << (7 * len % 64)),
                };
                self.varint(field, value, ChunkOffset::new(base + start));
                (ends, start) = (ends & (ends - 1), next);
            }
        }
        self.cursor.at = base + start;
        Ok(())
    }

    #[inline(always)]
    fn varint(&mut self, field: &'a Field, value: u64, at: ChunkOffset) {
        if field.form.is(Form::Reference) {
            self.observer.reference(field, ConstantId(value), at);
        } else if field.form.is(Form::Long) {
            self.integer(Some(field), Primitive::Long, value, at);
        } else if field.form.is(Form::Int) {
            self.integer(Some(field), Primitive::Int, value, at);
        } else if let Encoding::Primitive(narrow) = field.encoding() {
            self.integer(Some(field), narrow, value, at);
        }
    }

    #[inline(always)]
    fn integer(&mut self, field: Option<&'a Field>, primitive: Primitive, value: u64, at: ChunkOffset) {
        if let Some(field) = field.filter(|_| !fits(value, primitive)) {
            self.observer.overflow(field, value, at);
        }
        self.observer.primitive(field, Value::of_bits(primitive, value));
    }

    #[inline(always)]
    fn primitive(&mut self, field: Option<&'a Field>, primitive: Primitive) -> Result<(), Fault> {
        let at = ChunkOffset::new(self.cursor.at);
        if primitive == Primitive::String {
            let string = self.cursor.string()?;
            self.observer.string(field, string, at);
            return Ok(());
        }
        let bits = self.cursor.bits(primitive);
        self.cursor.check().map(|()| self.integer(field, primitive, bits, at))
    }
}

/// Writers store a negative number as its own bits, or sign-extended to an `int` or a `long`.
#[inline]
pub(super) fn fits(value: u64, primitive: Primitive) -> bool {
    let bits = 8 * plan::width(primitive) as u32;
    let above = value >> (bits - 1);
    above <= 1 || above == u64::MAX >> (bits - 1) || (bits < 32 && above == u64::from(u32::MAX >> (bits - 1)))
}
