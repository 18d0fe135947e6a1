//! A chunk: the unit of meaning, of memory and of parallel work.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use memmap2::MmapMut;

use super::cursor::{Cursor, Integers};
use super::layout::{Layout, Record, Records, Segment, Tally};
use super::problems::Problems;
use super::{Anatomy, Flaw, FlawKind, MetadataCache, Pools, Stretch, checkpoint, salvage};
use crate::model::{ChunkHeader, ChunkOffset, ChunkState, Clock, FileOffset, Metadata, TypeId};
use crate::source::Place;
use crate::{Error, ErrorKind, Result};

/// One chunk, with its own types, constants and clock.
pub struct Chunk {
    pub(super) place: Place,
    pub(super) integers: Integers,
    pub(super) layout: Layout,
    bytes: Bytes,
    clock: Clock,
    declared: Declared,
    problems: Vec<Error>,
    pools: OnceLock<Pools>,
}

/// A metadata record, read.
pub(super) struct Declared {
    record: Record,
    id: u64,
    /// Where the string table starts.
    body: usize,
    metadata: Arc<Metadata>,
}

impl Chunk {
    pub(crate) fn decode(place: Place, bytes: Bytes, cache: &MetadataCache) -> Result<Self, Vec<Error>> {
        let header = &place.header;
        let mut problems = Problems::new(place);
        check_header(header, bytes.len(), &mut problems);
        let integers = integers(header, &bytes);
        let (layout, stop) = Layout::scan(header, &bytes, integers);
        let read = |record| Declared::read(&place, &bytes, integers, record, cache);
        let Some(declared) = Declared::choose(&layout, metadata_record(header, &bytes, integers), read, &mut problems)
        else {
            return Err(problems.list);
        };
        Ok(Self::assemble(bytes, integers, (layout, stop), declared, problems))
    }

    /// See [`Stretch::decode_with`].
    pub(super) fn decode_with(place: Place, bytes: Bytes, id: u64, metadata: &Arc<Metadata>) -> Option<Self> {
        let integers = integers(&place.header, &bytes);
        let record = metadata_record(&place.header, &bytes, integers)?;
        let (own_id, body) = Declared::head(&bytes, integers, record);
        let declared = (own_id == id).then(|| Declared { record, id, body, metadata: Arc::clone(metadata) })?;
        let mut problems = Problems::new(place);
        check_header(&place.header, bytes.len(), &mut problems);
        let scan = Layout::scan(&place.header, &bytes, integers);
        Some(Self::assemble(bytes, integers, scan, declared, problems))
    }

    fn assemble(
        bytes: Bytes,
        integers: Integers,
        (mut layout, stop): (Layout, Option<usize>),
        declared: Declared,
        mut problems: Problems,
    ) -> Self {
        let (place, metadata) = (problems.place, &declared.metadata);
        let header = &place.header;
        if stop.is_some() || undeclared(&layout, metadata).next().is_some() {
            let (mut anchors, _) = checkpoint::chain(&bytes, integers, header.checkpoint_offset);
            anchors.push(declared.record);
            layout = salvage::salvage(&bytes, integers, metadata, anchors, &mut problems);
        }
        for tally in undeclared(&layout, metadata) {
            let error = place
                .error(ErrorKind::UndeclaredEventType { id: tally.type_id, count: tally.count }, tally.first.get());
            problems.push(match metadata.type_by_id(tally.type_id) {
                Some(ty) => error.about(ty.name()),
                None => error,
            });
        }
        for (flaw, kind) in damaging_flaws(metadata) {
            let error = place.error(kind, declared.body + flaw.position as usize);
            problems.push(error.about(flaw.type_name.as_deref().unwrap_or_default()));
        }
        let (clock, problems) = (header.clock(), problems.list);
        Self { place, integers, layout, bytes, clock, declared, problems, pools: OnceLock::new() }
    }

    /// The chunk's position in its input, from 0.
    pub fn index(&self) -> usize {
        self.place.index
    }

    /// Where a place in this chunk lies in the (unpacked) input.
    pub fn file_offset(&self, offset: ChunkOffset) -> FileOffset {
        FileOffset(self.place.offset.0 + u64::from(offset.0))
    }

    /// The header.
    pub fn header(&self) -> &ChunkHeader {
        &self.place.header
    }

