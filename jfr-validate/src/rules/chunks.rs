//! Rules across chunks. From JDK 17 on, types, constants and the clock are carried from one chunk to the next.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jfr_core::Chunk;
use jfr_core::model::{ChunkHeader, ChunkOffset, Clock, Known, Metadata, Type, TypeId, TypeKind, Version};

use super::compare::{Comparison, Fingerprints, Side};
use super::inherited::Broken;
use super::usage::Suspect;
use super::{constants, usage};
use crate::findings::{Breach, Findings, Subject, excerpt};
use crate::{Effect, Readers, Severity};

rules! {
    SAME_START = "chunk-start-repeated", Error, [Misreads: JMC],
        "A chunk has the start time of an earlier one. JMC takes it for a copy and drops it.",
        "Give each chunk a later start than the one before, by a nanosecond if need be.";
    METADATA_ID = "metadata-id-reused", Error, [Misreads: JDK_17_UP],
        "The types have changed, but the metadata id has not, so the JDK reads the chunk with the old types. \
         It is a warning for a new event type in format 2.0 under id 0, which is what HotSpot 8 and 11 write.",
        "Change the metadata id whenever the types change, and do not join the files of different writers with `cat`.";
    TYPE_ID = "type-id-reassigned", Warning, [Misreads: JDK_17_UP],
        "A pool has a type id that another type's pool had in an earlier chunk, so the JDK mixes up their constants. \
         It is an error where that makes `jfr print` fail.",
        "Keep each type's id throughout the file, and do not join the files of different writers with `cat`.";
    CONSTANT_ID = "constant-id-reused", Warning, [Misreads: JDK_17_UP],
        "A constant has another value than in the chunk before, and the JDK shows the old one. HotSpot 8 and 11 do \
         this to threads. It is an error if the old value makes `jfr print` fail.",
        "Never give an id a second value in one file.";
    CLOCK = "clock-changed", Warning, [Misreads: JDK_25],
        "A chunk's clock disagrees with the first chunk's, by which JDK 25 times all of them.",
        "Keep one tick counter and frequency throughout the file.";
    FIELDS = "event-fields-changed", Warning, [Misreads: JMC],
        "An event type has other fields than in an earlier chunk, so JMC splits it into two types.",
        "Keep an event type's fields throughout the file.";
}

/// HotSpot reads its two clocks afresh for each chunk, and time servers adjust one of them.
const CLOCK_TOLERANCE_NANOS: u64 = 5_000_000;
const CLOCK_DRIFT_ONE_IN: u64 = 2000;

const HOTSPOT_11: Version = Version { major: 2, minor: 0 };

/// What readers remember of the chunks so far.
#[derive(Default)]
pub(crate) struct History {
    first: Option<ChunkHeader>,
    starts: HashSet<i64>,
    previous: Option<(Chunk, Fingerprints)>,
    /// The metadata id, and the types that the JDK loaded when it last changed.
    loaded: Option<(u64, Arc<Metadata>)>,
    /// The metadata that was last added to the two maps below.
    remembered: Option<Arc<Metadata>>,
    /// The type for which the JDK first made a pool under each id.
    pool_types: HashMap<TypeId, (String, bool)>,
    event_fields: HashMap<String, Vec<String>>,
    broken: Broken,
}

impl History {
    /// Adds to `own`, the findings of the chunk alone, and returns whether it has added an error.
    pub fn check(&mut self, current: Chunk, prints: Fingerprints, suspects: &[Suspect], own: &mut Findings) -> bool {
        let (chunk, mut findings) = (&current, Findings::default());
        self.check_time(chunk, &mut findings);
        self.check_metadata_id(chunk, &mut findings);
        let previous = self.previous.take();
        if let Some((previous, old_prints)) = &previous {
            if self.remembered.as_ref().is_none_or(|types| !Arc::ptr_eq(types, previous.metadata())) {
                self.remember_types(previous.metadata());
            }
            if !Arc::ptr_eq(previous.metadata(), chunk.metadata()) {
                self.check_event_fields(chunk, &mut findings);
            }
            self.check_pool_types(previous, chunk, &mut findings);
            check_constants((previous, old_prints), (chunk, &prints), &mut findings);
        }
        // Without its header, a chunk has kept only its checkpoints' bytes.
        if findings.iter().next().is_some() && chunk.stretch().is_some() {
            findings.show_bytes(chunk.anatomy());
        }
        let has_errors = findings.has_errors();
        own.merge(findings);
        self.broken.advance(previous.as_ref().map(|(previous, _)| previous), chunk, suspects, own);
        self.previous = Some((current, prints));
        has_errors
    }

