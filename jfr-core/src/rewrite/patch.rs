//! The second pass over a chunk: copies plain values, with new references and times.

use std::ops::Range;

use super::clock::Timing;
use super::program::{self, Memo, Op, Reference, Visitor};
use super::shape::Shape;
use super::survey::Run;
use super::{Replacement, plan::Plan};
use crate::model::{ChunkOffset, ConstantId, Ticks};
use crate::read::{Pool, Text, varint_at};
use crate::write::{Buffer, varint};
use crate::{Chunk, Value};

/// The few bytes that stand for a constant in a field, or for a type at the start of a record. The last is their number.
#[derive(Clone, Copy, Default)]
pub(super) struct Stand([u8; 16]);

impl Stand {
    const NULL: Self = Self((1u128 << 120).to_le_bytes());

    pub fn new(bytes: &[u8]) -> Option<Self> {
        let mut stand = [0; 16];
        stand[..15].get_mut(..bytes.len())?.copy_from_slice(bytes);
        stand[15] = bytes.len() as u8;
        Some(Self(stand))
    }

    pub fn of_id(id: u64) -> Self {
        let (bytes, len) = varint(id);
        Self::new(&bytes[..len]).expect("a varint fits")
    }

    #[inline(always)]
    fn write(&self, out: &mut Buffer) {
        out.put(self.0, usize::from(self.0[15]));
    }

    fn packed(self) -> Option<u64> {
        (self.0[15] < 8).then(|| u128::from_le_bytes(self.0) as u64 | u64::from(self.0[15]) << 56)
    }
}

/// What the threads that patch one chunk share.
#[derive(Clone, Copy)]
pub(super) struct Patch<'a> {
    pub chunk: &'a Chunk,
    pub plan: &'a Plan,
    /// By link and position.
    pub stands: &'a [Vec<Stand>],
    pub timing: Timing,
}

/// Records, or the entries of a pool.
#[derive(Default)]
pub(super) struct Patched {
    pub bytes: Buffer,
    pub count: u64,
    /// The records that are not plain, each run with the offset in `bytes` where it belongs.
    pub gaps: Vec<(usize, Range<ChunkOffset>)>,
    /// References to nothing, which became null.
    pub dangling: u64,
}

/// The room of one thread.
pub(super) struct Patcher<'a> {
    patch: &'a Patch<'a>,
    source: &'a [u8],
    links: Vec<(&'a Pool, &'a [Stand])>,
    /// The stands of up to seven bytes, with their number in the eighth.
    recent: Memo<u64>,
    /// How far the source has been dealt with.
    copied: usize,
    done: Patched,
}

impl<'a> Patcher<'a> {
    pub fn new(patch: &'a Patch<'a>) -> Self {
        let links = patch.plan.shape.programs.links.iter().zip(patch.stands);
        let links = links.map(|(link, stands)| (&patch.chunk.pools()[link.pool], &stands[..])).collect();
        Self {
            patch,
            source: patch.chunk.bytes(),
            links,
            recent: Memo::new(patch.chunk),
            copied: 0,
            done: Patched::default(),
        }
    }

    pub fn events(&mut self, runs: &[Run], room: Buffer) -> Patched {
        self.done.bytes = room;
        let Patch { chunk, plan, .. } = *self.patch;
        let Shape { metadata, programs, .. } = &*plan.shape;
        let plain = runs.iter().filter(|run| run.plain);
        self.done.bytes.reserve(plain.map(|run| run.place.end.get() - run.place.start.get()).sum());
        for Run { place, plain } in runs {
            if !plain {
                self.done.gaps.push((self.done.bytes.len(), place.clone()));
                continue;
            }
            let mut at = place.start;
            while at < place.end {
                let surveyed = chunk.record_at(at).and_then(|record| {
                    let ty = metadata.by_id.get(record.type_id.0)?;
                    Some((record, programs.events[ty].as_ref()?, plan.heads[ty]))
                });
                let (record, program, head) = surveyed.expect("the survey found the record plain");
                let start = self.done.bytes.len();
                head.write(&mut self.done.bytes);
                self.value(program.changing(), record.payload..record.end);
                self.done.bytes.patch_size(start);
                at = record.end;
            }
        }
        std::mem::take(&mut self.done)
    }

