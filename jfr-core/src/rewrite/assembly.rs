//! Puts one surveyed chunk into the output. Threads patch its plain values, and this one does all else, so that no id
//! depends on a race.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::copy::{Copier, Identities};
use super::outcome::{Outcome, count};
use super::patch::{Patch, Patched, Patcher, Stand};
use super::plan::Plan;
use super::survey::Run;
use super::tasks::{Spares, in_order};
use super::{Edit, Survey};
use crate::model::ChunkOffset;
use crate::read::Record;
use crate::write::{Buffer, Constant, Local};
use crate::{Chunk, ErrorKind, Result};

/// A smaller chunk is not worth handing to other threads.
const SHARED_BYTES: usize = 1 << 20;

/// A larger buffer is not kept.
const SPARE_BYTES: usize = 2 << 20;

/// What one chunk leaves for the next.
#[derive(Default)]
pub(super) struct Carried {
    identities: Identities,
    /// Most will come again, and they keep their ids for as long as they are held.
    constants: Vec<Constant>,
    buffers: Spares<Buffer>,
}

pub(super) struct Assembly<'a> {
    chunk: &'a Chunk,
    plan: &'a Plan,
    edit: &'a dyn Edit,
    copier: Copier<'a>,
    local: &'a mut Local,
    outcome: &'a mut Outcome,
    constants: &'a mut Vec<Constant>,
    buffers: &'a Spares<Buffer>,
}

