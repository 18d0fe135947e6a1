//! An array, and its elements.

use std::fmt;

use super::values::Values;
use super::{Value, varint};
use crate::Chunk;
use crate::model::{ChunkOffset, Encoding, Field};

/// The elements of an array field.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    chunk: &'a Chunk,
    field: &'a Field,
    start: ChunkOffset,
    len: u32,
}

impl<'a> Array<'a> {
    #[inline(always)]
    pub(super) fn at(chunk: &'a Chunk, field: &'a Field, start: ChunkOffset, len: u32) -> Self {
        Self { chunk, field, start, len }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The field that it is the value of.
    pub fn field(&self) -> &'a Field {
        self.field
    }

    /// Where its first element lies.
    pub fn offset(&self) -> ChunkOffset {
        self.start
    }

    /// The elements.
    #[inline(always)]
    pub fn iter(&self) -> Elements<'a> {
        Elements { values: Values::at(self.chunk, self.start.get()), field: self.field, remaining: self.len() }
    }
}

impl<'a> IntoIterator for Array<'a> {
    type Item = Value<'a>;
    type IntoIter = Elements<'a>;

    fn into_iter(self) -> Elements<'a> {
        self.iter()
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array").field("field", &self.field.name()).field("len", &self.len).finish_non_exhaustive()
    }
}

/// The elements of an [`Array`].
#[derive(Clone)]
pub struct Elements<'a> {
    pub(super) values: Values<'a>,
    field: &'a Field,
    remaining: usize,
}

impl<'a> Iterator for Elements<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        Some(self.values.element(self.field, true))
    }

    /// Frames are passed over a vector at a time.
    fn nth(&mut self, n: usize) -> Option<Value<'a>> {
        let (chunk, passed) = (self.values.chunk, n.min(self.remaining));
        let ty = &chunk.metadata()[self.field.ty()];
        if self.field.encoding() == Encoding::Inline && ty.plan.is_varints() {
            self.values.at =
                varint::skip(chunk.bytes(), self.values.at, passed * ty.fields().len(), chunk.bytes().len());
        } else {
            (0..passed).for_each(|_| _ = self.values.stored_element(self.field, true));
        }
        self.remaining -= passed;
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Elements<'_> {}
