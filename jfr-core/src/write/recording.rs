//! The file as a sequence of chunks: their headers, metadata and checkpoints, and when one ends.

use std::io;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use byteorder::{BigEndian, WriteBytesExt};
use foldhash::HashSet;

use super::buffer::Buffer;
use super::options::Timebase;
use super::output::{Output, Placeholder};
use super::registry::Registry;
use super::{Constant, Holds, TypeInfo, lock, metadata};
use crate::model::{ChunkHeader, ChunkState, Primitive, Region, Ticks, TypeId};

/// The kind of checkpoint after which a streaming reader may show the events before it.
const FLUSH: u8 = 1;

pub(super) struct Recording {
    pub out: Output,
    pub registry: Arc<Mutex<Registry>>,
    pub time: Timebase,
    pub region: Region,
    /// The start of the open chunk or, if there is none, of the next.
    pub start: Ticks,
    /// The latest time that is known to have come.
    pub latest: Ticks,
    /// The end of the open chunk, where it is known beforehand.
    pub fixed_end: Option<Ticks>,
    /// What the header adds to the start's time since the epoch.
    pub skew: i64,
    /// Without a steady clock, chunks can start at any time, so their starts are remembered.
    starts: HashSet<i64>,
    /// The number of the open chunk or the next, from 1.
    pub number: u64,
    chunk: Option<Chunk>,
    /// By type index: the constants that the next checkpoint must bring.
    pools: Vec<Vec<Constant>>,
    pool_bytes: usize,
    unvisited: Vec<Constant>,
    /// The metadata's id and body, for as long as they are current.
    metadata: Option<(u64, Buffer)>,
    /// Whether the last chunk pooled a float or a double.
    pooled_reals: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Chunk {
    /// In the file. The other two count from here.
    offset: u64,
    checkpoint: u64,
    metadata: u64,
    metadata_id: u64,
    has_events: bool,
    /// Whether it has events that do not name their constants, and so could not go on in another chunk.
    pub is_unbounded: bool,
    /// The size that the header in the sink gives.
    committed: u64,
}

impl Recording {
    pub fn new(out: Output, registry: Arc<Mutex<Registry>>, time: Timebase, region: Region) -> Self {
        let (start, (pools, unvisited)) = (time.now().unwrap_or_default(), Default::default());
        let (chunk, metadata) = (None, None);
        Self {
            out,
            registry,
            time,
            region,
            start,
            latest: start,
            fixed_end: None,
            skew: 0,
            starts: HashSet::default(),
            number: 1,
            chunk,
            pools,
            pool_bytes: 0,
            unvisited,
            metadata,
            pooled_reals: false,
        }
    }

    pub fn now(&self) -> Ticks {
        self.time.now().or(self.fixed_end).unwrap_or(self.latest).max(self.start)
    }

    /// The size of the open chunk with what it still owes, if it has events and may end.
    pub fn size(&self) -> Option<usize> {
        self.chunk
            .filter(|chunk| chunk.has_events && !chunk.is_unbounded)
            .map(|chunk| (self.out.position() - chunk.offset) as usize + self.pool_bytes)
    }

    /// The chunk must have ended.
    pub fn set_region(&mut self, region: Region) {
        (self.region, self.metadata) = (region, None);
    }

    /// Adds events to the chunk, and to its next checkpoint those of their constants that it lacks.
    pub fn add(&mut self, events: &[u8], constants: &mut Vec<Constant>) -> io::Result<()> {
        self.open()?.has_events = true;
        self.unvisited.append(constants);
        while let Some(constant) = self.unvisited.pop() {
            if constant.written_in.load(Ordering::Relaxed) != self.number {
                constant.written_in.store(self.number, Ordering::Relaxed);
                let is_new = |reference: &&Constant| reference.written_in.load(Ordering::Relaxed) != self.number;
                self.unvisited.extend(constant.references.iter().filter(is_new).cloned());
                self.pool_bytes += constant.encoded.1 + constant.bytes.len();
                self.pools.resize_with(self.pools.len().max(constant.ty() + 1), Vec::new);
                self.pools[constant.ty()].push(constant);
            }
        }
        self.out.write(events)
    }

