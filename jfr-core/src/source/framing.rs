//! Where chunks start and end, also when headers lie or bytes are missing.

use memchr::memmem;

use super::Place;
use super::input::{Input, Payload};
use crate::limits::{self, Limit};
use crate::model::{ChunkHeader, ChunkState, FileOffset};
use crate::read::{Stretch, parse_header, parse_version};
use crate::{Error, ErrorKind, Result};

const HEADER: usize = ChunkHeader::SIZE;
/// The magic and the version: enough to recognise a chunk.
const SIGNATURE: usize = 8;
const SEARCH_BLOCK: usize = 64 << 10;
/// At each flush, HotSpot writes a copy of the header into a checkpoint, after these: one entry, its key, its length.
const BEFORE_COPY: [u8; 3] = [1, 1, HEADER as u8];

pub(super) struct Framer {
    input: Box<dyn Input>,
    offset: u64,
    chunks: usize,
    done: bool,
    /// The start of what was last passed over.
    glimpse: Option<Stretch>,
}

impl Framer {
    pub fn new(input: Box<dyn Input>) -> Self {
        Self { input, offset: 0, chunks: 0, done: false, glimpse: None }
    }

    pub fn offset(&self) -> FileOffset {
        FileOffset(self.offset)
    }

    /// The first bytes of what the last error was about.
    pub fn take_glimpse(&mut self) -> Option<Stretch> {
        self.glimpse.take()
    }

    fn keep_glimpse(&mut self) {
        let bytes = self.input.peek(0, 2 * SIGNATURE).ok().map(bytes::Bytes::copy_from_slice);
        self.glimpse = bytes.map(|bytes| Stretch { offset: self.offset(), place: None, bytes });
    }

    pub fn next(&mut self) -> Result<Option<(Place, Payload)>> {
        if self.done {
            return Ok(None);
        }
        let offset = self.offset();
        self.frame().map_err(|error| {
            self.done |= self.offset() == offset;
            error.at(offset)
        })
    }

    /// An error that has consumed nothing is the last.
    fn frame(&mut self) -> Result<Option<(Place, Payload)>> {
        let start = self.input.peek(0, HEADER)?;
        if start.is_empty() {
            let empty = (self.offset == 0).then(|| ErrorKind::Empty.into());
            return self.input.failure().or(empty).map_or(Ok(None), Err);
        }
        if !ChunkHeader::MAGIC.starts_with(&start[..start.len().min(ChunkHeader::MAGIC.len())]) {
            let first = self.offset == 0;
            let len = self.skip_to_next_chunk();
            return Err(if first { ErrorKind::NotARecording } else { ErrorKind::StrayBytes { len: len? } }.into());
        }
        let index = self.chunks;
        self.chunks += 1;
        if let Some(version) = parse_version(start).filter(|version| !version.is_supported()) {
            self.done = self.skip_to_next_chunk().is_err();
            return Err(Error::new(ErrorKind::UnsupportedVersion(version)).in_chunk(index));
        }
        let Some(header) = parse_header(start) else {
            let present = start.len();
            self.keep_glimpse();
            self.skip(present);
            return Err(Error::new(ErrorKind::TruncatedHeader { present }).in_chunk(index));
        };
        let place = Place { index, offset: self.offset(), header };
        let len = self.extent(&header).map_err(|error| error.in_chunk(index))?;
        if self.input.available(len) < len {
            return Err(self.input.failure().unwrap_or_else(|| ErrorKind::Overrun.into()).in_chunk(index));
        }
        self.offset += len;
        Ok(Some((place, self.input.take(len as usize))))
    }

    /// How many bytes belong to the chunk that starts here.
    fn extent(&mut self, header: &ChunkHeader) -> Result<u64> {
        let declared = u64::try_from(header.size).ok().filter(|size| *size >= HEADER as u64);
        let whole = declared.filter(|&size| size <= limits::CHUNK_BYTES && self.input.available(size) == size);
        if let Some(size) = whole {
            let following = self.input.peek(size, ChunkHeader::MAGIC.len())?;
            if following.is_empty() || following == ChunkHeader::MAGIC {
                return Ok(size);
            }
            // Either stray bytes follow, or the chunk was cut and another file was joined to it.
            if header.state == ChunkState::FINISHED {
                return Ok(self.find_chunk(HEADER as u64, size)?.unwrap_or(size));
            }
        }
        // The header is wrong or out of date, so all up to the next chunk may be records.
        let reach = declared.unwrap_or(0).saturating_add(limits::GAP_BYTES).min(limits::CHUNK_BYTES);
        self.find_chunk(HEADER as u64, reach)?
            .ok_or_else(|| if reach == limits::CHUNK_BYTES { Limit::ChunkBytes } else { Limit::GapBytes }.into())
    }

    /// The first chunk start or the input's end from `from` on, unless it lies beyond `reach`.
    fn find_chunk(&mut self, from: u64, reach: u64) -> Result<Option<u64>> {
        let mut at = from;
        // Growing blocks keep the search cheap when damaged chunks are many and small.
        let mut len = 256;
        while at <= reach {
            let behind = at.min(BEFORE_COPY.len() as u64) as usize;
            let (start, wanted) = (at - behind as u64, behind + len + SIGNATURE - 1);
            let block = self.input.peek(start, wanted)?;
            let is_chunk = |&hit: &usize| {
                hit >= behind
                    && !block[..hit].ends_with(&BEFORE_COPY)
                    && parse_version(&block[hit..]).is_some_and(|version| version.is_supported())
            };
            let found = memmem::find_iter(block, &ChunkHeader::MAGIC).find(is_chunk);
            if let Some(hit) = found.or((block.len() < wanted).then_some(block.len())) {
                return Ok(Some(start + hit as u64).filter(|end| *end <= reach));
            }
            at += len as u64;
            len = SEARCH_BLOCK.min(len * 2);
        }
        Ok(None)
    }

    /// Passes over at least one byte, and returns how many.
    fn skip_to_next_chunk(&mut self) -> Result<u64> {
        let start = self.offset;
        self.keep_glimpse();
        let mut from = 1;
        while self.offset - start < limits::GAP_BYTES {
            if let Some(len) = self.find_chunk(from, SEARCH_BLOCK as u64).inspect_err(|_| self.done = true)? {
                self.skip(len as usize);
                return Ok(self.offset - start);
            }
            // The next search needs the bytes before its start.
            self.skip(SEARCH_BLOCK + 1 - BEFORE_COPY.len());
            from = BEFORE_COPY.len() as u64;
        }
        self.done = true;
        Err(Limit::GapBytes.into())
    }

    fn skip(&mut self, len: usize) {
        self.input.skip(len);
        self.offset += len as u64;
    }
}
