//! Numbers that must not be mixed up.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        $(#[$doc])*
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

number! {
    /// The id that a chunk gives a type. It means nothing in another chunk.
    TypeId(u64)
}
number! {
    /// The key of an entry in one constant pool of one chunk.
    ConstantId(u64)
}
number! {
    /// A reading of a chunk's [`Clock`](super::Clock), or the distance between two readings.
    #[serde(rename = "jfr_core::Ticks")]
    Ticks(i64)
}
number! {
    /// A distance in bytes from the start of the (unpacked) input.
    FileOffset(u64)
}
number! {
    /// A distance in bytes from the start of a chunk.
    ChunkOffset(u32)
}

impl Ticks {
    pub(crate) const SERDE_NAME: &str = "jfr_core::Ticks";
}

impl TypeId {
    /// The id of metadata records.
    pub const METADATA: Self = Self(0);
    /// The id of checkpoint records.
    pub const CHECKPOINT: Self = Self(1);

    /// Whether a record with this id is an event.
    #[inline]
    pub fn is_event(self) -> bool {
        self > Self::CHECKPOINT
    }
}

impl ConstantId {
    /// Stands for null, unless the pool has an entry with this id.
    pub const NULL: Self = Self(0);
}

impl ChunkOffset {
    /// Positions come from slices no longer than [`CHUNK_BYTES`](crate::limits::CHUNK_BYTES).
    #[inline]
    pub(crate) fn new(position: usize) -> Self {
        Self(position as u32)
    }

    /// The offset as an index into the chunk's bytes.
    #[inline]
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// A type's position in [`Metadata::types`](super::Metadata::types): dense, so that tables can be indexed by it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeIndex(u32);

impl TypeIndex {
    #[inline]
    pub(crate) fn new(position: usize) -> Self {
        Self(position as u32)
    }

    /// The position as a number.
    #[inline]
    pub fn get(self) -> usize {
        self.0 as usize
    }
}