    /// Begins a chunk, unless one is open.
    pub fn open(&mut self) -> io::Result<&mut Chunk> {
        if self.chunk.is_none() {
            // JDK 17 skips a constant that the chunk before had too, and takes a float in it for 32 bytes. A chunk without
            // constants between the two makes it forget.
            if std::mem::take(&mut self.pooled_reals) {
                self.open()?;
                self.write_out(self.start, 0)?;
                self.close(self.start);
            }
            while self.time.now().is_none() && !self.starts.insert(self.start_nanos()) {
                self.start.0 = self.start.0.wrapping_add(1);
            }
            let chunk = *self.chunk.insert(Chunk { offset: self.out.position(), ..Chunk::default() });
            self.out.write(&self.header(chunk, self.start, ChunkState(1), 0))?;
            self.write_metadata()?;
        }
        Ok(self.chunk.get_or_insert_default())
    }

    /// A file without a chunk is no recording.
    pub fn open_first(&mut self) -> io::Result<()> {
        if self.out.position() == 0 { self.open().map(drop) } else { Ok(()) }
    }

    /// Makes the file whole, where the sink allows that without ending the chunk.
    pub fn commit(&mut self) -> io::Result<()> {
        let behind = |chunk: Chunk| {
            chunk.committed != self.out.position() - chunk.offset || chunk.metadata_id != lock(&self.registry).version
        };
        if self.out.can_seek && self.chunk.is_some_and(behind) { self.write_out(self.now(), 0) } else { Ok(()) }
    }

    /// Ends the open chunk, if there is one. The next begins with the next event.
    pub fn end(&mut self, flags: u8) -> io::Result<()> {
        if self.chunk.is_some() {
            let end = self.now();
            self.write_out(end, flags)?;
            self.close(end);
            self.fixed_end = None;
        }
        Ok(())
    }

    fn close(&mut self, end: Ticks) {
        // JMC drops a chunk that starts when another did.
        self.start = end.max(Ticks(self.start.0.saturating_add(1)));
        (self.chunk, self.number) = (None, self.number + 1);
    }

    fn write_out(&mut self, end: Ticks, flags: u8) -> io::Result<()> {
        self.write_metadata()?;
        self.write_checkpoint()?;
        let chunk = self.chunk.get_or_insert_default();
        chunk.committed = self.out.position() - chunk.offset;
        let chunk = *chunk;
        // Always "finished": JDK 21 and later refuse any other state.
        self.out.commit(chunk.offset, self.header(chunk, end, ChunkState::FINISHED, flags))
    }

    fn start_nanos(&self) -> i64 {
        self.time.epoch_nanos(self.start).wrapping_add(self.skew)
    }

    fn header(&self, chunk: Chunk, end: Ticks, state: ChunkState, flags: u8) -> [u8; ChunkHeader::SIZE] {
        let offsets = [chunk.committed, chunk.checkpoint, chunk.metadata].map(u64::cast_signed);
        let times = [self.start_nanos(), end.0.saturating_sub(self.start.0), self.start.0, 1_000_000_000];
        let mut header = [&ChunkHeader::MAGIC[..], &[0, 2, 0, 1]].concat();
        // Writing to memory does not fail.
        offsets.into_iter().chain(times).for_each(|number| _ = header.write_i64::<BigEndian>(number));
        header.extend([state.0, 0, 0, ChunkHeader::VARINTS | flags]);
        std::array::from_fn(|nth| header[nth])
    }

    /// A record's size, type id, start and duration.
    fn begin_record(&mut self, type_id: TypeId) -> io::Result<Placeholder> {
        let size = self.out.placeholder()?;
        [type_id.0, self.now().0 as u64, 0].into_iter().try_for_each(|number| self.out.varint(number))?;
        Ok(size)
    }

