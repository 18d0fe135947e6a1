//! The snapshot's list of event types.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use jfr_core::Chunk;
use jfr_core::model::{DataUnit, Field, Metadata, Primitive, TypeId, Unit};

use super::Snapshot;
use super::names::escaped;

/// What a chunk declares, and the types of its records.
pub(super) struct Declared(Arc<Metadata>, Vec<TypeId>);

impl Declared {
    pub fn of(chunk: &Chunk) -> Self {
        Self(Arc::clone(chunk.metadata()), chunk.tallies().iter().map(|tally| tally.type_id).collect())
    }
}

#[derive(Default)]
pub(super) struct Types {
    /// By name and fields: whether there are events.
    all: BTreeMap<(String, String), bool>,
    /// The last chunk's types, and those of them that are entered with events. The next mostly has the same.
    last: Option<(Arc<Metadata>, HashSet<TypeId>)>,
}

impl Types {
    pub fn add(&mut self, Declared(metadata, mut present): Declared, options: &Snapshot) {
        let last = self.last.take().filter(|(last, _)| Arc::ptr_eq(last, &metadata));
        let is_known = last.is_some();
        let mut entered = last.map(|(_, entered)| entered).unwrap_or_default();
        present.retain(|id| entered.insert(*id));
        if !is_known || !present.is_empty() {
            for ty in metadata.event_types().filter(|ty| options.shows_type(ty)) {
                let fields = ty.fields().iter().map(|field| declaration(&metadata, field)).collect();
                *self.all.entry((escaped(ty.name()).into(), fields)).or_default() |= entered.contains(&ty.id());
            }
        }
        self.last = Some((metadata, entered));
    }

    /// Types without events belong to the shape, but would bury a list of events.
    pub fn write(&self, text: &mut String, with_unused: bool) {
        for ((name, fields), occurs) in self.all.iter().filter(|(_, occurs)| **occurs || with_unused) {
            *text += &format!("\ntype {name}{}\n{fields}", if *occurs { "" } else { " (no events)" });
        }
    }
}

fn declaration(metadata: &Metadata, field: &Field) -> String {
    let ty = &metadata[field.ty()];
    let ty = if ty.known().is_some() || ty.name() == Primitive::String.name() { ty.simple_name() } else { ty.name() };
    let unit = match field.unit() {
        None => "",
        Some(Unit::Timestamp(_)) => " timestamp",
        Some(Unit::Timespan(_)) => " timespan",
        Some(Unit::Percentage) => " percentage",
        Some(Unit::Data(DataUnit::Bytes)) => " bytes",
        Some(Unit::Data(DataUnit::Bits)) => " bits",
        Some(Unit::DataRate(DataUnit::Bytes)) => " bytes/s",
        Some(Unit::DataRate(DataUnit::Bits)) => " bits/s",
        Some(Unit::Address) => " address",
        Some(Unit::Frequency) => " hertz",
    };
    let (sign, brackets) =
        (if field.is_unsigned() { "unsigned " } else { "" }, if field.is_array() { "[]" } else { "" });
    format!("  {}: {sign}{}{brackets}{unit}\n", escaped(field.name()), escaped(ty))
}
