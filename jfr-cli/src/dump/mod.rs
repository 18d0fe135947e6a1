//! The views of `jfrtool dump`.

mod lists;
mod lookup;
mod overview;

use std::io::{self, Write};
use std::num::ParseIntError;

use jfr_core::model::{ChunkHeader, ChunkOffset, FileOffset, TypeId};
use jfr_core::read::{Anatomy, Checkpoint, PoolSection, Stretch};
use jfr_core::source::Decoded;
use jfr_core::{Chunk, Error};
use jfr_validate::render::printable;

pub use lists::{Checkpoints, Records};
pub use lookup::{ConstantLookup, ConstantName, Place};
pub use overview::Overview;

/// One way to look at a file. Each write must be of whole lines.
pub trait View {
    /// Called for each part, in file order.
    fn show(&mut self, part: &Part, out: &mut dyn Write) -> io::Result<()>;

    /// What was asked for and is not in the input, which ends at `end`.
    fn lacking(&self, _end: FileOffset) -> Option<String> {
        None
    }

    /// Called after the last part.
    fn finish(&mut self, _end: FileOffset, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }
}

/// A chunk, readable or not, or bytes that belong to none.
pub struct Part {
    chunk: Result<Chunk, Vec<Error>>,
    header: Option<ChunkHeader>,
    unread: Option<Stretch>,
    pub stored: u64,
}

impl Part {
    pub fn new(Decoded { chunk, header, unread, stored, .. }: Decoded) -> Self {
        // Damage in the checkpoints is known only once they are indexed.
        let _ = chunk.as_ref().map(Chunk::pools);
        Self { chunk, header, unread, stored }
    }

    pub fn index(&self) -> Option<usize> {
        self.chunk.as_ref().map_or_else(|problems| problems.first()?.chunk(), |chunk| Some(chunk.index()))
    }

    pub fn problems(&self) -> impl Iterator<Item = &Error> {
        self.chunk.iter().flat_map(Chunk::problems).chain(self.chunk.as_ref().err().into_iter().flatten())
    }

    fn anatomy(&self) -> Option<Anatomy<'_>> {
        self.chunk.as_ref().ok().map(Chunk::anatomy).or_else(|| self.unread.as_ref().map(Stretch::anatomy))
    }

    fn offset(&self) -> FileOffset {
        let of_problem = || self.problems().next()?.offset();
        self.anatomy().map(|anatomy| anatomy.offset()).or_else(of_problem).unwrap_or_default()
    }

    fn file_offset(&self, offset: ChunkOffset) -> u64 {
        self.offset().0 + u64::from(offset.0)
    }

    /// The size of a chunk.
    fn len(&self) -> Option<usize> {
        let unread = self.unread.as_ref().filter(|_| self.header.is_some());
        self.chunk.as_ref().ok().map(Chunk::bytes).or(unread.map(Stretch::bytes)).map(<[u8]>::len)
    }

    fn title(&self) -> String {
        let name = self.index().map_or("no chunk".into(), |index| format!("chunk {index}"));
        let len = self.len().map(|len| format!(", {len} bytes")).unwrap_or_default();
        let state = if self.index().is_some() && self.chunk.is_err() { ", unreadable" } else { "" };
        format!("{name} at offset {}{len}{state}", self.offset())
    }

    fn record_name(&self, id: TypeId) -> String {
        match (id, self.chunk.as_ref().ok().and_then(|chunk| chunk.metadata().event_type(id))) {
            (TypeId::METADATA, _) => "(metadata)".into(),
            (TypeId::CHECKPOINT, _) => "(checkpoint)".into(),
            (_, Some(ty)) => printable(ty.name()),
            (_, None) => format!("(unknown type {id})"),
        }
    }
}

/// Each pool of a checkpoint with its size, which takes in whatever is unreadable or unused after it.
fn sized_pools(checkpoint: &Checkpoint) -> impl Iterator<Item = (&PoolSection, u64)> {
    let ends = checkpoint.pools.iter().skip(1).map(|next| next.start).chain([checkpoint.record.end]);
    checkpoint.pools.iter().zip(ends).map(|(pool, end)| (pool, u64::from(end.0 - pool.start.0)))
}

/// Decimal, or hexadecimal after `0x`. A negative number stands for its bits.
pub fn parse_number(text: &str) -> Result<u64, ParseIntError> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse().or_else(|_| text.parse().map(i64::cast_unsigned)),
    }
}
