//! Puts one surveyed chunk into the output. Threads patch its plain values, and this one does all else, so that no id
//! depends on a race.

use std::borrow::Borrow;
use std::ops::Range;

use super::clock::Timing;
use super::compile::Parts;
use super::copy::{Copier, Identities};
use super::digest::is_word;
use super::outcome::{Outcome, count};
use super::patch::{Patch, Patched, Patcher, Stand};
use super::plan::Plan;
use super::recurring::Recurring;
use super::stacks::StackIds;
use super::survey::{Kept, Marked, Portion, Run};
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
    stack_ids: StackIds,
    /// Most will come again, and they keep their ids for as long as they are held.
    constants: Vec<Constant>,
    buffers: Spares<Buffer>,
}

pub(super) struct Assembly<'a> {
    chunk: &'a Chunk,
    plan: &'a Plan,
    timing: Timing,
    edit: &'a dyn Edit,
    copier: Copier<'a>,
    local: &'a mut Local,
    outcome: &'a mut Outcome,
    stack_ids: &'a mut StackIds,
    constants: &'a mut Vec<Constant>,
    buffers: &'a Spares<Buffer>,
}

#[derive(Clone, Copy)]
enum Task<'a> {
    Stacks(&'a Portion),
    Events(&'a Kept),
}

impl<'a> Assembly<'a> {
    pub fn new(
        chunk: &'a Chunk,
        plan: &'a Plan,
        timing: Timing,
        edit: &'a dyn Edit,
        carried: &'a mut Carried,
        local: &'a mut Local,
        outcome: &'a mut Outcome,
    ) -> Self {
        let Carried { identities, stack_ids, constants, buffers } = carried;
        let copier = Copier::new(chunk, plan, timing.clock, identities);
        Self { chunk, plan, timing, edit, copier, local, outcome, stack_ids, constants, buffers }
    }

    pub fn write<C: Borrow<Chunk>>(mut self, survey: &Survey<C>, recurring: &mut Recurring) -> Result<()> {
        let mut constants = Vec::with_capacity(survey.marked.iter().map(Vec::len).sum());
        match self.intern(survey, recurring, &mut constants) {
            Some((stands, changed)) => {
                if survey.events.iter().any(|kept| kept.plain > 0) {
                    self.local.add_constants(constants.clone())?;
                }
                self.patch(survey, &stands, changed)?;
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

    /// What stands for each constant that plain values refer to, unless one of them cannot be written; and the parts of
    /// values that cannot stay as they are.
    fn intern<C: Borrow<Chunk>>(
        &mut self,
        survey: &Survey<C>,
        recurring: &mut Recurring,
        held: &mut Vec<Constant>,
    ) -> Option<(Vec<Vec<Stand>>, Parts)> {
        self.plan.is_accepted.then_some(())?;
        let programs = &self.plan.shape.programs;
        let pools = programs.links.iter().map(|link| &self.chunk.pools()[link.pool]);
        let mut stands: Vec<_> = pools.map(|pool| vec![Stand::default(); pool.constants().len()]).collect();
        let (mut changed, mut met) = (Parts::OTHER, Vec::new());
        for (is_kept, parts) in [(self.timing.keeps_instants, Parts::INSTANTS), (self.timing.keeps_spans, Parts::SPANS)]
        {
            changed.add(if is_kept { Parts::default() } else { parts });
        }
        // Stacks come last, when it is known whether their frames change.
        let to_stacks = programs.stacks.as_ref().map(|stacks| stacks.link);
        for nth in (0..programs.links.len()).filter(|nth| Some(*nth) != to_stacks).chain(to_stacks) {
            let link = &programs.links[nth];
            let (pool, mut keeps_ids) = (&self.chunk.pools()[link.pool], true);
            if Some(nth) == to_stacks {
                let (output, is_unchanged) =
                    ((&*self.local, self.stack_type()?), |own: &Portion| !own.parts.meets(changed));
                keeps_ids = self.stack_ids.assign(output, (pool, &survey.stacks), is_unchanged, &mut stands[nth]);
            }
            // Keeping a free id spares patching all that refers to it, and some readers know a frame's type by its id.
            let is_cheap_to_patch =
                self.chunk.bytes().len() < SHARED_BYTES && !is_word(&self.chunk.metadata()[link.pool]);
            for &Marked { position, digest } in &survey.marked[nth] {
                let (id, key) = (pool.constants()[position].id, digest.map(|digest| (nth, digest)));
                let may_renumber = |known: &Constant| is_cheap_to_patch || self.local.is_taken(known.ty(), id.0);
                if let Some(known) = key.and_then(|key| recurring.get(key, id.0, may_renumber)) {
                    stands[nth][position] = Stand::of_id(known.id);
                    keeps_ids &= known.id == id.0;
                    held.push(known.clone());
                    continue;
                }
                self.local.scratch.clear();
                self.copier.linked(&mut self.local.encoder(), link, id).ok()?;
                stands[nth][position] = Stand::new(self.local.scratch.bytes.as_slice())?;
                let only = self.local.scratch.references.as_array().map(|[only]| only);
                keeps_ids &= only.is_some_and(|constant| constant.id == id.0);
                met.extend(key.zip(only).map(|(key, constant)| (key, id.0, constant.clone())));
                held.append(&mut self.local.scratch.references);
            }
            changed.add(if keeps_ids { Parts::default() } else { Parts::link(nth) });
        }
        // What had to be mended is counted each time it comes.
        if self.copier.mended.is_empty() {
            met.into_iter().for_each(|(key, id, constant)| recurring.add(key, id, constant));
        }
        Some((stands, changed))
    }

    fn stack_type(&self) -> Option<usize> {
        let shape = &self.plan.shape;
        self.plan.target(&shape.metadata[shape.programs.links[shape.programs.stacks.as_ref()?.link].pool])
    }

    fn patch<C: Borrow<Chunk>>(&mut self, survey: &Survey<C>, stands: &[Vec<Stand>], changed: Parts) -> Result<()> {
        let patch = Patch { chunk: self.chunk, plan: self.plan, stands, timing: self.timing };
        let stacks = survey.stacks.iter().filter(|portion| !portion.positions.is_empty()).map(Task::Stacks);
        let events = survey.events.iter().filter(|kept| !kept.runs.is_empty()).map(Task::Events);
        let is_unchanged = |kept: &Kept| patch.plan.keeps_ids && !kept.parts.meets(changed);
        // Both are costly to make, and are taken up by whichever thread needs one next.
        let (patchers, buffers) = (Spares::default(), self.buffers);
        let work = |task: Task<'_>| {
            let (mut patcher, room) =
                (patchers.take().unwrap_or_else(|| Patcher::new(&patch)), buffers.take().unwrap_or_default());
            let patched = match task {
                Task::Stacks(portion) => patcher.stacks(&portion.positions, portion.parts.meets(changed), room),
                Task::Events(kept) => patcher.events(&kept.runs, room),
            };
            patchers.give(patcher);
            patched
        };
        // Merely copying is not worth waiting for another thread.
        let tasks = stacks.chain(events).map(|task| match task {
            Task::Stacks(portion) => (task, portion.parts.meets(changed)),
            Task::Events(kept) => (task, !is_unchanged(kept)),
        });
        in_order(tasks, self.chunk.bytes().len() >= SHARED_BYTES, work, |task, patched| {
            let mut patched = match (task, patched) {
                (_, Some(patched)) => patched,
                (Task::Stacks(_), None) => work(task),
                (Task::Events(kept), None) => return self.put_unchanged(kept),
            };
            self.put(task, &patched)?;
            patched.bytes.reset(SPARE_BYTES);
            buffers.give(patched.bytes);
            Ok(())
        })
    }

    fn put_unchanged(&mut self, kept: &Kept) -> Result<()> {
        self.outcome.events += kept.plain;
        kept.runs.iter().try_for_each(|Run { place, plain }| match plain {
            true => self.local.add_records(&self.chunk.bytes()[place.start.get()..place.end.get()]),
            false => self.copy(place.clone()),
        })
    }

    fn put(&mut self, task: Task<'_>, patched: &Patched) -> Result<()> {
        let bytes = patched.bytes.as_slice();
        self.copier.dangling += patched.dangling;
        if let (Task::Stacks(_), Some(ty)) = (task, self.stack_type()) {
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
