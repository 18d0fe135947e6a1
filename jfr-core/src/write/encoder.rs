//! Encodes values against their declarations. The builder, serde and the rewrite pass all go through it.

mod known;
mod number;

use std::sync::Arc;

use super::buffer::{Buffer, varint};
use super::constant::Interner;
use super::datum::Scalar;
use super::options::Timebase;
use super::registry::code;
use super::{Constant, FieldInfo, Holds, TypeInfo};
use crate::model::{Primitive, Role};
use crate::schema::Kind;
use crate::{Error, ErrorKind, Result, limits};

/// What a clone of the writer reuses from one event to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    pub bytes: Buffer,
    /// The constants that `bytes` refer to.
    pub references: Vec<Constant>,
    /// For each field written of the structs that are open: its position in its type, and its start.
    spans: Vec<(usize, usize)>,
    /// The number in the last integer field.
    pub last_integer: i64,
    /// What a `jdk.ActiveSetting` has given as its event type.
    pub named_type: Option<i64>,
    /// The id that the next constant of a simple type would like.
    pub wish: Option<u64>,
    /// The first failure of the builder, which reports it at the end.
    pub error: Option<Error>,
}

impl Scratch {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.bytes.reset(4 << 20);
        self.references.clear();
        self.spans.clear();
        (self.named_type, self.wish, self.error) = (None, None, None);
    }
}

pub(crate) struct Encoder<'t> {
    pub types: &'t [Arc<TypeInfo>],
    pub(super) interner: &'t Interner,
    pub(super) time: &'t Timebase,
    pub scratch: &'t mut Scratch,
    /// The constants that are open.
    pub(super) depth: usize,
}

/// A struct or constant whose fields are being written, in any order.
pub(crate) struct Open<'t> {
    pub ty: &'t TypeInfo,
    start: usize,
    references: usize,
    spans: usize,
    pooled: bool,
    in_order: bool,
}

/// An array whose elements are being written.
pub(crate) struct OpenArray {
    count_at: usize,
    pub len: u64,
}

#[cold]
pub(crate) fn refusal(message: impl std::fmt::Display) -> Error {
    ErrorKind::Value(message.to_string()).into()
}

/// Puts the field's name before a message about its value.
#[cold]
pub(crate) fn in_field(error: Error, field: &FieldInfo) -> Error {
    match error.kind() {
        ErrorKind::Value(message) if message.len() < 500 => refusal(format_args!("{}: {message}", field.name)),
        _ => error,
    }
}

/// The varint for a value that needs no conversion and no further check in a field with this code.
#[inline(always)]
pub(super) fn plainly(field: u64, value: Scalar<'_>) -> Option<([u8; 9], usize)> {
    const LONG: u64 = code(Primitive::Long, false);
    const UNSIGNED_LONG: u64 = code(Primitive::Long, true);
    const INT: u64 = code(Primitive::Int, false);

    Some(varint(match value {
        Scalar::Signed(number) if field == LONG || (field == UNSIGNED_LONG && number >= 0) => number as u64,
        Scalar::Unsigned(number) if field == UNSIGNED_LONG || (field == LONG && number >> 63 == 0) => number,
        Scalar::Signed(number) if field == INT && i32::try_from(number).is_ok() => (number as u32).into(),
        Scalar::Constant(constant) if field == constant.tag => return Some(constant.encoded),
        _ => return None,
    }))
}

impl<'t> Encoder<'t> {
    /// One value of a field, or one element of it.
    #[inline]
    pub fn scalar(&mut self, field: &FieldInfo, value: Scalar<'_>) -> Result<()> {
        match (field.holds, value) {
            (_, Scalar::Null) if field.required => return Err(refusal("readers fail if it is null")),
            (_, Scalar::Constant(constant)) if constant.tag >> 32 != self.types[0].tag >> 32 => {
                return Err(ErrorKind::ForeignHandle.into());
            }
            (Holds::Primitive(Primitive::String), _) => return self.text(field, value),
            (Holds::Primitive(primitive), _) => return self.number(field, primitive, value),
            (Holds::Pooled(_), Scalar::Null) => self.scratch.bytes.push(0),
            (Holds::Pooled(held), Scalar::Constant(constant)) if constant.ty() == held => {
                self.reference(constant.clone())
            }
            (Holds::Pooled(held), _) if self.types[held].def.kind == Kind::Simple => {
                let constant = self.simple(&self.types[held], value)?;
                self.reference(constant);
            }
            _ => return Err(self.mismatch(field, &value.describe())),
        }
        Ok(())
    }

    /// A whole field, which may be an array.
    #[inline(always)]
    pub fn field(&mut self, field: &FieldInfo, value: Scalar<'_>) -> Result<()> {
        let Some(encoded) = plainly(field.code, value) else { return self.convert(field, value) };
        self.scratch.bytes.encoded(encoded);
        if let Scalar::Constant(constant) = value {
            self.scratch.references.push(constant.clone());
        }
        Ok(())
    }

