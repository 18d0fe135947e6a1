//! Follows the checkpoint chain and finds every constant in it.

use std::ops::Range;

use foldhash::HashSet;

use super::cursor::{Cursor, Fault, Integers};
use super::layout::Record;
use super::pool::{Constant, Pools};
use super::problems::Problems;
use super::walk::Walker;
use crate::model::{ChunkHeader, ChunkOffset, ConstantId, Metadata, Type, TypeId, TypeIndex};
use crate::{Chunk, ErrorKind};

/// A record that holds constant pools.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The record.
    pub record: Record,
    /// The distance to the next checkpoint on the chain; 0 ends it.
    pub delta: i64,
    /// Why it was written: 1 flush, 2 header copy, 4 statics, 8 threads.
    pub kind: u8,
    /// Whether the chain leads to it.
    pub linked: bool,
    /// Its pools, as far as they could be read.
    pub pools: Vec<PoolSection>,
    /// Bytes left over after the last pool.
    pub unused: usize,
}

/// The constants of one type in one checkpoint.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PoolSection {
    /// Their type.
    pub ty: TypeIndex,
    /// Where the type id stands.
    pub start: ChunkOffset,
    /// The number of entries that it claims.
    pub count: usize,
    /// Their positions in [`Pool::constants`](super::Pool::constants).
    pub constants: Range<usize>,
}

enum Failure<'a> {
    Framing(Fault),
    Value(Fault, &'a Type),
    UndeclaredType(TypeId, usize),
}

/// The delta and the kind; leaves the cursor at the pool count.
fn head(cursor: &mut Cursor<'_>) -> (i64, u8) {
    let [_start, _duration, delta] = [(); 3].map(|()| cursor.long());
    (delta as i64, cursor.byte())
}

/// Reads a pool count and the pools. `found` gets each pool's start, then each of its constants.
#[inline(always)]
fn read_pools<'a>(
    cursor: &mut Cursor<'a>,
    metadata: &'a Metadata,
    mut found: impl FnMut(&'a Type, Found),
) -> Result<(), Failure<'a>> {
    for _ in 0..cursor.count().map_err(Failure::Framing)? {
        let start = cursor.at;
        let id = TypeId(cursor.long());
        cursor.check().map_err(Failure::Framing)?;
        let ty = metadata.type_by_id(id).ok_or(Failure::UndeclaredType(id, start))?;
        let count = cursor.count().map_err(|fault| Failure::Value(fault, ty))?;
        found(ty, Found::Pool { start: ChunkOffset::new(start), count });
        let mut walker = Walker::unobserved(metadata, *cursor);
        let walked = (0..count).try_for_each(|_| {
            let id = ConstantId(walker.cursor.long());
            let start = ChunkOffset::new(walker.cursor.at);
            walker.value(ty)?;
            found(ty, Found::Constant(Constant { id, start, end: ChunkOffset::new(walker.cursor.at) }));
            Ok(())
        });
        *cursor = walker.cursor;
        walked.map_err(|fault| Failure::Value(fault, ty))?;
    }
    Ok(())
}

enum Found {
    Pool { start: ChunkOffset, count: usize },
    Constant(Constant),
}

