//! The bytes of one constant, or of one place.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::str::FromStr;

use jfr_core::model::names::names_type;
use jfr_core::model::{ConstantId, FileOffset};
use jfr_validate::render::{pieces, printable};

use super::{Part, View, parse_number};
use crate::filter::suggestion;

/// Such as `StackTrace:17`.
#[derive(Debug, Clone)]
pub struct ConstantName {
    ty: String,
    id: ConstantId,
}

impl FromStr for ConstantName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.rsplit_once(':').and_then(|(ty, id)| Some((ty, parse_number(id).ok()?)));
        let (ty, id) = parts.ok_or("expected a type and an id, as in StackTrace:17")?;
        Ok(Self { ty: ty.into(), id: ConstantId(id) })
    }
}

/// Shows each entry with the id, in every chunk.
pub struct ConstantLookup {
    name: ConstantName,
    found: bool,
    /// The types that have constants, for a hint.
    pools: BTreeSet<String>,
}

impl ConstantLookup {
    pub fn new(name: ConstantName) -> Self {
        Self { name, found: false, pools: BTreeSet::new() }
    }
}

impl View for ConstantLookup {
    fn show(&mut self, part: &Part, out: &mut dyn Write) -> io::Result<()> {
        let Ok(chunk) = &part.chunk else { return Ok(()) };
        for ty in chunk.metadata().types() {
            let pool = &chunk.pools()[ty.index()];
            self.pools.extend(pool.constants().first().map(|_| ty.name().into()));
            if !names_type(&self.name.ty, ty.name()) {
                continue;
            }
            for constant in pool.constants().iter().filter(|constant| constant.id == self.name.id) {
                self.found = true;
                let (index, len) = (chunk.index(), constant.end.get() - constant.start.get());
                let hidden = if pool.get(constant.id) == Some(constant) { "" } else { "; another entry hides it" };
                let name = printable(ty.name());
                writeln!(out, "chunk {index}: constant {} of {name}, {len} bytes{hidden}", constant.id)?;
                let value = chunk.anatomy().pieces(chunk.file_offset(constant.start), 0, len.saturating_sub(1));
                write!(out, "{}", pieces(&value, None))?;
            }
        }
        Ok(())
    }

    fn lacking(&self, _: FileOffset) -> Option<String> {
        let (ConstantName { ty, id }, pools) = (&self.name, self.pools.iter().map(String::as_str));
        (!self.found).then(|| match pools.clone().find(|name| names_type(ty, name)) {
            Some(name) => format!("{name} has no constant {id}"),
            None => format!("there is no pool of '{ty}'{}", suggestion(ty, pools)),
        })
    }
}

/// Shows the record at an offset.
pub struct Place {
    at: FileOffset,
    /// What there is to say if no later part starts before the offset.
    text: String,
}

impl Place {
    /// On each side of the offset.
    const CONTEXT_BYTES: usize = 48;

    pub fn new(at: FileOffset) -> Self {
        Self { at, text: String::new() }
    }
}

impl View for Place {
    fn show(&mut self, part: &Part, _: &mut dyn Write) -> io::Result<()> {
        if part.offset() <= self.at {
            let near = |at| part.anatomy().map(|anatomy| anatomy.pieces(at, Self::CONTEXT_BYTES, Self::CONTEXT_BYTES));
            let unread = part.unread.as_ref().and_then(|unread| unread.records()).into_iter().flatten();
            let mut records = part.chunk.iter().flat_map(|chunk| chunk.records()).chain(unread);
            let record = records.find(|record| part.file_offset(record.end) > self.at.0);
            let record = record.filter(|record| part.file_offset(record.start) <= self.at.0).map(|record| {
                let (start, name) = (part.file_offset(record.start), part.record_name(record.type_id));
                format!("record at offset {start}, {} bytes: {name}\n", record.size())
            });
            let bytes = pieces(&near(self.at).unwrap_or_default(), Some(self.at.0));
            self.text = format!("{}\n{}{bytes}", part.title(), record.unwrap_or_default());
        }
        Ok(())
    }

    fn lacking(&self, end: FileOffset) -> Option<String> {
        (self.at >= end).then(|| format!("offset {} lies past the end, at {end}", self.at))
    }

    fn finish(&mut self, _: FileOffset, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes())
    }
}
