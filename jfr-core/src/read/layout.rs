//! Finds a chunk's records by hopping from size to size.

use std::ops::Range;

use foldhash::HashMap;

use super::cursor::{Cursor, Integers};
use crate::ErrorKind;
use crate::model::{ChunkHeader, ChunkOffset, TypeId};

/// One record: metadata, a checkpoint or an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Record {
    /// The type id.
    pub type_id: TypeId,
    /// Where its size stands.
    pub start: ChunkOffset,
    /// Where the bytes after the size and the type id start.
    pub payload: ChunkOffset,
    /// Where the next record starts.
    pub end: ChunkOffset,
}

impl Record {
    /// The size in bytes, the size field included.
    pub fn size(&self) -> u32 {
        self.end.0 - self.start.0
    }

    /// The record at the cursor, which moves on to the next, if its size is possible.
    #[inline(always)]
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        let mut head = *cursor;
        let size = head.small_integer(4);
        let type_id = TypeId(head.small_integer(8));
        let start = cursor.at;
        if size < (head.at - start) as u64 || size > cursor.end.checked_sub(start)? as u64 {
            return None;
        }
        cursor.at += size as usize;
        let [start, payload, end] = [start, head.at, cursor.at].map(ChunkOffset::new);
        Some(Self { type_id, start, payload, end })
    }

    /// The record that an offset in the header, or a link, names.
    pub(crate) fn at(bytes: &[u8], offset: i64, integers: Integers) -> Option<Self> {
        let offset = usize::try_from(offset).ok().filter(|offset| (ChunkHeader::SIZE..bytes.len()).contains(offset))?;
        Self::read(&mut Cursor::new(bytes, offset, integers))
    }

    /// Why there is no record at the cursor.
    pub(super) fn defect(mut cursor: Cursor<'_>, skipped: usize) -> ErrorKind {
        let room = cursor.end - cursor.at;
        let (size, skipped) = (cursor.small_integer(4) as i64, skipped as u32);
        if size > room as i64 {
            ErrorKind::RecordPastEnd { size: size as u64, skipped }
        } else {
            ErrorKind::RecordSize { size, skipped }
        }
    }
}

/// A run of whole records. Segments are small enough to share a chunk's events among threads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Segment(pub(super) Range<usize>);

/// The records of a [`Segment`].
#[derive(Clone)]
pub struct Records<'a>(pub(super) Cursor<'a>);

impl Iterator for Records<'_> {
    type Item = Record;

    #[inline(always)]
    fn next(&mut self) -> Option<Record> {
        Record::read(&mut self.0)
    }
}

/// The records of one type id in a chunk.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    /// The id, which the metadata may not declare.
    pub type_id: TypeId,
    /// How many there are.
    pub count: u64,
    /// Their sizes together.
    pub bytes: u64,
    /// Where the first starts.
    pub first: ChunkOffset,
}

#[derive(Default)]
pub(super) struct Layout {
    /// Every event lies in one of these.
    pub segments: Vec<Segment>,
    pub checkpoints: Vec<Record>,
    pub metadata: Vec<Record>,
    /// In the order of first occurrence.
    pub tallies: Vec<Tally>,
}

impl Layout {
    /// The records up to the first impossible size, and where that is.
    pub fn scan(bytes: &[u8], integers: Integers) -> (Self, Option<usize>) {
        let mut builder = LayoutBuilder::default();
        let stop = match integers {
            // A constant lets the compiler drop the other encoding from the loop.
            Integers::Varint => builder.add_all(Cursor::new(bytes, ChunkHeader::SIZE, Integers::Varint)),
            Integers::Fixed => builder.add_all(Cursor::new(bytes, ChunkHeader::SIZE, Integers::Fixed)),
        };
        (builder.finish(), (stop < bytes.len()).then_some(stop))
    }
}

pub(super) struct LayoutBuilder {
    layout: Layout,
    /// The tally last used for each residue of the type id, to keep hashing out of the loop.
    recent: Box<[Tally; Self::RECENT]>,
    tallies: HashMap<TypeId, Tally>,
}

impl Default for LayoutBuilder {
    fn default() -> Self {
        Self { layout: Layout::default(), recent: Box::new([Tally::default(); _]), tallies: HashMap::default() }
    }
}

impl LayoutBuilder {
    const RECENT: usize = 256;
    const SEGMENT_BYTES: usize = 256 << 10;

    /// Adds the records from the cursor to its end, and returns where they stop.
    #[inline(always)]
    pub fn add_all(&mut self, mut cursor: Cursor<'_>) -> usize {
        let mut start = cursor.at;
        while let Some(record) = Record::read(&mut cursor) {
            let slot = record.type_id.0 as usize % Self::RECENT;
            if self.recent[slot].type_id != record.type_id || !record.type_id.is_event() {
                self.switch(slot, record);
            }
            self.recent[slot].count += 1;
            self.recent[slot].bytes += u64::from(record.size());
            if cursor.at - start >= Self::SEGMENT_BYTES {
                self.layout.segments.push(Segment(start..cursor.at));
                start = cursor.at;
            }
        }
        if start < cursor.at {
            self.layout.segments.push(Segment(start..cursor.at));
        }
        cursor.at
    }

    #[cold]
    fn switch(&mut self, slot: usize, record: Record) {
        match record.type_id {
            TypeId::METADATA => self.layout.metadata.push(record),
            TypeId::CHECKPOINT => self.layout.checkpoints.push(record),
            _ => {}
        }
        let fresh = Tally { type_id: record.type_id, count: 0, bytes: 0, first: record.start };
        let old = std::mem::replace(&mut self.recent[slot], fresh);
        self.keep(old);
    }

    fn keep(&mut self, tally: Tally) {
        if tally.count > 0 {
            let total = self.tallies.entry(tally.type_id).or_insert(Tally { count: 0, bytes: 0, ..tally });
            total.count += tally.count;
            total.bytes += tally.bytes;
        }
    }

    pub fn finish(mut self) -> Layout {
        for slot in 0..Self::RECENT {
            self.keep(self.recent[slot]);
        }
        self.layout.tallies = self.tallies.into_values().collect();
        self.layout.tallies.sort_unstable_by_key(|tally| tally.first);
        self.layout
    }
}
