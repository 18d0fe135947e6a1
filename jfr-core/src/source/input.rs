//! Files, streams and buffers behind one interface: look ahead, then take or skip.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use rayon::prelude::*;

use super::buffers::Buffers;
use super::container::Meter;
use crate::Error;
use crate::limits::{self, Limit};
use crate::model::ChunkHeader;

/// Offsets count from the first byte that has not been taken or skipped.
pub(super) trait Input: Send {
    /// How many of the next `wanted` bytes exist.
    fn available(&mut self, wanted: u64) -> u64;

    /// Up to `len` bytes at `at`; fewer only at the end.
    fn peek(&mut self, at: u64, len: usize) -> io::Result<&[u8]>;

    /// `len` must be available.
    fn take(&mut self, len: usize) -> Payload;

    /// `len` must be available.
    fn skip(&mut self, len: usize) {
        self.take(len);
    }

    /// Why the input ended early. Asked last, so that all before the failure is read.
    fn failure(&mut self) -> Option<Error> {
        None
    }
}

/// A chunk's bytes, or where to get them.
pub(super) enum Payload {
    Loaded(Bytes),
    InFile { file: Arc<File>, offset: u64, len: usize, buffers: Buffers },
}

impl Payload {
    /// Larger chunks are copied from the page cache by several threads.
    const PIECE: usize = 16 << 20;

    pub fn len(&self) -> usize {
        match self {
            Self::Loaded(bytes) => bytes.len(),
            Self::InFile { len, .. } => *len,
        }
    }

    /// Reads any part of it, unless it is as cheap to have it all.
    pub fn in_pieces(&self) -> Option<impl Fn(&mut [u8], usize) -> io::Result<()>> {
        let Self::InFile { file, offset, len: Buffers::WORTH_POOLING.., .. } = self else { return None };
        Some(move |buffer: &mut [u8], at: usize| read_at(file, buffer, offset + at as u64))
    }

    pub fn load(self) -> io::Result<Bytes> {
        match self {
            Self::Loaded(bytes) => Ok(bytes),
            Self::InFile { file, offset, len, .. } if len < Buffers::WORTH_POOLING => {
                let mut buffer = vec![0; len];
                read_at(&file, &mut buffer, offset)?;
                Ok(buffer.into())
            }
            Self::InFile { file, offset, len, buffers } => {
                let mut buffer = buffers.take(len)?;
                let pieces = buffer.as_mut().par_chunks_mut(Self::PIECE).enumerate();
                pieces.try_for_each(|(index, piece)| read_at(&file, piece, offset + (index * Self::PIECE) as u64))?;
                Ok(Bytes::from_owner(buffer))
            }
        }
    }
}

/// Not a memory map: a mapped file that shrinks kills the process.
#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            len => done += len,
        }
    }
    Ok(())
}

fn window(bytes: &[u8], at: u64, len: usize) -> &[u8] {
    let rest = usize::try_from(at).ok().and_then(|at| bytes.get(at..)).unwrap_or_default();
    &rest[..len.min(rest.len())]
}

pub(super) struct FileInput {
    file: Arc<File>,
    size: u64,
    position: u64,
    scratch: Vec<u8>,
    scratch_at: u64,
    buffers: Buffers,
}

impl FileInput {
    pub fn new(file: File, size: u64) -> Self {
        Self {
            file: Arc::new(file),
            size,
            position: 0,
            scratch: Vec::new(),
            scratch_at: 0,
            buffers: Buffers::default(),
        }
    }
}

impl Input for FileInput {
    fn available(&mut self, wanted: u64) -> u64 {
        wanted.min(self.size - self.position)
    }

    fn peek(&mut self, at: u64, len: usize) -> io::Result<&[u8]> {
        let len = self.available(at + len as u64).saturating_sub(at);
        // A look at what follows a chunk brings the next header with it.
        if self.scratch_at != self.position + at || self.scratch.len() < len as usize {
            let ahead = self.available(at + len.max(ChunkHeader::SIZE as u64)).saturating_sub(at);
            self.scratch.resize(ahead as usize, 0);
            self.scratch_at = self.position + at;
            read_at(&self.file, &mut self.scratch, self.scratch_at).inspect_err(|_| self.scratch.clear())?;
        }
        Ok(&self.scratch[..len as usize])
    }