    /// Unless they `change`, only their own ids are written anew.
    pub fn stacks(&mut self, positions: &[u32], change: bool, room: Buffer) -> Patched {
        self.done.bytes = room;
        let Patch { chunk, plan, stands, .. } = *self.patch;
        let Some(stacks) = &plan.shape.programs.stacks else { return Patched::default() };
        let constants = chunk.pools()[plan.shape.programs.links[stacks.link].pool].constants();
        let places = positions.iter().map(|&position| (position as usize, &constants[position as usize]));
        self.done.bytes.reserve(places.clone().map(|(_, stack)| stack.end.get() - stack.start.get()).sum());
        let ops = if change { stacks.program.changing() } else { &[] };
        for (position, stack) in places {
            stands[stacks.link][position].write(&mut self.done.bytes);
            self.value(ops, stack.start..stack.end);
        }
        std::mem::take(&mut self.done)
    }

    #[inline(always)]
    fn value(&mut self, ops: &[Op], place: Range<ChunkOffset>) {
        let end = place.end.get();
        self.copied = place.start.get();
        program::run(ops, self.source, self.copied, end, self).expect("the survey found it plain");
        self.skip(end..end);
        self.done.count += 1;
    }

    /// Copies what comes before a place, and returns where its new bytes go.
    #[inline(always)]
    fn skip(&mut self, place: Range<usize>) -> &mut Buffer {
        let copied = std::mem::replace(&mut self.copied, place.end);
        if place.start != copied {
            self.done.bytes.extend_short::<32>(&self.source[copied..], place.start - copied);
        }
        &mut self.done.bytes
    }

    /// Writes what stands for the constant. It is returned too, unless the reference dangles: each of those is counted.
    #[inline(always)]
    fn look_up(&mut self, reference: Reference) -> Option<&'a Stand> {
        let ((pool, stands), id) = (self.links[usize::from(reference.link)], reference.id(self.source));
        let stand = pool.position(id).map(|position| &stands[position]);
        let stand = stand.or((id == ConstantId::NULL).then_some(&Stand::NULL));
        stand.unwrap_or(&Stand::NULL).write(&mut self.done.bytes);
        self.done.dangling += u64::from(stand.is_none());
        stand
    }

    #[inline(never)]
    fn meet(&mut self, reference: Reference) {
        if let Some(packed) = self.look_up(reference).and_then(|stand| stand.packed()) {
            self.recent.set(reference, packed);
        }
    }
}

impl Visitor for Patcher<'_> {
    const TRUSTS: bool = true;

    #[inline(always)]
    fn reference(&mut self, place: Range<usize>, reference: Reference) -> Option<()> {
        self.skip(place);
        match self.recent.get(reference) {
            Some(packed) => self.done.bytes.put(packed.to_le_bytes(), (packed >> 56) as usize),
            None => self.meet(reference),
        }
        Some(())
    }

    #[inline(always)]
    fn method(&mut self, place: Range<usize>, reference: Reference) -> Option<()> {
        self.skip(place);
        self.look_up(reference);
        Some(())
    }

    /// The smallest `long` stands for no time at all.
    #[inline(always)]
    fn instant(&mut self, place: Range<usize>) {
        let ticks = varint_at(self.source, place.start) as i64;
        if ticks != i64::MIN && !self.patch.timing.keeps_instants {
            let ticks = self.patch.timing.clock.epoch_nanos(Ticks(ticks)).wrapping_sub(self.patch.timing.origin);
            self.skip(place).varint(ticks as u64);
        }
    }

    /// The largest `long` stands for ever.
    #[inline(always)]
    fn span(&mut self, place: Range<usize>) {
        if self.patch.timing.keeps_spans {
            return;
        }
        let ticks = varint_at(self.source, place.start) as i64;
        if ticks != i64::MIN && ticks != i64::MAX {
            let nanos = self.patch.timing.clock.nanos(Ticks(ticks)).clamp(i64::MIN + 1, i64::MAX - 1);
            self.skip(place).varint(nanos as u64);
        }
    }

    fn text(&mut self, place: Range<usize>, text: Text<'_>, field: Option<u32>) {
        let replacer = field.and_then(|serial| self.patch.plan.shape.replacers[serial as usize].as_ref());
        match replacer.and_then(|replace| replace(Value::String(text))) {
            Some(Replacement::Null) => self.skip(place).push(0),
            Some(Replacement::Integer(number)) => self.skip(place).string(&number.to_string()),
            Some(Replacement::Text(text)) => self.skip(place).string(&text),
            None if text.is_empty() => self.skip(place).string(""),
            None => {}
        }
    }
}