    /// The bytes, header included.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The clock for this chunk's ticks.
    #[inline]
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Whether integers are varints, whatever the header's flag says.
    pub fn has_varints(&self) -> bool {
        self.integers == Integers::Varint
    }

    /// Whether the chunk is finished and as long as its header says.
    pub fn is_whole(&self) -> bool {
        self.header().state == ChunkState::FINISHED && self.header().size == self.bytes.len() as i64
    }

    /// The types.
    #[inline]
    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.declared.metadata
    }

    /// The id in the metadata record, by which the JDK tells whether the types have changed.
    pub fn metadata_id(&self) -> u64 {
        self.declared.id
    }

    /// The record that the types come from.
    pub fn metadata_record(&self) -> Record {
        self.declared.record
    }

    /// Where the `position` of a type, field or flaw lies in this chunk.
    pub fn metadata_offset(&self, position: u32) -> ChunkOffset {
        ChunkOffset::new(self.declared.body + position as usize)
    }

    /// The constants. They are indexed on first use.
    #[inline]
    pub fn pools(&self) -> &Pools {
        self.pools.get_or_init(|| checkpoint::read_all(self))
    }

    /// The damage found so far: in the header, the metadata and the framing of records, and in the checkpoints once
    /// [`pools`](Self::pools) has been called. A damaged event shows when it is decoded.
    pub fn problems(&self) -> impl Iterator<Item = &Error> {
        self.problems.iter().chain(self.pools.get().into_iter().flat_map(Pools::problems))
    }

    /// The count and size of the records of each type id.
    pub fn tallies(&self) -> &[Tally] {
        &self.layout.tallies
    }

    /// The runs of records, in file order.
    pub fn segments(&self) -> &[Segment] {
        &self.layout.segments
    }

    /// The records of one of this chunk's segments.
    #[inline]
    pub fn records_in(&self, segment: &Segment) -> Records<'_> {
        Records(Cursor { end: segment.range.end.min(self.bytes.len()), ..self.cursor(segment.range.start) })
    }

    /// Every record, in file order.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.segments().iter().flat_map(|segment| self.records_in(segment))
    }

    /// The record that starts at `offset`, if one can.
    #[inline]
    pub fn record_at(&self, offset: ChunkOffset) -> Option<Record> {
        Record::read(&mut self.cursor(offset.get()))
    }

    /// Gives up the events and, if they took most of the chunk, their memory. Types and constants stay as they are.
    #[must_use]
    pub fn without_events(mut self) -> Self {
        let checkpoints = || self.pools().checkpoints().iter().map(|checkpoint| checkpoint.record);
        let kept: usize = checkpoints().map(|record| record.size() as usize).sum();
        // Pages that are never touched take no memory, so every offset can stay the same.
        let sparse = (kept + (1 << 20) < self.bytes.len() / 4).then(|| MmapMut::map_anon(self.bytes.len()).ok());
        if let Some(mut sparse) = sparse.flatten() {
            for range in checkpoints().map(|record| record.start.get()..record.end.get()) {
                sparse[range.clone()].copy_from_slice(&self.bytes[range]);
            }
            self.bytes = Bytes::from_owner(sparse);
        }
        self.layout.segments.clear();
        self
    }

    /// The bytes, to be decoded again; none if [`without_events`](Self::without_events) has given up their memory.
    pub fn stretch(&self) -> Option<Stretch> {
        self.bytes.starts_with(&ChunkHeader::MAGIC).then(|| Stretch::of_chunk(self.place, self.bytes.clone()))
    }

    /// What the bytes mean.
    pub fn anatomy(&self) -> Anatomy<'_> {
        Anatomy { offset: self.place.offset, bytes: &self.bytes, place: Some(&self.place), chunk: Some(self) }
    }

    /// An error at a place in this chunk.
    pub fn error(&self, kind: ErrorKind, at: ChunkOffset) -> Error {
        self.place.error(kind, at.get())
    }

    #[inline(always)]
    pub(super) fn cursor(&self, at: usize) -> Cursor<'_> {
        Cursor::new(&self.bytes, at, self.integers)
    }

    #[inline(always)]
    pub(super) fn payload(&self, record: Record) -> Cursor<'_> {
        Cursor { end: record.end.get().min(self.bytes.len()), ..self.cursor(record.payload.get()) }
    }
}

