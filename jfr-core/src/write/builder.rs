//! Events field by field.

use super::buffer::varint;
use super::datum::Scalar;
use super::encoder::{in_field, refusal};
use super::registry::code;
use super::writer::Local;
use super::{Constant, Datum, EventType, FieldInfo};
use crate::Result;
use crate::model::Primitive;
use crate::read::varint_at;

/// Handles beyond these cost a reference count each.
const BORROWED: usize = 4;

/// An event in the making; see [`Writer::event`](super::Writer::event). Dropped without a commit, it leaves no trace.
#[must_use = "the event is written by `commit`"]
pub struct EventBuilder<'w> {
    local: &'w mut Local,
    ty: &'w EventType,
    slots: &'w [FieldInfo],
    /// The values given so far, and the bytes that they take. Kept here, they stay in registers.
    given: usize,
    len: usize,
    start: Option<i64>,
    handles: [Option<&'w Constant>; BORROWED],
    handle_count: usize,
}

impl<'w> EventBuilder<'w> {
    #[inline(always)]
    pub(super) fn new(local: &'w mut Local, ty: &'w EventType) -> Self {
        let len = local.begin_event(&ty.info);
        Self { local, ty, slots: &ty.slots, given: 0, len, start: None, handles: [None; _], handle_count: 0 }
    }

    /// Gives the next field its value. An inline struct takes one call for each of its fields. A mistake is reported by
    /// [`commit`](Self::commit).
    #[inline(always)]
    pub fn put(mut self, value: impl Into<Datum<'w>>) -> Self {
        const LONG: u64 = code(Primitive::Long, false);
        const UNSIGNED_LONG: u64 = code(Primitive::Long, true);
        const INT: u64 = code(Primitive::Int, false);

        let value = value.into().0;
        let slot = self.slots.get(self.given).map_or(0, |slot| slot.code);
        let encoded = match value {
            Scalar::Ticks(ticks) if self.given == 0 => {
                self.start = Some(ticks);
                Some(varint(ticks as u64))
            }
            Scalar::Signed(number) if slot == LONG || (slot == UNSIGNED_LONG && number >= 0) => {
                Some(varint(number as u64))
            }
            Scalar::Unsigned(number) if slot == UNSIGNED_LONG || (slot == LONG && number >> 63 == 0) => {
                Some(varint(number))
            }
            Scalar::Signed(number) if slot == INT && i32::try_from(number).is_ok() => {
                Some(varint((number as u32).into()))
            }
            Scalar::Constant(constant) if self.handle_count < BORROWED => {
                let fits = slot == constant.tag;
                self.handles[self.handle_count] = fits.then_some(constant);
                self.handle_count += 1;
                fits.then_some(constant.encoded)
            }
            _ => None,
        };
        self.len = match encoded {
            Some((bytes, len)) => {
                self.local.scratch.bytes.store(self.len, bytes);
                self.len + len
            }
            None => put_slowly(self.local, self.ty, self.given, self.len, value),
        };
        self.given += 1;
        self
    }

    /// Adds the event to the recording.
    ///
    /// # Errors
    /// If a value did not fit its field, there were too few or too many, a handle belongs to another writer, or the
    /// sink has failed.
    #[inline(always)]
    pub fn commit(self) -> Result<()> {
        let scratch = &mut self.local.scratch;
        scratch.bytes.set_len(self.len);
        if self.given != self.slots.len() {
            miscounted(self.local, self.given, self.slots.len());
        }
        let start = self
            .start
            .unwrap_or_else(|| varint_at(self.local.scratch.bytes.as_slice(), 1 + self.ty.info.encoded_id.1) as i64);
        self.local.commit(&self.ty.info, start, &self.handles)
    }
}

/// Returns the new length.
#[inline(never)]
fn put_slowly(local: &mut Local, ty: &EventType, position: usize, len: usize, value: Scalar<'_>) -> usize {
    local.scratch.bytes.set_len(len);
    if let (Some(field), None) = (ty.slots.get(position), &local.scratch.error) {
        let mut encoder = local.encoder();
        encoder.scratch.error = encoder.field(field, value).err().map(|error| in_field(error, field));
        encoder.end_field(field);
    }
    local.scratch.bytes.len()
}

#[cold]
fn miscounted(local: &mut Local, given: usize, fields: usize) {
    local.scratch.error.get_or_insert_with(|| refusal(format_args!("{given} values were given for {fields} fields")));
}
