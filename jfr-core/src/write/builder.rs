//! Events field by field.
//!
//! Integers and handles go into a small array that needs no bounds checks. Anything else first moves that array to the
//! scratch buffer, where the general encoder takes over.

use super::datum::Scalar;
use super::encoder::{in_field, plainly, refusal};
use super::writer::Local;
use super::{Constant, Datum, EventType};
use crate::read::varint_at;
use crate::{Result, limits};

/// Handles beyond these cost a reference count each.
const BORROWED: usize = 4;

/// So many varints and the type's id stay below 128 bytes, a size that takes one byte.
const STAGED_FIELDS: usize = 12;

/// Room for a varint at any `u8` offset.
pub(super) type Stage = [u8; 256 + 8];

/// An event in the making; see [`Writer::event`](super::Writer::event). Dropped without a commit, it leaves no trace.
#[must_use = "the event is written by `commit`"]
pub struct EventBuilder<'w> {
    local: &'w mut Local,
    ty: &'w EventType,
    /// The values given so far, and the bytes on the stage. Kept here, they stay in registers.
    given: usize,
    staged: usize,
    /// Whether the record's start is in the scratch buffer.
    spilled: bool,
    start: Option<i64>,
    handles: [Option<&'w Constant>; BORROWED],
    handle_count: usize,
}

impl<'w> EventBuilder<'w> {
    #[inline(always)]
    pub(super) fn new(local: &'w mut Local, ty: &'w EventType) -> Self {
        let (id, len) = ty.info.encoded_id;
        local.stage[1..10].copy_from_slice(&id);
        Self { local, ty, given: 0, staged: 1 + len, spilled: false, start: None, handles: [None; _], handle_count: 0 }
    }

    /// Gives the next field its value. An inline struct takes one call for each of its fields. A mistake is reported by
    /// [`commit`](Self::commit).
    #[inline(always)]
    pub fn put(mut self, value: impl Into<Datum<'w>>) -> Self {
        let mut value = value.into().0;
        if self.given > 0 && self.given.is_multiple_of(STAGED_FIELDS) {
            self.spill();
        }
        let mut is_held = true;
        match value {
            Scalar::Ticks(ticks) | Scalar::Signed(ticks) if self.given == 0 => {
                (self.start, value) = (Some(ticks), Scalar::Signed(ticks));
            }
            Scalar::Constant(constant) if self.handle_count < BORROWED => {
                self.handles[self.handle_count] = Some(constant);
                self.handle_count += 1;
            }
            Scalar::Constant(_) => is_held = false,
            _ => {}
        }
        match plainly(self.ty.code(self.given), value).filter(|_| is_held) {
            Some((bytes, len)) => {
                self.local.stage[usize::from(self.staged as u8)..][..9].copy_from_slice(&bytes);
                self.staged += len;
            }
            None => {
                self.spill();
                put_slowly(self.local, self.ty, self.given, value);
            }
        }
        self.given += 1;
        self
    }

    /// Adds the event to the recording.
    ///
    /// # Errors
    /// If a value did not fit its field, there were too few or too many, a handle belongs to another writer, or the
    /// sink has failed.
    #[inline(always)]
    pub fn commit(mut self) -> Result<()> {
        let handles = self.handles;
        let reach = handles.iter().flatten().fold(0, |bits, constant| bits | constant.reach);
        let is_sound = self.given == self.ty.slots.len() && self.local.owns(&self.ty.info);
        if let Some(start) = self.start.filter(|_| is_sound && !self.spilled && reach < limits::WRITTEN_BYTES / 8) {
            self.local.stage[0] = self.staged as u8;
            return self.local.commit_staged(start, self.staged, &handles);
        }
        self.spill();
        commit_slowly(self.local, self.ty, self.given, self.handles)
    }

    #[inline(always)]
    fn spill(&mut self) {
        spill(self.local, self.ty, self.staged, self.spilled);
        (self.staged, self.spilled) = (0, true);
    }
}

#[inline(never)]
fn spill(local: &mut Local, ty: &EventType, staged: usize, again: bool) {
    if !again {
        local.begin_event(&ty.info);
    }
    local.scratch.bytes.append(&local.stage, staged);
}

#[inline(never)]
fn put_slowly(local: &mut Local, ty: &EventType, position: usize, value: Scalar<'_>) {
    if let (Some(field), None) = (ty.slots.get(position), &local.scratch.error) {
        let mut encoder = local.encoder();
        encoder.scratch.error = encoder.field(field, value).err().map(|error| in_field(error, field));
        encoder.end_field(field);
    }
}

#[inline(never)]
fn commit_slowly(
    local: &mut Local,
    ty: &EventType,
    given: usize,
    handles: [Option<&Constant>; BORROWED],
) -> Result<()> {
    let (fields, scratch) = (ty.slots.len(), &mut local.scratch);
    if given != fields {
        scratch.error.get_or_insert_with(|| refusal(format_args!("{given} values were given for {fields} fields")));
    }
    let start = varint_at(scratch.bytes.as_slice(), 1 + ty.info.encoded_id.1) as i64;
    local.commit(&ty.info, start, &handles)
}
