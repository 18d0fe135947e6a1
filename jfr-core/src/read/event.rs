//! Events, and iteration over a chunk's events.

use std::ops::Deref;

use serde::Deserialize;

use super::layout::Slots;
use super::recent::Recent;
use super::walk::Unobserved;
use super::{Form, Object, Record, Records, Segment, StackTrace, Thread, varint};
use crate::model::{ChunkOffset, Field, Role, Ticks, Timespan, Timestamp, TimestampUnit, Type, TypeId, Unit};
use crate::{Chunk, ErrorKind, Result};

/// One event. It dereferences to an [`Object`], which gives its fields.
#[derive(Debug, Clone, Copy)]
pub struct Event<'a> {
    object: Object<'a>,
    record: Record,
}

impl<'a> Deref for Event<'a> {
    type Target = Object<'a>;

    #[inline]
    fn deref(&self) -> &Object<'a> {
        &self.object
    }
}

impl<'a> Event<'a> {
    /// The full name of its type.
    pub fn name(&self) -> &'a str {
        self.ty().name()
    }

    /// The record that holds it.
    pub fn record(&self) -> Record {
        self.record
    }

    /// When it started, on its chunk's clock. Without a `startTime` field, that is the chunk's start.
    #[inline]
    pub fn start_ticks(&self) -> Ticks {
        let start = self.start_field().and_then(|field| self.value(field).as_i64());
        start.map_or(self.chunk().header().start_ticks, Ticks)
    }

    /// Its start plus the number in its `duration` field, by which the JDK orders events.
    #[inline]
    pub fn end_ticks(&self) -> Ticks {
        Ticks(self.start_ticks().0.wrapping_add(self.get_role(Role::Duration).as_i64().unwrap_or(0)))
    }

    /// When it started.
    #[inline]
    pub fn start_time(&self) -> Timestamp {
        // Nearly every event begins with its start in ticks.
        if let Some(first) = self.ty().fields().first()
            && first.form.is(Form::Long)
            && (first.role(), first.unit()) == (Some(Role::StartTime), Some(Unit::Timestamp(TimestampUnit::Ticks)))
            && let Some(time) = self.chunk().clock().timestamp(self.values().varint() as i64, TimestampUnit::Ticks)
        {
            return time;
        }
        self.unusual_start_time()
    }

    fn unusual_start_time(&self) -> Timestamp {
        let annotated = self.start_field().and_then(|field| self.timestamp(field));
        annotated.unwrap_or_else(|| Timestamp::from_nanos(self.chunk().clock().epoch_nanos(self.start_ticks()).into()))
    }

    /// How long it lasted; zero if it has no `duration`.
    pub fn duration(&self) -> Timespan {
        let Some(field) = self.ty().field_in(Role::Duration) else { return Timespan::ZERO };
        let ticks = || Ticks(self.value(field).as_i64().unwrap_or(0));
        match field.unit() {
            Some(_) => self.timespan(field).unwrap_or(Timespan::ZERO),
            None => Timespan::from_nanos(self.chunk().clock().nanos(ticks()).into()),
        }
    }

    /// Its `eventThread`, or the `sampledThread` that the JDK's samples have instead.
    pub fn thread(&self) -> Option<Thread<'a>> {
        Thread::of(self.get_role(Role::EventThread)).or_else(|| Thread::of(self.get_role(Role::SampledThread)))
    }

    /// Its `stackTrace`.
    pub fn stack_trace(&self) -> Option<StackTrace<'a>> {
        StackTrace::of(self.get_role(Role::StackTrace))
    }

    /// The JDK takes the first field for the start, whatever its name.
    #[inline]
    fn start_field(&self) -> Option<&'a Field> {
        self.ty().field_in(Role::StartTime).or(self.ty().fields().first())
    }
}