    fn convert(&mut self, field: &FieldInfo, value: Scalar<'_>) -> Result<()> {
        match value {
            _ if !field.array => return self.scalar(field, value),
            Scalar::Null => self.scratch.bytes.push(0),
            _ => return Err(refusal(format_args!("expected an array, found {}", value.describe()))),
        }
        Ok(())
    }

    #[inline]
    pub fn reference(&mut self, constant: Constant) {
        self.scratch.bytes.encoded(constant.encoded);
        self.scratch.references.push(constant);
    }

    #[cold]
    pub fn mismatch(&self, field: &FieldInfo, found: &str) -> Error {
        let wanted = match field.holds {
            Holds::Primitive(primitive) => primitive.name(),
            Holds::Pooled(held) | Holds::Inline(held) => &self.types[held].def.name,
        };
        refusal(format_args!("expected {}{wanted}, found {found}", if field.unsigned { "unsigned " } else { "" }))
    }

    /// A constant of a simple type, or of the string pool.
    pub fn simple(&mut self, ty: &'t TypeInfo, value: Scalar<'_>) -> Result<Constant> {
        let mut open = self.begin(ty, true)?;
        match ty.fields.first() {
            Some(field) => {
                self.begin_field(&mut open, 0);
                self.scalar(field, value)?;
            }
            None => self
                .inline_text(value)
                .ok_or_else(|| refusal(format_args!("expected text, found {}", value.describe())))?,
        }
        let wish = self.scratch.wish.take();
        self.intern(open, false, wish)
    }

    /// Whether the field's numbers are unsigned; in a simple type, its own field says that.
    #[inline]
    pub fn is_unsigned(&self, field: &FieldInfo) -> bool {
        match field.holds {
            Holds::Pooled(held) => self.types[held].fields.iter().any(|only| only.unsigned),
            _ => field.unsigned,
        }
    }

    /// Text that is likely to come again. It goes into the string pool where the format allows that.
    pub fn pooled_text(&mut self, field: &FieldInfo, text: Scalar<'_>) -> Result<()> {
        if field.holds != Holds::Primitive(Primitive::String) || self.depth > 0 || matches!(text, Scalar::Text("")) {
            return self.scalar(field, text);
        }
        let constant = self.simple(&self.types[Primitive::String as usize], text)?;
        self.text(field, Scalar::Constant(&constant))
    }

    fn text(&mut self, field: &FieldInfo, value: Scalar<'_>) -> Result<()> {
        let strings = &*self.types[Primitive::String as usize];
        let pooled = match value {
            Scalar::Constant(constant) if constant.tag == strings.tag => constant.clone(),
            Scalar::Text(text) if field.pools_text && self.depth == 0 && !text.is_empty() => {
                return self.pooled_text(field, value);
            }
            _ => return self.inline_text(value).ok_or_else(|| self.mismatch(field, &value.describe())),
        };
        // JDK 8 and 11 fail on a constant that refers to the string pool.
        if self.depth > 0 {
            self.scratch.bytes.extend(&pooled.bytes);
        } else {
            self.scratch.bytes.push(2);
            self.reference(pooled);
        }
        Ok(())
    }

    #[inline]
    fn inline_text(&mut self, value: Scalar<'_>) -> Option<()> {
        let out = &mut self.scratch.bytes;
        match value {
            Scalar::Null => out.push(0),
            Scalar::Text(text) => out.string(text),
            Scalar::Chars(units) => out.chars(units),
            Scalar::Char(code) => out.string(char::from_u32(code)?.encode_utf8(&mut [0; 4])),
            _ => return None,
        }
        Some(())
    }

