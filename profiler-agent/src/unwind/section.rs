//! Lets gimli read through [`Memory`]. Runs anywhere.

use std::borrow::Cow;
use std::fmt;

use gimli::{Error, LittleEndian, Reader, ReaderOffsetId};

use crate::memory::{Addr, Memory, Region};

/// Bytes that may be unmapped at any time, and so cannot be a slice.
pub(super) struct Section<'a, M> {
    memory: &'a M,
    start: Addr,
    len: usize,
}

impl<M> Clone for Section<'_, M> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<M> fmt::Debug for Section<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:?}", self.len, self.start)
    }
}

impl<'a, M: Memory> Section<'a, M> {
    pub fn new(memory: &'a M, Region { start, end }: Region) -> Self {
        Self { memory, start, len: end - start }
    }

    fn too_short(&self) -> Error {
        Error::UnexpectedEof(self.offset_id())
    }
}

impl<M: Memory> Reader for Section<'_, M> {
    type Endian = LittleEndian;
    type Offset = usize;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.len
    }

    fn empty(&mut self) {
        self.len = 0;
    }

    fn truncate(&mut self, len: usize) -> gimli::Result<()> {
        self.split(len).map(|first| *self = first)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.start - base.start
    }

    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.start.0 as u64)
    }

    fn lookup_offset_id(&self, id: ReaderOffsetId) -> Option<usize> {
        Some(Addr(id.0 as usize) - self.start).filter(|offset| *offset <= self.len)
    }

    fn find(&self, byte: u8) -> gimli::Result<usize> {
        let mut bytes = (0..self.len).map_while(|offset| self.memory.u8(self.start + offset));
        bytes.position(|own| own == byte).ok_or_else(|| self.too_short())
    }

    fn skip(&mut self, len: usize) -> gimli::Result<()> {
        self.split(len).map(drop)
    }

    fn split(&mut self, len: usize) -> gimli::Result<Self> {
        let first = Self { len, ..*self };
        self.len = self.len.checked_sub(len).ok_or_else(|| self.too_short())?;
        self.start = self.start + len;
        Ok(first)
    }

    fn to_slice(&self) -> gimli::Result<Cow<'_, [u8]>> {
        Err(self.too_short())
    }

    fn to_string(&self) -> gimli::Result<Cow<'_, str>> {
        Err(self.too_short())
    }

    fn to_string_lossy(&self) -> gimli::Result<Cow<'_, str>> {
        Err(self.too_short())
    }

    fn read_slice(&mut self, buffer: &mut [u8]) -> gimli::Result<()> {
        let start = self.split(buffer.len())?.start;
        self.memory.bytes(start, buffer).ok_or_else(|| self.too_short())
    }
}
