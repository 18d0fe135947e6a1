//! Finds a chunk's records by hopping from size to size.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::cursor::{Cursor, Integers};
use super::{checkpoint, varint};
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
        let word = u32::from_le_bytes(varint::load(cursor.bytes, cursor.at));
        // Nearly always, the size takes one byte and the type id one or two.
        let (size, type_id) = if word & 0x80 == 0 && !word & 0x80_8000 != 0 && cursor.integers == Integers::Varint {
            let two_bytes = word >> 15 & 1;
            head.at += 2 + two_bytes as usize;
            (u64::from(word & 0x7f), TypeId((word >> 8 & 0x7f | word >> 9 & 0x3f80 & two_bytes.wrapping_neg()).into()))
        } else {
            (head.integer(4), TypeId(head.integer(8)))
        };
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
pub struct Segment {
    pub(super) range: Range<usize>,
    pub(super) slots: Slots,
}

/// One bit for each residue of a type id, so that segments without a wanted type can be passed over.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Slots([u64; SLOTS / 64]);

const SLOTS: usize = 256;

impl Slots {
    pub const ALL: Self = Self([u64::MAX; _]);

    pub fn insert(&mut self, id: TypeId) {
        self.0[id.0 as usize % SLOTS / 64] |= 1 << (id.0 % 64);
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }
}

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
    /// A chunk of this size is usually alone, so no other keeps the threads busy.
    const WORTH_SPLITTING: usize = 24 << 20;

    /// The records up to the first impossible size, and where that is.
    pub fn scan(header: &ChunkHeader, bytes: &[u8], integers: Integers) -> (Self, Option<usize>) {
        let shares = if bytes.len() < Self::WORTH_SPLITTING { 1 } else { rayon::current_num_threads() };
        let split = (shares > 1).then(|| Self::scan_in_shares(header, bytes, integers, shares));
        split.flatten().map(|layout| (layout, None)).unwrap_or_else(|| {
            let (builder, stop) = LayoutBuilder::of(bytes, ChunkHeader::SIZE..bytes.len(), integers);
            (builder.finish(), (stop < bytes.len()).then_some(stop))
        })
    }

    /// The chain of checkpoints tells where some records start. None unless each share ends where the next starts.
    fn scan_in_shares(header: &ChunkHeader, bytes: &[u8], integers: Integers, shares: usize) -> Option<Self> {
        let (chain, _) = checkpoint::chain(bytes, integers, header.checkpoint_offset);
        let nearest = |at: usize| chain.iter().map(|record| record.start.get()).min_by_key(|start| start.abs_diff(at));
        let mut cuts: Vec<usize> = (1..shares).filter_map(|share| nearest(bytes.len() / shares * share)).collect();
        cuts.extend([ChunkHeader::SIZE, bytes.len()]);
        cuts.sort_unstable();
        let scan = |ends: &[usize]| {
            let (builder, stop) = LayoutBuilder::of(bytes, ends[0]..ends[1], integers);
            (stop == ends[1]).then_some(builder)
        };
        cuts.par_windows(2)
            .map(scan)
            .try_reduce_with(|first, later| Some(first.join(later)))?
            .map(LayoutBuilder::finish)
    }
}

pub(super) struct LayoutBuilder {
    layout: Layout,
    /// For each residue of the type id, the tally last used in this segment. It keeps hashing out of the loop.
    recent: Box<[Slot; SLOTS]>,
    tallies: HashMap<TypeId, Tally>,
    /// Where the cursor's bytes lie in the chunk.
    pub base: usize,
}

#[derive(Clone, Copy)]
struct Slot {
    type_id: TypeId,
    /// The count in the high half and the bytes in the low, so that one addition serves both.
    sum: u64,
    first: ChunkOffset,
}

impl Slot {
    const ONE: u64 = 1 << 32;

    /// No record has its id, whose residue is not that of the slot.
    fn vacant(index: usize) -> Self {
        Self { type_id: TypeId(index as u64 + 1), sum: 0, first: ChunkOffset(0) }
    }
}

impl Default for LayoutBuilder {
    fn default() -> Self {
        Self {
            layout: Layout::default(),
            recent: Box::new(std::array::from_fn(Slot::vacant)),
            tallies: HashMap::default(),
            base: 0,
        }
    }
}

impl LayoutBuilder {
    const SEGMENT_BYTES: usize = 256 << 10;

