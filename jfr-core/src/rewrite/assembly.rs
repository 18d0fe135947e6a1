//! Puts one surveyed chunk into the output. Threads patch its plain values, and this one does all else, in a fixed order,
//! so that the same input always gives the same bytes.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::atomic::Ordering;

use rayon::prelude::*;

use super::copy::{Copier, Identities};
use super::outcome::{Outcome, count};
use super::patch::{Patch, Patched, Stand};
use super::plan::Plan;
use super::survey::Run;
use super::{Edit, Survey};
use crate::model::ChunkOffset;
use crate::read::Record;
use crate::write::{Constant, Local, varint};
use crate::{Chunk, ErrorKind, Result};

/// A smaller chunk is not worth handing to other threads.
const SHARED_BYTES: usize = 1 << 20;

/// For each thread, the tasks that are done ahead of the output.
const AHEAD: usize = 4;

pub(super) struct Assembly<'a> {
    chunk: &'a Chunk,
    plan: &'a Plan,
    edit: &'a dyn Edit,
    copier: Copier<'a>,
    local: &'a mut Local,
    outcome: &'a mut Outcome,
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
        identities: &'a mut Identities,
        local: &'a mut Local,
        outcome: &'a mut Outcome,
    ) -> Self {
        Self { chunk, plan, edit, copier: Copier::new(chunk, plan, identities), local, outcome }
    }

    /// Returns the constants that it interned, which keep their ids for as long as they are held.
    pub fn write<C: Borrow<Chunk>>(mut self, survey: &Survey<C>) -> Result<Vec<Constant>> {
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
        Ok(constants)
    }

    /// What stands for each constant that plain values refer to, unless one of them cannot be written.
    fn intern<C: Borrow<Chunk>>(&mut self, survey: &Survey<C>, held: &mut Vec<Constant>) -> Option<Vec<Vec<Stand>>> {
        self.plan.is_accepted.then_some(())?;
        let programs = &self.plan.shape.programs;
        let mut stands = Vec::new();
        for (link, marks) in programs.links.iter().zip(&survey.marks) {
            let mut own = vec![Stand::default(); marks.len()];
            for (position, _) in marks.iter().enumerate().filter(|(_, mark)| mark.load(Ordering::Relaxed)) {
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
                let (bytes, len) = varint(id);
                stands[stacks.link][position as usize] = Stand::new(&bytes[..len])?;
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
        let patch = Patch { chunk: self.chunk, plan: self.plan, stands, clock, origin };
        let stacks = survey.stacks.iter().filter(|stacks| !stacks.is_empty()).map(|stacks| Task::Stacks(stacks));
        let events = survey.events.iter().filter(|kept| !kept.runs.is_empty()).map(|kept| Task::Events(&kept.runs));
        let tasks: Vec<Task<'_>> = stacks.chain(events).collect();
        let work = |task: &Task<'_>| match task {
            Task::Stacks(positions) => patch.stacks(positions),
            Task::Events(runs) => patch.events(runs),
        };
        if self.chunk.bytes().len() < SHARED_BYTES {
            return tasks.iter().try_for_each(|task| self.put(task, work(task)));
        }
        // While one round is written, the next is patched.
        let mut ready: Vec<(&Task<'_>, Patched)> = Vec::new();
        for round in tasks.chunks(AHEAD * rayon::current_num_threads()).chain([&[][..]]) {
            let earlier = std::mem::take(&mut ready);
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| round.par_iter().map(|task| (task, work(task))).collect_into_vec(&mut ready));
                earlier.into_iter().try_for_each(|(task, patched)| self.put(task, patched))
            })?;
        }
        Ok(())
    }

    fn put(&mut self, task: &Task<'_>, patched: Patched) -> Result<()> {
        let bytes = patched.bytes.as_slice();
        self.copier.dangling += patched.dangling;
        if let (Task::Stacks(_), Some(ty)) = (task, self.stack_type()) {
            return self.local.add_pool(ty, patched.count, bytes);
        }
        self.outcome.events += patched.count;
        let mut written = 0;
        for (at, records) in patched.gaps {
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
