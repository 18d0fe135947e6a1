//! Events field by field.
//!
//! Integers and handles are encoded right behind the events so far. Anything else first moves what is staged there to
//! the scratch buffer, where the general encoder takes over.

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

/// An event in the making; see [`Writer::event`](super::Writer::event). Dropped without a commit, it leaves no trace.
#[must_use = "the event is written by `commit`"]
pub struct EventBuilder<'w> {
    local: &'w mut Local,
    ty: &'w EventType,
    /// The values given so far, and where their bytes end on the stage. Kept here, they stay in registers.
    given: usize,
    end: u32,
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
        let stage = local.lane.stage();
        stage.reserve(128);
        let after_size = stage.len() + 1;
        stage.store(after_size, id);
        Self {
            local,
            ty,
            given: 0,
            end: (after_size + len) as u32,
            spilled: false,
            start: None,
            handles: [None; _],
            handle_count: 0,
        }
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
                self.local.lane.stage().store(self.end as usize, bytes);
                self.end += len as u32;
            }
            None => {
                self.spill();
                // Made anew, so that the fast path need not keep it in memory.
                match value {
                    Scalar::Signed(number) => put_slowly(self.local, self.ty, self.given, &Scalar::Signed(number)),
                    Scalar::Constant(held) => put_slowly(self.local, self.ty, self.given, &Scalar::Constant(held)),
                    other => put_slowly(self.local, self.ty, self.given, &{ other }),
                }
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
        let is_plain = is_sound && !self.spilled && reach < limits::WRITTEN_BYTES / 8;
        if let Some(start) = self.start.filter(|start| is_plain && !self.local.shared.is_late(*start)) {
            let Local { shared, lane, .. } = self.local;
            let stage = lane.stage();
            let size = self.end as usize - stage.len();
            stage.store(stage.len(), [size as u8]);
            return shared.append_staged(lane, start, size, handles.into_iter().flatten());
        }
        self.spill();
        commit_slowly(self.local, self.ty, self.given, self.handles)
    }

    #[inline(always)]
    fn spill(&mut self) {
        (self.end, self.spilled) = (spill(self.local, self.ty, self.end, self.spilled), true);
    }
}

/// Returns the end of the emptied stage.
#[cold]
fn spill(local: &mut Local, ty: &EventType, end: u32, again: bool) -> u32 {
    if !again {
        local.begin_event(&ty.info);
    }
    let stage = local.lane.stage();
    local.scratch.bytes.append(stage, stage.len(), end as usize - stage.len());
    stage.len() as u32
}

#[inline(never)]
fn put_slowly(local: &mut Local, ty: &EventType, position: usize, value: &Scalar<'_>) {
    if let (Some(field), None) = (ty.slots.get(position), &local.scratch.error) {
        let mut encoder = local.encoder();
        encoder.scratch.error = encoder.field(field, *value).err().map(|error| in_field(error, field));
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