    /// The records in a range, and where they stop.
    fn of(bytes: &[u8], range: Range<usize>, integers: Integers) -> (Self, usize) {
        let mut builder = Self::default();
        let cursor = |integers| Cursor { end: range.end, ..Cursor::new(bytes, range.start, integers) };
        let stop = match integers {
            // A constant lets the compiler drop the other encoding from the loop.
            Integers::Varint => builder.add_all(cursor(Integers::Varint)),
            Integers::Fixed => builder.add_all(cursor(Integers::Fixed)),
        };
        (builder, stop)
    }

    fn join(mut self, later: Self) -> Self {
        self.layout.segments.extend(later.layout.segments);
        self.layout.checkpoints.extend(later.layout.checkpoints);
        self.layout.metadata.extend(later.layout.metadata);
        later.tallies.into_values().for_each(|tally| self.count(tally));
        self
    }

    /// Adds the records from the cursor to its end, and returns where they stop.
    #[inline(always)]
    pub fn add_all(&mut self, mut cursor: Cursor<'_>) -> usize {
        loop {
            let start = cursor.at;
            self.add_before(&mut cursor, start + Self::SEGMENT_BYTES);
            if cursor.at == start {
                return start;
            }
            self.end_segment(start..cursor.at);
        }
    }

    /// Adds the records that start before `limit`.
    #[inline(always)]
    pub fn add_before(&mut self, cursor: &mut Cursor<'_>, limit: usize) {
        while cursor.at < limit
            && let Some(record) = Record::read(cursor)
        {
            let slot = &mut self.recent[record.type_id.0 as usize % SLOTS];
            if slot.type_id == record.type_id {
                slot.sum += Slot::ONE + u64::from(record.size());
            } else {
                self.switch(record.type_id, record.start, record.payload, record.end);
            }
        }
    }

    /// It takes the record in pieces, which keeps those in registers in the loop.
    #[cold]
    fn switch(&mut self, type_id: TypeId, start: ChunkOffset, payload: ChunkOffset, end: ChunkOffset) {
        let [start, payload, end] = [start, payload, end].map(|offset| ChunkOffset::new(self.base + offset.get()));
        let record = Record { type_id, start, payload, end };
        let mut tally = Slot { type_id, sum: Slot::ONE + u64::from(record.size()), first: start };
        match record.type_id {
            TypeId::METADATA => self.layout.metadata.push(record),
            TypeId::CHECKPOINT => self.layout.checkpoints.push(record),
            TypeId(id) => std::mem::swap(&mut self.recent[id as usize % SLOTS], &mut tally),
        }
        self.keep(tally);
    }

    pub fn end_segment(&mut self, range: Range<usize>) {
        let mut slots = Slots::default();
        for slot in 0..SLOTS {
            if self.recent[slot].sum > 0 {
                let tally = std::mem::replace(&mut self.recent[slot], Slot::vacant(slot));
                slots.insert(tally.type_id);
                self.keep(tally);
            }
        }
        self.layout.segments.push(Segment { range, slots });
    }

    fn keep(&mut self, Slot { type_id, sum, first }: Slot) {
        if sum > 0 {
            self.count(Tally { type_id, count: sum / Slot::ONE, bytes: sum % Slot::ONE, first });
        }
    }

    fn count(&mut self, tally: Tally) {
        let total = self.tallies.entry(tally.type_id).or_insert(Tally { count: 0, bytes: 0, ..tally });
        total.count += tally.count;
        total.bytes += tally.bytes;
    }

    pub fn finish(mut self) -> Layout {
        self.layout.tallies = self.tallies.into_values().collect();
        self.layout.tallies.sort_unstable_by_key(|tally| tally.first);
        self.layout
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_find_the_same_records_unless_a_size_is_wrong() {
        let chunk = crate::Reader::open("../testdata/jdk25.jfr").unwrap().next().unwrap().unwrap();
        let mut bytes = chunk.bytes().to_vec();
        let split = Layout::scan_in_shares(chunk.header(), &bytes, Integers::Varint, 7).unwrap();
        assert!(split.segments.len() > chunk.segments().len());
        assert!(split.segments.iter().flat_map(|segment| chunk.records_in(segment)).eq(chunk.records()));
        assert_eq!((&split.tallies, &split.checkpoints), (&chunk.layout.tallies, &chunk.layout.checkpoints));

        bytes[chunk.events().next().unwrap().unwrap().record().start.get()] = 0;
        assert!(Layout::scan_in_shares(chunk.header(), &bytes, Integers::Varint, 7).is_none());
    }
}
