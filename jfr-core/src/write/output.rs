//! A bounded buffer before the sink, in which placeholders can be patched whether or not they have left it.

use std::any::Any;
use std::io;

use super::Sink;
use super::buffer::{padded, varint};
use crate::model::ChunkHeader;

pub(super) trait AnySink: Sink + Any {}

impl<S: Sink> AnySink for S {}

/// Where a number stands that is not known yet.
#[must_use]
pub(super) struct Placeholder(pub u64);

pub(super) struct Output {
    pub sink: Box<dyn AnySink>,
    /// Without it, the buffer holds a whole chunk.
    pub can_seek: bool,
    /// Whether a commit may wait in the buffer for others.
    pub gathers: bool,
    buffer: Vec<u8>,
    capacity: usize,
    /// The bytes that the sink has.
    sent: u64,
    /// The last state in which the sink held a whole recording: its length, and its last header with that header's offset.
    whole: Option<(u64, u64, [u8; ChunkHeader::SIZE])>,
}

impl Output {
    pub fn new(mut sink: impl Sink, capacity: usize) -> Self {
        let can_seek = sink.can_seek();
        Self { sink: Box::new(sink), can_seek, gathers: false, buffer: Vec::new(), capacity, sent: 0, whole: None }
    }

    pub fn position(&self) -> u64 {
        self.sent + self.buffer.len() as u64
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.can_seek && self.buffer.len() + bytes.len() > self.capacity {
            self.send()?;
            if bytes.len() >= self.capacity {
                self.sent += bytes.len() as u64;
                return self.sink.append(bytes);
            }
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    pub fn varint(&mut self, value: u64) -> io::Result<()> {
        let (bytes, len) = varint(value);
        self.write(&bytes[..len])
    }

    pub fn placeholder(&mut self) -> io::Result<Placeholder> {
        let placeholder = Placeholder(self.position());
        self.write(&padded(0)).map(|()| placeholder)
    }

    pub fn fill(&mut self, placeholder: Placeholder, value: u64) -> io::Result<()> {
        self.patch(placeholder.0, &padded(value))
    }

    /// What one `write` wrote is all in the buffer or all in the sink.
    fn patch(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        match offset.checked_sub(self.sent) {
            Some(at) => self.buffer[at as usize..][..bytes.len()].copy_from_slice(bytes),
            None => self.sink.patch(offset, bytes)?,
        }
        Ok(())
    }

    /// Makes the sink a whole recording. The header goes last, so that it never claims bytes that are not there.
    pub fn commit(&mut self, offset: u64, header: [u8; ChunkHeader::SIZE]) -> io::Result<()> {
        if offset < self.sent {
            self.send()?;
        }
        self.patch(offset, &header)?;
        if self.gathers && self.can_seek && (1..self.capacity / 2).contains(&self.buffer.len()) {
            return Ok(());
        }
        self.send()?;
        self.whole = Some((self.sent, offset, header));
        Ok(())
    }

    /// Goes back to the last commit, as far as the sink still allows. The error that led here is the one to report.
    pub fn roll_back(&mut self) {
        self.buffer = Vec::new();
        if self.can_seek {
            // First, because on a full disk it makes room.
            let _ = self.sink.truncate(self.whole.map_or(0, |(len, ..)| len));
            let _ = self.whole.map(|(_, offset, header)| self.sink.patch(offset, &header));
        }
    }

    pub fn send(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty() {
            self.sink.append(&self.buffer)?;
            self.sent += self.buffer.len() as u64;
            self.buffer.clear();
        }
        Ok(())
    }
}
