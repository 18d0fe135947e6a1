//! The snapshot's list of event types.

use std::collections::BTreeMap;

use jfr_core::Chunk;
use jfr_core::model::{DataUnit, Field, Metadata, Primitive, Unit};

use super::Snapshot;
use super::names::escaped;

/// By name and fields: whether there are events.
#[derive(Default)]
pub(super) struct Types(BTreeMap<(String, String), bool>);

impl Types {
    pub fn of(chunk: &Chunk, options: &Snapshot) -> Self {
        let (metadata, mut types) = (chunk.metadata(), Self::default());
        let present: foldhash::HashSet<_> = chunk.tallies().iter().map(|tally| tally.type_id).collect();
        for ty in metadata.event_types().filter(|ty| options.shows_type(ty)) {
            let fields = ty.fields().iter().map(|field| declaration(metadata, field)).collect();
            *types.0.entry((escaped(ty.name()), fields)).or_default() |= present.contains(&ty.id());
        }
        types
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(ty, occurs)| *self.0.entry(ty).or_default() |= occurs);
    }

    /// Types without events belong to the shape, but would bury a list of events.
    pub fn write(&self, text: &mut String, with_unused: bool) {
        for ((name, fields), occurs) in self.0.iter().filter(|(_, occurs)| **occurs || with_unused) {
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