    /// Returns where the record starts in its chunk.
    fn end_record(&mut self, size: Placeholder) -> io::Result<u64> {
        let start = size.0;
        self.out.fill(size, self.out.position() - start)?;
        Ok(start - self.chunk.unwrap_or_default().offset)
    }

    /// Unless the chunk has the current types already.
    fn write_metadata(&mut self) -> io::Result<()> {
        let registry = lock(&self.registry);
        let id = registry.version;
        if self.chunk.is_some_and(|chunk| chunk.metadata_id == id) {
            return Ok(());
        }
        let cached = self.metadata.take().filter(|(cached, _)| *cached == id);
        let (_, body) = cached.unwrap_or_else(|| (id, metadata::encode(&registry, &self.region)));
        drop(registry);
        let size = self.begin_record(TypeId::METADATA)?;
        self.out.varint(id)?;
        self.out.write(body.as_slice())?;
        let start = self.end_record(size)?;
        self.chunk.iter_mut().for_each(|chunk| (chunk.metadata, chunk.metadata_id) = (start, id));
        self.metadata = Some((id, body));
        Ok(())
    }

    /// Unless there is nothing new. A chunk's first is written even then, as JDK 17 and later need one.
    fn write_checkpoint(&mut self) -> io::Result<()> {
        let chunk = self.chunk.unwrap_or_default();
        if self.pool_bytes == 0 && chunk.checkpoint != 0 {
            return Ok(());
        }
        let types = Arc::clone(&lock(&self.registry).types);
        let size = self.begin_checkpoint(FLUSH)?;

        // The count comes from what is written, so the two cannot disagree. JDK 17 and later refuse an empty pool.
        let (count, mut written) = (self.out.placeholder()?, 0);
        for (pool, ty) in self.pools.iter_mut().zip(types.iter()).filter(|(pool, _)| !pool.is_empty()) {
            written += 1;
            self.pooled_reals |= holds_reals(&types, ty);
            self.out.varint(ty.id.0)?;
            self.out.varint(pool.len() as u64)?;
            for constant in pool.drain(..) {
                self.out.write(&constant.encoded.0[..constant.encoded.1])?;
                self.out.write(&constant.bytes)?;
            }
        }
        self.out.fill(count, written)?;
        self.pool_bytes = 0;
        self.end_checkpoint(size)
    }

    /// A checkpoint of one pool, whose entries are encoded already.
    pub fn write_pool(&mut self, ty: usize, count: u64, entries: &[u8]) -> io::Result<()> {
        let types = Arc::clone(&lock(&self.registry).types);
        self.pooled_reals |= holds_reals(&types, &types[ty]);
        let size = self.begin_checkpoint(0)?;
        [1, types[ty].id.0, count].into_iter().try_for_each(|number| self.out.varint(number))?;
        self.out.write(entries)?;
        self.end_checkpoint(size)
    }

    /// Up to the pool count.
    fn begin_checkpoint(&mut self, kind: u8) -> io::Result<Placeholder> {
        let chunk = self.chunk.unwrap_or_default();
        let delta =
            if chunk.checkpoint == 0 { 0 } else { (chunk.offset + chunk.checkpoint).wrapping_sub(self.out.position()) };
        let size = self.begin_record(TypeId::CHECKPOINT)?;
        self.out.varint(delta)?;
        self.out.write(&[kind]).map(|()| size)
    }

    fn end_checkpoint(&mut self, size: Placeholder) -> io::Result<()> {
        let start = self.end_record(size)?;
        self.chunk.iter_mut().for_each(|chunk| chunk.checkpoint = start);
        Ok(())
    }
}

fn holds_reals(types: &[Arc<TypeInfo>], ty: &TypeInfo) -> bool {
    ty.fields.iter().any(|field| match field.holds {
        Holds::Primitive(primitive) => matches!(primitive, Primitive::Float | Primitive::Double),
        Holds::Inline(held) => holds_reals(types, &types[held]),
        Holds::Pooled(_) => false,
    })
}