impl Chunk {
    /// The event in one of this chunk's records.
    ///
    /// # Errors
    /// If the record is not of a declared event type, or its fields cannot be read.
    #[inline(always)]
    pub fn event(&self, record: Record) -> Result<Event<'_>> {
        match self.metadata().event_type(record.type_id) {
            Some(ty) => self.event_of(ty, record),
            None => Err(self.error(ErrorKind::UndeclaredEventType { id: record.type_id, count: 1 }, record.start)),
        }
    }

    #[inline(always)]
    fn event_of<'a>(&'a self, ty: &'a Type, record: Record) -> Result<Event<'a>> {
        let payload = self.payload(record);
        let len = payload.end.saturating_sub(payload.at);
        if !(ty.plan.is_varints() && varint::surely_within(payload.bytes, payload.at, len, ty.fields().len())) {
            self.check_event(ty, record.payload, record.end)?;
        }
        Ok(Event { object: Object::at(self, ty, record.payload, None), record })
    }

    /// It takes the record in pieces, which keeps those in registers in the caller's loop.
    #[inline(never)]
    fn check_event(&self, ty: &Type, payload: ChunkOffset, end: ChunkOffset) -> Result<()> {
        self.observe_event(ty, Record { type_id: ty.id(), start: payload, payload, end }, &mut Unobserved).map(drop)
    }

    /// The events in file order, which is not the order of time. An event that cannot be decoded is an `Err`, and
    /// iteration goes on after it.
    pub fn events(&self) -> Events<'_> {
        self.events_in(self.segments())
    }

    /// The events of some of this chunk's segments, so that threads can share a large chunk.
    pub fn events_in<'a>(&'a self, segments: &'a [Segment]) -> Events<'a> {
        let records = Records(self.cursor(self.bytes().len()));
        Events {
            chunk: self,
            segments: segments.iter(),
            records,
            wanted: None,
            slots: Slots::ALL,
            recent: Recent::default(),
        }
    }

    /// The events of the type with this full name, each deserialized as [`Object::deserialize`] describes.
    pub fn events_as<'a, T: Deserialize<'a>>(
        &'a self,
        type_name: &str,
    ) -> impl Iterator<Item = Result<T>> + use<'a, T> {
        self.events().of_types(|ty| ty.name() == type_name).map(|event| event?.deserialize())
    }
}

/// The events of a chunk; see [`Chunk::events`].
pub struct Events<'a> {
    chunk: &'a Chunk,
    segments: std::slice::Iter<'a, Segment>,
    records: Records<'a>,
    /// By type index.
    wanted: Option<Vec<bool>>,
    slots: Slots,
    /// The types that are wanted.
    recent: Recent<Option<&'a Type>, 16>,
}

impl<'a> Events<'a> {
    /// Leaves out, without decoding them, the events whose type is not wanted. `wanted` is asked once per type.
    #[must_use]
    pub fn of_types(self, mut wanted: impl FnMut(&Type) -> bool) -> Self {
        let metadata = self.chunk.metadata();
        let mut table = vec![false; metadata.types().len()];
        let mut slots = Slots::default();
        for ty in self.chunk.tallies().iter().filter_map(|tally| metadata.event_type(tally.type_id)) {
            if self.wanted.as_ref().is_none_or(|earlier| earlier[ty.index().get()]) && wanted(ty) {
                table[ty.index().get()] = true;
                slots.insert(ty.id());
            }
        }
        Self { wanted: Some(table), slots, recent: Recent::default(), ..self }
    }

    #[inline(never)]
    fn next_segment(&mut self) -> Option<()> {
        self.records = self.chunk.records_in(self.segments.find(|segment| segment.slots.meets(&self.slots))?);
        Some(())
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = Result<Event<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let Some(record) = self.records.next() else {
                self.next_segment()?;
                continue;
            };
            if let Some(ty) = self.recent.get(record.type_id, |id| wanted_type(self.chunk, self.wanted.as_deref(), id))
            {
                return Some(self.chunk.event_of(ty, record));
            }
        }
    }
}

#[inline(never)]
fn wanted_type<'a>(chunk: &'a Chunk, wanted: Option<&[bool]>, id: TypeId) -> Option<&'a Type> {
    chunk.metadata().event_type(id).filter(|ty| wanted.is_none_or(|wanted| wanted[ty.index().get()]))
}