    /// The metadata id and types that JDK 17 and later may use in place of the next chunk's own, readable or not.
    pub fn carried_into(&self, next: Option<&Chunk>) -> Option<(u64, Arc<Metadata>)> {
        let replaces = |(id, types): &&(u64, Arc<Metadata>)| {
            next.is_none_or(|chunk| chunk.metadata_id() == *id && !Arc::ptr_eq(types, chunk.metadata()))
        };
        self.loaded.as_ref().filter(replaces).cloned()
    }

    fn check_time(&mut self, chunk: &Chunk, findings: &mut Findings) {
        let header = chunk.header();
        let has_events = chunk.tallies().iter().any(|tally| tally.type_id.is_event());
        if !self.starts.insert(header.start_nanos) && has_events {
            let at = ChunkOffset(ChunkHeader::START_NANOS_AT as u32);
            findings.add(chunk, &SAME_START, Subject::Chunk, at, || "an earlier chunk has the same start time".into());
        }
        let first = *self.first.get_or_insert(*header);
        let end_ticks = header
            .start_ticks
            .0
            .saturating_add((header.duration_nanos as f64 * header.ticks_per_second as f64 / 1e9) as i64);
        let gap = |clock: Clock, ticks| clock.epoch_nanos(ticks).abs_diff(chunk.clock().epoch_nanos(ticks));
        let gap = gap(first.clock(), header.start_ticks).max(gap(first.clock(), jfr_core::model::Ticks(end_ticks)));
        let elapsed = header.start_nanos.abs_diff(first.start_nanos);
        if has_events && gap > CLOCK_TOLERANCE_NANOS + elapsed / CLOCK_DRIFT_ONE_IN {
            let message = || format!("by the first chunk's clock, its times are off by {:.3} s", gap as f64 / 1e9);
            findings.add(chunk, &CLOCK, Subject::Chunk, ChunkOffset(ChunkHeader::START_TICKS_AT as u32), message);
        }
    }

    fn check_metadata_id(&mut self, chunk: &Chunk, findings: &mut Findings) {
        let metadata = chunk.metadata();
        let Some((id, loaded)) = self.loaded.as_ref().filter(|(id, _)| *id == chunk.metadata_id()) else {
            self.loaded = Some((chunk.metadata_id(), Arc::clone(metadata)));
            return;
        };
        if Arc::ptr_eq(loaded, metadata) {
            return;
        }
        let present = usage::types_present(chunk);
        for ty in metadata.types().iter().filter(|ty| present[ty.index().get()]) {
            let shape = |metadata: &Metadata, ty: &Type| {
                let fields =
                    ty.fields().iter().map(|field| (metadata[field.ty()].id(), field.is_pooled(), field.is_array()));
                fields.collect::<Vec<_>>()
            };
            let old = loaded.type_by_id(ty.id());
            if old.is_none_or(|old| old.name() != ty.name() || shape(loaded, old) != shape(metadata, ty)) {
                // Checkpoints are read to the byte, so a pool that is misread is fatal.
                let fatal = Readers::JDK_17_UP.when(!chunk.pools()[ty.index()].constants().is_empty());
                let mut breach = METADATA_ID.with(METADATA_ID.impact.with(Effect::Rejects, fatal));
                if *id == 0 && chunk.header().version <= HOTSPOT_11 && ty.is_event() && old.is_none() {
                    breach.severity = Severity::Warning;
                }
                let message = || format!("the type is new or changed, but the metadata id is still {id}");
                findings.add(chunk, breach, ty, chunk.metadata_record().start, message);
            }
        }
    }

