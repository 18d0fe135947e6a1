//! Reads the output of `scrub` again, as a stranger would, and looks for what should be gone.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{anyhow, bail};
use jfr_core::model::{ChunkOffset, Field, Type};
use jfr_core::read::{Observer, Segment, StoredString};
use jfr_core::rewrite::{Edit, STAND_INS};
use jfr_core::source::Source;
use jfr_core::{Chunk, schema};
use rayon::prelude::*;

use super::pass;
use super::redact::{Kind, MARK};
use super::scrubber::{Scrubber, kind_of};
use crate::last_types::LastTypes;

/// Returns the excluded threads that other threads' events still name. It never quotes what it finds.
pub fn search(output: Source, scrubber: &Scrubber) -> anyhow::Result<BTreeSet<String>> {
    let own = scrubber.clone();
    let searched = pass::map_chunks(output.map(|raw| ((), raw)), move |chunk| {
        in_chunk(&chunk, &own).map(|()| (Arc::clone(chunk.metadata()), own.selection.excluded_threads(&chunk)))
    });
    let (mut threads, mut last) = (BTreeSet::new(), LastTypes::default());
    for ((), result) in searched {
        let (metadata, names) = result??;
        threads.extend(names);
        if !scrubber.redactor.is_empty() && last.change_to(&metadata) {
            let is_left = |word: &String| !scrubber.redactor.left_in(word, Kind::Plain).is_empty();
            if schema::own_words(&metadata).iter().any(is_left) {
                bail!("matching text is left in the declaration of a type");
            }
        }
    }
    Ok(threads)
}

fn in_chunk(chunk: &Chunk, scrubber: &Scrubber) -> anyhow::Result<()> {
    let metadata = chunk.metadata();
    // Redaction may have changed the names that the options were matched against.
    let is_as_read = |ty: &&Type| !scrubber.has_redacted() || ty.name().starts_with("jdk.");
    let types = chunk.tallies().iter().filter_map(|tally| metadata.event_type(tally.type_id));
    if let Some(ty) = types.filter(is_as_read).find(|ty| !scrubber.keeps_type(ty)) {
        bail!("{} events are left", ty.name());
    }
    if !scrubber.has_redacted() {
        chunk.segments().par_iter().try_for_each(|segment| threads_in(chunk, segment, scrubber))?;
    }
    if scrubber.redactor.is_empty() {
        return Ok(());
    }
    let fields = metadata.types().iter().flat_map(Type::fields);
    let blanked: Vec<usize> = fields.filter(|field| scrubber.blanks(metadata, field)).map(Field::serial).collect();
    let has_text: Vec<bool> = metadata.types().iter().map(|ty| metadata.may_hold_text(ty)).collect();
    for ty in metadata.types().iter().filter(|ty| has_text[ty.index().get()]) {
        chunk.pools()[ty.index()].constants().par_chunks(4096).try_for_each(|constants| {
            let mut finder = Finder { chunk, scrubber, blanked: &blanked, found: false };
            constants.iter().for_each(|constant| chunk.observe_constant(ty, constant, &mut finder));
            finder.verdict(ty)
        })?;
    }
    let searched = |id| metadata.event_type(id).filter(|ty| has_text[ty.index().get()]);
    let is_searched = |segment: &&Segment| {
        let mut events = chunk.events_in(std::slice::from_ref(*segment)).of_types(|ty| has_text[ty.index().get()]);
        events.next().is_some()
    };
    chunk.segments().par_iter().filter(is_searched).try_for_each(|segment| {
        let mut finder = Finder { chunk, scrubber, blanked: &blanked, found: false };
        for record in chunk.records_in(segment) {
            if let Some(ty) = searched(record.type_id) {
                chunk.observe_event(ty, record, &mut finder)?;
                finder.verdict(ty)?;
            }
        }
        Ok(())
    })
}

fn threads_in(chunk: &Chunk, segment: &Segment, scrubber: &Scrubber) -> anyhow::Result<()> {
    let Some(mut keeps) = scrubber.filter(chunk) else { return Ok(()) };
    chunk.events_in(std::slice::from_ref(segment)).try_for_each(|event| {
        let event = event?;
        keeps(&event).then_some(()).ok_or_else(|| anyhow!("a {} event of a removed thread is left", event.name()))
    })
}

struct Finder<'a> {
    chunk: &'a Chunk,
    scrubber: &'a Scrubber,
    /// The serials of the fields that may hold only the mark.
    blanked: &'a [usize],
    found: bool,
}

impl Finder<'_> {
    fn verdict(&self, ty: &Type) -> anyhow::Result<()> {
        if self.found { Err(anyhow!("matching text is left in a {}", ty.name())) } else { Ok(()) }
    }
}

impl<'a> Observer<'a> for Finder<'a> {
    fn string(&mut self, field: Option<&'a Field>, string: StoredString<'a>, _: ChunkOffset) {
        let metadata = self.chunk.metadata();
        let is_blanked = || field.is_some_and(|field| self.blanked.contains(&field.serial()));
        match string {
            StoredString::Text(text) if is_blanked() => self.found |= text != MARK,
            StoredString::Text(text) if self.scrubber.clues.point_to(text) => {
                let (text, kind) =
                    (text.to_str(), field.map_or(Kind::Plain, |field| kind_of(&metadata[field.owner()])));
                self.found |= !self.scrubber.redactor.left_in(&text, kind).is_empty() && !STAND_INS.contains(&&*text);
            }
            StoredString::Pooled(id) if is_blanked() => {
                let text = metadata.string_type().and_then(|strings| self.chunk.constant(strings, id).as_text());
                self.found |= text.is_some_and(|text| text != MARK);
            }
            _ => {}
        }
    }
}
