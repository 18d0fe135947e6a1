//! The event types of recordings with their counts and fields: `view types`, `SHOW EVENTS` and `SHOW FIELDS`.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jfr_core::Chunk;
use jfr_core::model::names::{names_type, simple_name};
use jfr_core::model::{Annotation, Metadata, Type, TypeIndex};

use super::cell::{Cell, Family};
use super::input::binding::is_experimental;
use super::render::in_columns;
use super::run::Recordings;
use super::shape::Shape;
use super::syntax::{Mistake, Name};
use super::table::Table;
use super::time::Window;
use crate::filter::suggestion;
use crate::last_types::LastTypes;

/// By name, in the order of their declaration.
#[derive(Default)]
pub struct Census(IndexMap<String, Entry, RandomState>);

struct Entry {
    count: u64,
    is_experimental: bool,
    /// The name, type and label of each field.
    fields: Vec<[String; 3]>,
}

impl Census {
    /// None if no chunk can be read.
    pub fn take(recordings: &mut Recordings) -> anyhow::Result<Option<Self>> {
        let (mut census, mut previous) = (Self::default(), LastTypes::default());
        let job = |chunk: &Chunk, _, window: Option<&Window>, _: &mut _| {
            (Arc::clone(chunk.metadata()), counts(chunk, window))
        };
        recordings.each_chunk(false, job, |(metadata, counts)| {
            if previous.change_to(&metadata) {
                for ty in metadata.event_types() {
                    census.0.entry(ty.name().into()).or_insert_with(|| Entry::new(&metadata, ty));
                }
            }
            counts.into_iter().for_each(|(ty, count)| census.0[metadata[ty].name()].count += count);
        })?;
        Ok(previous.exist().then_some(census))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The JDK's listing, which leaves out experimental types.
    pub fn listing(&self) -> String {
        let item = |(name, entry): (&String, &Entry)| match entry.count {
            0 => simple_name(name).to_string(),
            count => format!("{} ({count})", simple_name(name)),
        };
        let items = self.0.iter().filter(|(_, entry)| !entry.is_experimental).map(item).collect();
        format!("Event Types (number of events):\n\n{}", in_columns(items, 2))
    }

    pub fn types(&self) -> Table {
        let mut types: Vec<_> = self.0.iter().collect();
        types.sort_by_key(|(name, _)| *name);
        Table::of([("name", Shape::of(Family::Text, "")), ("count", Shape::of(Family::Number, ""))], |lexicon| {
            types
                .into_iter()
                .map(|(name, entry)| [lexicon.intern_text(name), Cell::whole(entry.count.into())])
                .collect()
        })
    }

    pub fn fields(&self, wanted: &Name) -> Result<Table, Mistake> {
        let types: Vec<_> = self.0.iter().filter(|(name, _)| names_type(&wanted.text, name)).collect();
        if types.is_empty() {
            let message = format!("there is no event type '{}'{}", wanted.text, suggestion(&wanted.text, self.names()));
            return Err(Mistake::new(message, &wanted.span));
        }
        Ok(Table::of(["event", "field", "type", "label"].map(|name| (name, Shape::of(Family::Text, ""))), |lexicon| {
            let fields =
                types.into_iter().flat_map(|(event, entry)| entry.fields.iter().map(move |field| (event, field)));
            fields
                .map(|(event, [name, ty, label])| [event, name, ty, label].map(|text| lexicon.intern_text(text)))
                .collect()
        }))
    }
}

impl Entry {
    fn new(metadata: &Metadata, ty: &Type) -> Self {
        let fields = ty.fields().iter().map(|field| {
            let label = field.annotation(Annotation::LABEL).and_then(Annotation::value).unwrap_or_default();
            let brackets = if field.is_array() { "[]" } else { "" };
            [field.name().into(), [metadata[field.ty()].simple_name(), brackets].concat(), label.into()]
        });
        Self { count: 0, is_experimental: is_experimental(ty), fields: fields.collect() }
    }
}

fn counts(chunk: &Chunk, window: Option<&Window>) -> Vec<(TypeIndex, u64)> {
    let Some(window) = window else {
        let tallies = chunk.tallies().iter();
        return tallies
            .filter_map(|tally| Some((chunk.metadata().event_type(tally.type_id)?.index(), tally.count)))
            .collect();
    };
    let mut counts: Vec<_> = chunk.metadata().types().iter().map(|ty| (ty.index(), 0)).collect();
    let events = chunk.events().flatten().filter(|event| window.contains(&event.start_time()));
    events.for_each(|event| counts[event.ty().index().get()].1 += 1);
    counts.retain(|(_, count)| *count > 0);
    counts
}