    fn remember_types(&mut self, metadata: &Arc<Metadata>) {
        self.remembered = Some(Arc::clone(metadata));
        for field in metadata.types().iter().flat_map(Type::fields).filter(|field| field.is_pooled()) {
            let ty = &metadata[field.ty()];
            self.pool_types.entry(ty.id()).or_insert_with(|| (ty.name().into(), usage::has_java_class(ty)));
        }
        // Strings get a pool afresh, whether or not a field refers to it.
        if let Some(strings) = metadata.string_type().map(|ty| &metadata[ty]) {
            self.pool_types.insert(strings.id(), (strings.name().into(), false));
        }
        for ty in metadata.event_types() {
            let names = || ty.fields().iter().map(|field| field.name().into()).collect();
            self.event_fields.entry(ty.name().into()).or_insert_with(names);
        }
    }

    fn check_event_fields(&self, chunk: &Chunk, findings: &mut Findings) {
        for ty in chunk.tallies().iter().filter_map(|tally| chunk.metadata().event_type(tally.type_id)) {
            let names = ty.fields().iter().map(|field| field.name());
            if self.event_fields.get(ty.name()).is_some_and(|known| !known.iter().eq(names)) {
                let message = || "an earlier chunk declares the type with other fields".into();
                findings.add(chunk, &FIELDS, ty, chunk.metadata_offset(ty.position()), message);
            }
        }
    }

    fn check_pool_types(&self, previous: &Chunk, chunk: &Chunk, findings: &mut Findings) {
        // A constant whose id the previous chunk had under the same type id is not read again.
        let has_fresh_constants = |ty: &Type| {
            let old = previous.metadata().type_by_id(ty.id()).map(|old| &previous.pools()[old.index()]);
            chunk.pools()[ty.index()]
                .constants()
                .iter()
                .any(|constant| old.is_none_or(|old| old.get(constant.id).is_none()))
        };
        let types = chunk.metadata().types();
        for ty in types {
            let Some(first) = chunk.pools()[ty.index()].constants().first() else { continue };
            let Some((old_name, had_class)) = self.pool_types.get(&ty.id()).filter(|(name, _)| name != ty.name())
            else {
                continue;
            };
            let is_text = ty.is_simple() || matches!(ty.kind(), TypeKind::Primitive(_));
            let in_frames = matches!(ty.known(), Some(Known::Method | Known::Class));
            let new_stacks = || types.iter().any(|ty| ty.known() == Some(Known::StackTrace) && has_fresh_constants(ty));
            let effect = if is_text && *had_class && has_fresh_constants(ty) && ty.is_simple() {
                Some(Effect::Rejects)
            } else {
                (in_frames && new_stacks()).then_some(Effect::FailsOnUse)
            };
            let breach = effect.map_or((&TYPE_ID).into(), |effect| Breach {
                severity: Severity::Error,
                ..TYPE_ID.with(TYPE_ID.impact.with(effect, Readers::JDK_17_UP))
            });
            let message = || format!("type id {} belonged to {} in an earlier chunk", ty.id(), excerpt(old_name));
            findings.add(chunk, breach, ty, first.start, message);
        }
    }
}

fn check_constants(previous: Side<'_>, current: Side<'_>, findings: &mut Findings) {
    let mut comparison = Comparison::new(previous, current);
    let (previous, chunk) = (previous.0, current.0);
    for ty in chunk.metadata().types().iter().filter(|ty| !constants::changes_by_design(ty)) {
        let pool = &chunk.pools()[ty.index()];
        let Some(old_type) = previous.metadata().type_by_id(ty.id()).filter(|old| old.name() == ty.name()) else {
            continue;
        };
        let old_pool = &previous.pools()[old_type.index()];
        for (position, constant) in pool.in_force() {
            if let Some(old) = old_pool.position(constant.id)
                && !comparison.same([(old_type.index(), old), (ty.index(), position)])
            {
                let other = previous.file_offset(old_pool.constants()[old].start);
                let message =
                    || format!("constant {} had another value in the chunk before, at offset {other}", constant.id);
                findings.add(chunk, &CONSTANT_ID, ty, constant.start, message);
            }
        }
    }
}