impl Checkpoint {
    /// Whether the payload at the cursor is exactly a checkpoint.
    pub(super) fn fills<'a>(cursor: &mut Cursor<'a>, metadata: &'a Metadata) -> bool {
        let (delta, _) = head(cursor);
        delta.unsigned_abs() < cursor.bytes.len() as u64
            && read_pools(cursor, metadata, |_, _| ()).is_ok()
            && cursor.at == cursor.end
    }

    fn read(chunk: &Chunk, record: Record, linked: bool, pools: &mut Pools, problems: &mut Problems) -> Self {
        let mut cursor = chunk.payload(record);
        let (delta, kind) = head(&mut cursor);
        let mut sections: Vec<PoolSection> = Vec::new();
        let outcome = read_pools(&mut cursor, chunk.metadata(), |ty, found| {
            let constants = pools.constants_mut(ty.index());
            match (found, sections.last_mut()) {
                (Found::Pool { start, count }, _) => {
                    let first = constants.len();
                    // The count may be damaged.
                    constants.reserve(count.min(1 << 16));
                    sections.push(PoolSection { ty: ty.index(), start, count, constants: first..first });
                }
                (Found::Constant(constant), section) => {
                    constants.push(constant);
                    section.into_iter().for_each(|section| section.constants.end += 1);
                }
            }
        });
        let unused = if outcome.is_ok() { cursor.end - cursor.at } else { 0 };
        match outcome {
            Ok(()) => {}
            Err(Failure::Framing(fault)) => {
                problems.push(problems.place.error(fault.kind.into(), fault.at).about("checkpoint"));
            }
            Err(Failure::Value(fault, ty)) => problems.push(problems.place.fault(fault, ty)),
            Err(Failure::UndeclaredType(id, at)) => problems.report(ErrorKind::UndeclaredPoolType(id), at),
        }
        Self { record, delta, kind, linked, pools: sections, unused }
    }
}

/// The records on the chain in its order, and what broke it, with the place of the bad link.
pub(super) fn chain(bytes: &[u8], integers: Integers, first: i64) -> (Vec<Record>, Option<(ErrorKind, usize)>) {
    let mut records = Vec::new();
    let mut seen = HashSet::default();
    let (mut offset, mut link) = (first, ChunkHeader::CHECKPOINT_OFFSET_AT);
    let mut room = bytes.len();
    let mut more = first != 0;
    while more {
        if !seen.insert(offset) {
            return (records, Some((ErrorKind::CheckpointLoop, link)));
        }
        // Checkpoints that overlap would be read many times over.
        let is_checkpoint = |record: &Record| record.type_id == TypeId::CHECKPOINT && record.size() as usize <= room;
        let Some(record) = Record::at(bytes, offset, integers).filter(is_checkpoint) else {
            return (records, Some((ErrorKind::CheckpointLink(offset), link)));
        };
        records.push(record);
        room -= record.size() as usize;
        let (delta, _) = head(&mut Cursor::new(bytes, record.payload.get(), integers));
        (offset, link, more) = (offset.wrapping_add(delta), record.start.get(), delta != 0);
    }
    (records, None)
}

/// Indexes the chain, and the checkpoints that it misses.
///
/// Where an id repeats, the constant read last wins. As in the JDK, that is the one furthest along the chain: the
/// oldest. Checkpoints off the chain are read first, so they only fill gaps.
pub(super) fn read_all(chunk: &Chunk) -> Pools {
    let mut problems = Problems::new(chunk.place);
    let mut pools = Pools::new(chunk.metadata());
    let (linked, broken) = chain(chunk.bytes(), chunk.integers, chunk.header().checkpoint_offset);
    let on_chain: HashSet<ChunkOffset> = linked.iter().map(|record| record.start).collect();
    let unlinked = chunk.layout.checkpoints.iter().rev().filter(|record| !on_chain.contains(&record.start));

    // In a chunk that is cut or unfinished, the header's offsets are not expected to hold.
    let whole = chunk.is_whole();
    if let Some((kind, at)) = broken.clone().filter(|_| whole) {
        problems.report(kind, at);
    }
    let mut checkpoints = Vec::new();
    for (record, linked) in unlinked.map(|&record| (record, false)).chain(linked.iter().map(|&record| (record, true))) {
        let checkpoint = Checkpoint::read(chunk, record, linked, &mut pools, &mut problems);
        if !linked && whole && broken.is_none() && !checkpoint.pools.is_empty() {
            problems.report(ErrorKind::UnlinkedCheckpoint, record.start.get());
        }
        checkpoints.push(checkpoint);
    }
    pools.finish(checkpoints, problems.list)
}