    /// Opens the struct that a field holds.
    #[inline]
    pub fn begin_in(&mut self, field: &FieldInfo) -> Result<Open<'t>> {
        match field.holds {
            Holds::Primitive(_) => Err(self.mismatch(field, "a struct")),
            Holds::Pooled(held) => self.begin(&self.types[held], true),
            Holds::Inline(held) => self.begin(&self.types[held], false),
        }
    }

    #[inline]
    pub fn begin(&mut self, ty: &'t TypeInfo, pooled: bool) -> Result<Open<'t>> {
        self.depth += usize::from(pooled);
        if self.depth > limits::WRITTEN_DEPTH {
            return Err(refusal(format_args!("constants nest more than {} deep", limits::WRITTEN_DEPTH)));
        }
        let Scratch { bytes, references, spans, .. } = &*self.scratch;
        Ok(Open { ty, start: bytes.len(), references: references.len(), spans: spans.len(), pooled, in_order: true })
    }

    /// Where the next field is if they come in order.
    #[inline]
    pub fn next_position(&self, open: &Open<'_>) -> usize {
        self.scratch.spans[open.spans..].last().map_or(0, |(position, _)| position + 1)
    }

    /// The value of the field at `position` must follow.
    #[inline(always)]
    pub fn begin_field(&mut self, open: &mut Open<'t>, position: usize) -> &'t FieldInfo {
        open.in_order &= position == self.scratch.spans.len() - open.spans;
        self.scratch.spans.push((position, self.scratch.bytes.len()));
        &open.ty.fields[position]
    }

    #[inline]
    pub fn end_field(&mut self, field: &FieldInfo) {
        if field.names_type {
            self.scratch.named_type = Some(self.scratch.last_integer);
        }
    }

    /// Closes a struct; a constant's reference takes its place. `defaults` lets numbers be left out, too.
    #[inline]
    pub fn end(&mut self, open: Open<'t>, defaults: bool) -> Result<()> {
        if !open.pooled {
            return self.complete(&open, defaults);
        }
        self.intern(open, defaults, None).map(|constant| self.reference(constant))
    }

    /// Closes a constant, and takes its bytes out again.
    pub fn intern(&mut self, open: Open<'t>, defaults: bool, wish: Option<u64>) -> Result<Constant> {
        self.complete(&open, defaults)?;
        self.depth -= 1;
        let Scratch { bytes, references, .. } = &mut *self.scratch;
        let own = &bytes.as_slice()[open.start..];
        let constant = self.interner.intern(open.ty, own, wish, || {
            known::check(self.types, open.ty, own, &references[open.references..])?;
            Ok(references.split_off(open.references))
        });
        bytes.set_len(open.start);
        references.truncate(open.references);
        constant.map_err(refusal)
    }

    #[inline]
    fn complete(&mut self, open: &Open<'t>, defaults: bool) -> Result<()> {
        if !open.in_order || self.scratch.spans.len() - open.spans != open.ty.fields.len() {
            self.rearrange(open, defaults)?;
        }
        self.scratch.spans.truncate(open.spans);
        Ok(())
    }

    /// Appends the fields in their type's order, with those that were left out, and moves them over what was given.
    fn rearrange(&mut self, open: &Open<'t>, defaults: bool) -> Result<()> {
        let (given_end, spans_end) = (self.scratch.bytes.len(), self.scratch.spans.len());
        for (position, field) in open.ty.fields.iter().enumerate() {
            let spans = &self.scratch.spans[open.spans..spans_end];
            let mut found = (0..spans.len()).filter(|&nth| spans[nth].0 == position);
            match (found.next(), found.next()) {
                (Some(nth), None) => {
                    self.scratch.bytes.repeat(spans[nth].1..spans.get(nth + 1).map_or(given_end, |next| next.1))
                }
                (Some(_), Some(_)) => return Err(in_field(refusal("it is given twice"), field)),
                (None, _) => {
                    self.omitted(field, defaults).map_err(|error| in_field(error, field))?;
                    self.end_field(field);
                }
            }
        }
        self.scratch.bytes.remove(open.start..given_end);
        Ok(())
    }

    /// The value of a field that was not given.
    pub fn omitted(&mut self, field: &FieldInfo, defaults: bool) -> Result<()> {
        let value = match (field.holds, field.role) {
            (_, Some(Role::StartTime))
                if self.depth == 0
                    && let Some(now) = self.time.now() =>
            {
                Scalar::Ticks(now.0)
            }
            (_, Some(Role::StartTime)) if self.depth == 0 => return Err(refusal("it is missing")),
            _ if field.array => Scalar::Null,
            (Holds::Pooled(_) | Holds::Primitive(Primitive::String), _) => Scalar::Null,
            (Holds::Primitive(Primitive::Long), Some(Role::Duration)) => Scalar::Signed(0),
            _ if !defaults => return Err(refusal("it is missing")),
            (Holds::Inline(_), _) => return self.begin_in(field).and_then(|open| self.end(open, true)),
            (Holds::Primitive(Primitive::Boolean), _) => Scalar::Boolean(false),
            (Holds::Primitive(Primitive::Char), _) => Scalar::Char(0),
            (_, Some(Role::LineNumber | Role::BytecodeIndex)) if !field.unsigned => Scalar::Signed(-1),
            _ => Scalar::Signed(0),
        };
        self.field(field, value)
    }

    #[inline]
    pub fn begin_array(&mut self, field: &FieldInfo) -> Result<OpenArray> {
        if !field.array {
            return Err(self.mismatch(field, "an array"));
        }
        self.scratch.bytes.push(0);
        Ok(OpenArray { count_at: self.scratch.bytes.len() - 1, len: 0 })
    }

    #[inline]
    pub fn end_array(&mut self, field: &FieldInfo, array: OpenArray) -> Result<()> {
        if array.len > 0 && !field.frames {
            return Err(refusal("`jfr print` fails on an array with elements, except a stack's frames"));
        }
        self.scratch.bytes.patch(array.count_at, array.len);
        Ok(())
    }
}
