//! Goes over a chunk's records as a reader does that believes every size and checks no record's bounds.

use foldhash::HashSet;

use super::cursor::FaultKind;
use super::walk::Walker;
use crate::model::{ChunkHeader, ChunkOffset, TypeId};
use crate::{Chunk, ErrorKind};

/// Where a reader looks for the record after an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    /// Where the event's size says.
    BySize,
    /// After its last field.
    ByFields,
    /// Likewise, and it keeps only 32 bits of any other record's size.
    ByFieldsOrIntSize,
}

/// How [`Chunk::read_trustingly`] ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// At the chunk's end or beyond it. The reader fails unless the input goes on to `reach`, from the chunk's start.
    #[allow(missing_docs, reason = "described above")]
    Leaves { reach: u64 },
    /// At something that cannot be read.
    Fails(ErrorKind),
    /// It comes back to a record that it has read.
    Loops,
}

impl Chunk {
    /// Fields may overlap later records many times over; past this many times the chunk's size, the rest is skipped.
    const TRUSTING_EFFORT: usize = 16;

    /// Where the real readers end up among damaged records, and at which record.
    pub fn read_trustingly(&self, stride: Stride) -> (Ending, ChunkOffset) {
        let (len, metadata) = (self.bytes().len(), &**self.metadata());
        let mut budget = Self::TRUSTING_EFFORT * len;
        let mut turned_back = HashSet::default();
        let (mut at, mut reach, mut furthest) = (ChunkHeader::SIZE, len as u64, ChunkOffset(0));
        while at < len && budget > 0 {
            let (start, mut cursor) = (ChunkOffset::new(at), self.cursor(at));
            let size = cursor.integer(4) as i64;
            let size = if stride == Stride::ByFieldsOrIntSize { (size as i32).into() } else { size };
            let ty = metadata.event_type(TypeId(cursor.long()));
            let mut next = (at as i64).wrapping_add(size);
            let impossible = (Ending::Fails(ErrorKind::RecordSize { size, skipped: 0 }), start);
            if size == 0 {
                return impossible;
            }
            let mut walker = Walker::unobserved(metadata, cursor);
            let read = match ty.map(|ty| walker.value(ty)) {
                None | Some(Ok(())) => walker.cursor.at,
                Some(Err(fault)) => match fault.kind {
                    FaultKind::Overrun => walker.cursor.at.max(len + 1),
                    FaultKind::Length(items) if items > 0 => fault.at + items as usize + 1,
                    kind => return (Ending::Fails(kind.into()), start),
                },
            };
            if ty.is_some() && stride != Stride::BySize {
                next = read as i64;
            }
            if next < 0 {
                return impossible;
            }
            if next <= at as i64 && !turned_back.insert(at) {
                return (Ending::Loops, start);
            }
            if read.max(next as usize) as u64 > reach {
                (reach, furthest) = (read.max(next as usize) as u64, start);
            }
            budget = budget.saturating_sub(walker.cursor.at - at);
            at = next as usize;
        }
        (Ending::Leaves { reach }, furthest)
    }
}
