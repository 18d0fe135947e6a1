//! Bytes of the input that are kept undecoded, for tools that must show or retry what cannot be read.

use std::sync::Arc;

use bytes::Bytes;

use super::chunk::integers;
use super::cursor::Cursor;
use super::{Anatomy, Records};
use crate::Chunk;
use crate::model::{ChunkHeader, FileOffset, Metadata};
use crate::source::Place;

/// A whole chunk's bytes, or the first few of those that belong to no chunk.
#[derive(Clone)]
pub struct Stretch {
    pub(crate) offset: FileOffset,
    pub(crate) place: Option<Place>,
    pub(crate) bytes: Bytes,
}

impl Stretch {
    pub(crate) fn of_chunk(place: Place, bytes: Bytes) -> Self {
        Self { offset: place.offset, place: Some(place), bytes }
    }

    /// Where it starts.
    pub fn offset(&self) -> FileOffset {
        self.offset
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What the bytes mean, as far as that can be said without types.
    pub fn anatomy(&self) -> Anatomy<'_> {
        Anatomy { offset: self.offset, bytes: &self.bytes, place: self.place.as_ref(), chunk: None }
    }

    /// A chunk's records up to the first impossible size.
    pub fn records(&self) -> Option<Records<'_>> {
        let integers = integers(&self.place?.header, &self.bytes);
        Some(Records(Cursor::new(&self.bytes, ChunkHeader::SIZE, integers)))
    }

    /// The chunk as read with `metadata` in place of its own, if its own has the id `id`. That is what JDK 17 and
    /// later do when a metadata id repeats. A chunk that is too short to declare so many types gives none, so that the
    /// work follows its size.
    pub fn decode_with(&self, id: u64, metadata: &Arc<Metadata>) -> Option<Chunk> {
        let place = self.place.filter(|_| self.bytes.len() >= metadata.types().len() + metadata.field_count())?;
        Chunk::decode_with(place, self.bytes.clone(), id, metadata)
    }
}