    fn take(&mut self, len: usize) -> Payload {
        let offset = self.position;
        self.position += len as u64;
        Payload::InFile { file: Arc::clone(&self.file), offset, len, buffers: self.buffers.clone() }
    }
}

pub(super) struct MemoryInput(pub Bytes);

impl Input for MemoryInput {
    fn available(&mut self, wanted: u64) -> u64 {
        wanted.min(self.0.len() as u64)
    }

    fn peek(&mut self, at: u64, len: usize) -> io::Result<&[u8]> {
        Ok(window(&self.0, at, len))
    }

    fn take(&mut self, len: usize) -> Payload {
        Payload::Loaded(self.0.split_to(len))
    }
}

pub(super) struct StreamInput {
    reader: Option<Box<dyn Read + Send>>,
    /// What has been read ahead; its position is the start.
    ahead: io::Cursor<Vec<u8>>,
    failure: Option<Error>,
    meter: Meter,
    /// The meter's reading when the last chunk was taken.
    stored_before: u64,
}

impl StreamInput {
    /// Memory grows by steps as data arrives, never by what a header claims.
    const STEP: u64 = 16 << 20;

    pub fn new(reader: Box<dyn Read + Send>, meter: Meter) -> Self {
        Self { reader: Some(reader), ahead: io::Cursor::default(), failure: None, meter, stored_before: 0 }
    }

    /// Whether more may follow.
    fn read_more(&mut self, missing: u64) -> Result<bool, Error> {
        let stored = self.meter.get() - self.stored_before;
        if self.ahead.remaining() as u64 > limits::UNPACKED_BYTES.max(stored.saturating_mul(limits::COMPRESSION_RATIO))
        {
            self.ahead = io::Cursor::default();
            return Err(Limit::CompressionRatio.into());
        }
        let Some(reader) = &mut self.reader else { return Ok(false) };
        let step = missing.min(Self::STEP);
        let passed = self.ahead.position() as usize;
        if passed > self.ahead.remaining() {
            self.ahead.get_mut().drain(..passed);
            self.ahead.set_position(0);
        }
        let buffer = self.ahead.get_mut();
        buffer.try_reserve(step as usize).map_err(io::Error::from)?;
        Ok(reader.take(step).read_to_end(buffer)? as u64 == step)
    }
}

impl Input for StreamInput {
    fn available(&mut self, wanted: u64) -> u64 {
        while self.reader.is_some() && (self.ahead.remaining() as u64) < wanted {
            let outcome = self.read_more(wanted - self.ahead.remaining() as u64);
            if !matches!(outcome, Ok(true)) {
                (self.reader, self.failure) = (None, outcome.err());
            }
        }
        wanted.min(self.ahead.remaining() as u64)
    }

    fn peek(&mut self, at: u64, len: usize) -> io::Result<&[u8]> {
        self.available(at + len as u64);
        Ok(window(self.ahead.chunk(), at, len))
    }

    fn take(&mut self, len: usize) -> Payload {
        self.stored_before = self.meter.get();
        // Copy whichever is smaller: the chunk, or what follows it.
        if len < self.ahead.remaining() / 2 {
            return Payload::Loaded(self.ahead.copy_to_bytes(len));
        }
        let start = self.ahead.position() as usize;
        let rest = io::Cursor::new(self.ahead.chunk()[len..].to_vec());
        let taken = std::mem::replace(&mut self.ahead, rest).into_inner();
        Payload::Loaded(Bytes::from(taken).slice(start..start + len))
    }

    fn skip(&mut self, len: usize) {
        self.ahead.advance(len.min(self.ahead.remaining()));
    }

    fn failure(&mut self) -> Option<Error> {
        self.failure.take()
    }
}