enum Task<'a> {
    Stacks(&'a [u32]),
    Events(&'a [Run]),
}

impl<'a> Assembly<'a> {
    pub fn new(
        chunk: &'a Chunk,
        plan: &'a Plan,
        edit: &'a dyn Edit,
        carried: &'a mut Carried,
        local: &'a mut Local,
        outcome: &'a mut Outcome,
    ) -> Self {
        let Carried { identities, constants, buffers } = carried;
        Self { chunk, plan, edit, copier: Copier::new(chunk, plan, identities), local, outcome, constants, buffers }
    }

    pub fn write<C: Borrow<Chunk>>(mut self, survey: &Survey<C>) -> Result<()> {
        let mut constants = Vec::new();
        match self.intern(survey, &mut constants) {
            Some(stands) => {
                if survey.events.iter().flat_map(|kept| &kept.runs).any(|run| run.plain) {
                    self.local.add_constants(constants.clone())?;
                }
                self.patch(survey, &stands)?;
            }
            // The copier finds out which events that constant costs.
            None => {
                survey.events.iter().flat_map(|kept| &kept.runs).try_for_each(|run| self.copy(run.place.clone()))?
            }
        }
        self.copier.mended.into_iter().for_each(|(what, times)| count(&mut self.outcome.mended, what.into(), times));
        if self.copier.dangling > 0 {
            let change = "a reference to a constant that is not in its chunk became null";
            count(&mut self.outcome.tidied, change.into(), self.copier.dangling);
        }
        *self.constants = constants;
        Ok(())
    }

    /// What stands for each constant that plain values refer to, unless one of them cannot be written.
    fn intern<C: Borrow<Chunk>>(&mut self, survey: &Survey<C>, held: &mut Vec<Constant>) -> Option<Vec<Vec<Stand>>> {
        self.plan.is_accepted.then_some(())?;
        let programs = &self.plan.shape.programs;
        let mut stands = Vec::new();
        for (link, marks) in programs.links.iter().zip(&survey.marks) {
            let mut own = vec![Stand::default(); marks.len()];
            for position in marked(marks) {
                self.local.scratch.clear();
                self.copier.linked(&mut self.local.encoder(), link, position).ok()?;
                own[position] = Stand::new(self.local.scratch.bytes.as_slice())?;
                held.append(&mut self.local.scratch.references);
            }
            stands.push(own);
        }
        if let Some(stacks) = &programs.stacks {
            let ids = self.local.reserve_ids(self.stack_type()?, survey.stacks.iter().map(Vec::len).sum());
            for (id, &position) in ids.zip(survey.stacks.iter().flatten()) {
                stands[stacks.link][position as usize] = Stand::of_id(id);
            }
        }
        Some(stands)
    }

    fn stack_type(&self) -> Option<usize> {
        let shape = &self.plan.shape;
        self.plan.target(&shape.metadata[shape.programs.links[shape.programs.stacks.as_ref()?.link].pool])
    }

    fn patch<C: Borrow<Chunk>>(&mut self, survey: &Survey<C>, stands: &[Vec<Stand>]) -> Result<()> {
        let (clock, origin) = (self.copier.clock, self.local.origin());
        let counts_nanos = self.chunk.header().ticks_per_second == 1_000_000_000;
        let keeps_frames = self.keeps_frames(&survey.marks, stands);
        let patch = Patch { chunk: self.chunk, plan: self.plan, stands, keeps_frames, clock, counts_nanos, origin };
        let stacks = survey.stacks.iter().filter(|stacks| !stacks.is_empty()).map(|stacks| Task::Stacks(stacks));
        let events = survey.events.iter().filter(|kept| !kept.runs.is_empty()).map(|kept| Task::Events(&kept.runs));
        // Both are costly to make, and are taken up by whichever thread needs one next.
        let (patchers, buffers) = (Spares::default(), self.buffers);
        let work = |task: Task<'_>| {
            let (mut patcher, room) =
                (patchers.take().unwrap_or_else(|| Patcher::new(&patch)), buffers.take().unwrap_or_default());
            let done = match task {
                Task::Stacks(positions) => (true, patcher.stacks(positions, room)),
                Task::Events(runs) => (false, patcher.events(runs, room)),
            };
            patchers.give(patcher);
            done
        };
        in_order(stacks.chain(events), self.chunk.bytes().len() >= SHARED_BYTES, work, |(are_stacks, mut patched)| {
            self.put(are_stacks, &patched)?;
            patched.bytes.reset(SPARE_BYTES);
            buffers.give(patched.bytes);
            Ok(())
        })
    }

    fn keeps_frames(&self, marks: &[Vec<AtomicBool>], stands: &[Vec<Stand>]) -> bool {
        let programs = &self.plan.shape.programs;
        let keeps_ids = |&link: &usize| {
            let constants = self.chunk.pools()[programs.links[link].pool].constants();
            marked(&marks[link]).all(|position| stands[link][position] == Stand::of_id(constants[position].id.0))
        };
        programs
            .stacks
            .as_ref()
            .and_then(|stacks| stacks.frame_links.as_ref())
            .is_some_and(|links| links.iter().all(keeps_ids))
    }

    fn put(&mut self, are_stacks: bool, patched: &Patched) -> Result<()> {
        let bytes = patched.bytes.as_slice();
        self.copier.dangling += patched.dangling;
        if let Some(ty) = self.stack_type().filter(|_| are_stacks) {
            return self.local.add_pool(ty, patched.count, bytes);
        }
        self.outcome.events += patched.count;
        let mut written = 0;
        for (at, records) in patched.gaps.iter().cloned() {
            self.local.add_records(&bytes[written..at])?;
            self.copy(records)?;
            written = at;
        }
        self.local.add_records(&bytes[written..])
    }

    /// Writes events value by value.
    fn copy(&mut self, mut records: Range<ChunkOffset>) -> Result<()> {
        while let Some(record) = self.chunk.record_at(records.start).filter(|_| !records.is_empty()) {
            match self.copy_event(record) {
                Err(error) if matches!(error.kind(), ErrorKind::Io { .. }) => return Err(error),
                Err(error) => {
                    let reason = format!("{}: {}", error.subject().unwrap_or("event"), error.kind());
                    count(&mut self.outcome.dropped, reason, 1);
                }
                Ok(()) => {}
            }
            records.start = record.end;
        }
        Ok(())
    }

    fn copy_event(&mut self, record: Record) -> Result<()> {
        let event = self.chunk.event(record).inspect_err(|_| self.outcome.damaged += 1)?;
        let Some(ty) = self.plan.event_type(event.ty()) else {
            return Err(crate::write::refusal("no reader could use its type").about(event.name()));
        };
        if self.edit.keeps_doubtful(&event) {
            self.local.encode_event(ty, |encoder| self.copier.event(encoder, &event))?;
            self.outcome.events += 1;
        }
        Ok(())
    }
}

fn marked(marks: &[AtomicBool]) -> impl Iterator<Item = usize> {
    marks.iter().enumerate().filter(|(_, mark)| mark.load(Ordering::Relaxed)).map(|(position, _)| position)
}