impl Declared {
    /// The metadata id, and where the string table starts.
    pub fn head(bytes: &[u8], integers: Integers, record: Record) -> (u64, usize) {
        let mut cursor = Cursor::new(bytes, record.payload.get(), integers);
        let [_start, _duration, id] = [(); 3].map(|()| cursor.long());
        (id, cursor.at.min(record.end.get()))
    }

    fn read(place: &Place, bytes: &[u8], integers: Integers, record: Record, cache: &MetadataCache) -> Result<Self> {
        let (id, body) = Self::head(bytes, integers, record);
        match cache.parse(&bytes[body..record.end.get()], integers) {
            Ok(metadata) => Ok(Self { record, id, body, metadata }),
            Err((kind, position)) => Err(place.error(kind, body + position).about("metadata")),
        }
    }

    /// The record that the header names, unless it is unreadable or a later one declares types that it lacks.
    fn choose(
        layout: &Layout,
        named: Option<Record>,
        read: impl Fn(Record) -> Result<Self>,
        problems: &mut Problems,
    ) -> Option<Self> {
        let header = problems.place.header;
        let damaged = !problems.list.is_empty();
        let newest_other = || {
            let others = layout.metadata.iter().rev().filter(|&&record| Some(record) != named);
            others.filter_map(|&record| read(record).ok()).next()
        };
        let declared = match named.map(&read) {
            Some(Ok(declared)) => declared,
            Some(Err(error)) => {
                problems.push(error);
                return newest_other();
            }
            None => {
                let found = newest_other();
                if !damaged || found.is_none() {
                    problems.report(ErrorKind::MetadataOffset(header.metadata_offset), ChunkHeader::METADATA_OFFSET_AT);
                }
                return found;
            }
        };
        let missing = |declared: &Self| undeclared(layout, &declared.metadata).count();
        let lacking = missing(&declared);
        let newer = (lacking > 0).then(newest_other).flatten().filter(|other| missing(other) < lacking);
        if newer.is_some() && !damaged {
            problems.report(ErrorKind::StaleMetadata, ChunkHeader::METADATA_OFFSET_AT);
        }
        newer.or(Some(declared))
    }
}

pub(super) fn check_header(header: &ChunkHeader, present: usize, problems: &mut Problems) {
    if header.state != ChunkState::FINISHED {
        problems.report(ErrorKind::UnfinishedChunk(header.state.0), ChunkHeader::STATE_AT);
    }
    if header.size > present as i64 {
        problems.report(ErrorKind::TruncatedChunk { declared: header.size as u64, present: present as u64 }, present);
    } else if header.size < ChunkHeader::SIZE as i64 {
        problems.report(ErrorKind::ChunkSize(header.size), ChunkHeader::SIZE_AT);
    }
    if header.ticks_per_second <= 0 {
        problems.report(ErrorKind::TickFrequency(header.ticks_per_second), ChunkHeader::TICKS_PER_SECOND_AT);
    }
}

/// The JDK always reads varints, so writers that forget the flag go unnoticed: the flag alone cannot decide. A fixed
/// size starts with a zero byte in any record under 16 MB, and a varint size never does.
pub(super) fn integers(header: &ChunkHeader, bytes: &[u8]) -> Integers {
    let fixed = header.flags & ChunkHeader::VARINTS == 0
        && (metadata_record(header, bytes, Integers::Fixed).is_some() || bytes.get(ChunkHeader::SIZE) == Some(&0));
    if fixed { Integers::Fixed } else { Integers::Varint }
}

fn metadata_record(header: &ChunkHeader, bytes: &[u8], integers: Integers) -> Option<Record> {
    Record::at(bytes, header.metadata_offset, integers).filter(|record| record.type_id == TypeId::METADATA)
}

/// The flaws that count among a chunk's problems.
pub(super) fn damaging_flaws(metadata: &Metadata) -> impl Iterator<Item = (&Flaw, ErrorKind)> {
    metadata.flaws().iter().filter_map(|flaw| match flaw.kind {
        FlawKind::DuplicateTypeId(id) => Some((flaw, ErrorKind::DuplicateTypeId(id))),
        _ => None,
    })
}

pub(super) fn undeclared<'a>(layout: &'a Layout, metadata: &'a Metadata) -> impl Iterator<Item = &'a Tally> {
    layout.tallies.iter().filter(|tally| tally.type_id.is_event() && metadata.event_type(tally.type_id).is_none())
}
