//! The second pass over a chunk: copies plain values, with new references and times.

use std::ops::Range;

use super::program::{self, Op, Visitor};
use super::shape::Shape;
use super::survey::Run;
use super::{Replacement, plan::Plan};
use crate::model::{ChunkOffset, Clock, ConstantId, Ticks};
use crate::read::{Pool, Text};
use crate::write::Buffer;
use crate::{Chunk, Value};

/// The bytes that stand for one constant in a field. The last is their number.
#[derive(Clone, Copy, Default)]
pub(super) struct Stand([u8; 16]);

impl Stand {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let mut stand = [0; 16];
        stand[..15].get_mut(..bytes.len())?.copy_from_slice(bytes);
        stand[15] = bytes.len() as u8;
        Some(Self(stand))
    }

    #[inline(always)]
    fn write(&self, out: &mut Buffer) {
        out.extend_short::<16>(&self.0, usize::from(self.0[15] % 16));
    }
}

/// What the threads that patch one chunk share.
pub(super) struct Patch<'a> {
    pub chunk: &'a Chunk,
    pub plan: &'a Plan,
    /// By link and position.
    pub stands: &'a [Vec<Stand>],
    pub clock: Clock,
    /// When the output's ticks are 0, in nanoseconds since the epoch.
    pub origin: i64,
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

impl Patch<'_> {
    pub fn events(&self, runs: &[Run]) -> Patched {
        let Shape { metadata, programs, .. } = &*self.plan.shape;
        let plain = runs.iter().filter(|run| run.plain);
        let mut patcher = self.patcher(plain.map(|run| run.place.end.get() - run.place.start.get()).sum());
        for Run { place, plain } in runs {
            if !plain {
                patcher.done.gaps.push((patcher.done.bytes.len(), place.clone()));
                continue;
            }
            let mut at = place.start;
            while at < place.end {
                let surveyed = self.chunk.record_at(at).and_then(|record| {
                    let ty = metadata.event_type(record.type_id)?;
                    Some((record, programs.events[ty.index().get()].as_ref()?, self.plan.event_type(ty)?))
                });
                let (record, ops, ty) = surveyed.expect("the survey found the record plain");
                let start = patcher.done.bytes.len();
                patcher.done.bytes.push(0);
                patcher.done.bytes.encoded(ty.info.encoded_id);
                patcher.value(ops, record.payload..record.end);
                patcher.done.bytes.patch_size(start);
                at = record.end;
            }
        }
        patcher.done
    }

    pub fn stacks(&self, positions: &[u32]) -> Patched {
        let programs = &self.plan.shape.programs;
        let Some(stacks) = &programs.stacks else { return Patched::default() };
        let constants = self.chunk.pools()[programs.links[stacks.link].pool].constants();
        let places = positions.iter().map(|&position| (position as usize, &constants[position as usize]));
        let mut patcher = self.patcher(places.clone().map(|(_, stack)| stack.end.get() - stack.start.get()).sum());
        for (position, stack) in places {
            self.stands[stacks.link][position].write(&mut patcher.done.bytes);
            patcher.value(&stacks.ops, stack.start..stack.end);
        }
        patcher.done
    }

    /// For about so many bytes.
    fn patcher(&self, bytes: usize) -> Patcher<'_> {
        let links = self.plan.shape.programs.links.iter().zip(self.stands);
        let links = links.map(|(link, stands)| (&self.chunk.pools()[link.pool], &stands[..])).collect();
        let mut done = Patched::default();
        done.bytes.reserve(bytes);
        Patcher { patch: self, source: self.chunk.bytes(), links, copied: 0, done }
    }
}

struct Patcher<'a> {
    patch: &'a Patch<'a>,
    source: &'a [u8],
    links: Vec<(&'a Pool, &'a [Stand])>,
    /// How far the source has been dealt with.
    copied: usize,
    done: Patched,
}

impl Patcher<'_> {
    #[inline(always)]
    fn value(&mut self, ops: &[Op], place: Range<ChunkOffset>) {
        let end = place.end.get();
        self.copied = place.start.get();
        program::run(ops, self.source, self.copied..end, self).expect("the survey found the value plain");
        self.skip(end..end);
        self.done.count += 1;
    }

    /// Copies what comes before a place, and returns where its new bytes go.
    #[inline(always)]
    fn skip(&mut self, place: Range<usize>) -> &mut Buffer {
        self.done.bytes.extend_short::<32>(&self.source[self.copied..], place.start - self.copied);
        self.copied = place.end;
        &mut self.done.bytes
    }
}

impl Visitor for Patcher<'_> {
    const TRUSTS: bool = true;

    #[inline(always)]
    fn reference(&mut self, place: Range<usize>, link: usize, id: ConstantId) -> Option<()> {
        let (pool, stands) = self.links[link];
        match pool.position(id) {
            Some(position) => stands[position].write(self.skip(place)),
            None => {
                self.done.dangling += u64::from(id != ConstantId::NULL);
                self.skip(place).push(0);
            }
        }
        Some(())
    }

    /// The smallest `long` stands for no time at all.
    #[inline(always)]
    fn instant(&mut self, place: Range<usize>, ticks: i64) {
        if ticks != i64::MIN {
            let ticks = self.patch.clock.epoch_nanos(Ticks(ticks)).wrapping_sub(self.patch.origin);
            self.skip(place).varint(ticks as u64);
        }
    }

    /// The largest `long` stands for ever.
    #[inline(always)]
    fn span(&mut self, place: Range<usize>, ticks: i64) {
        if ticks != i64::MIN && ticks != i64::MAX {
            let nanos = self.patch.clock.nanos(Ticks(ticks)).clamp(i64::MIN + 1, i64::MAX - 1);
            if nanos != ticks {
                self.skip(place).varint(nanos as u64);
            }
        }
    }

    fn text(&mut self, place: Range<usize>, text: Text<'_>, field: Option<usize>) {
        let replacer = field.and_then(|serial| self.patch.plan.shape.replacers[serial].as_ref());
        match replacer.and_then(|replace| replace(Value::String(text))) {
            Some(Replacement::Null) => self.skip(place).push(0),
            Some(Replacement::Integer(number)) => self.skip(place).string(&number.to_string()),
            Some(Replacement::Text(text)) => self.skip(place).string(&text),
            None if text.is_empty() => self.skip(place).string(""),
            None => {}
        }
    }
}
