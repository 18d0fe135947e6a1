//! The fixed start of every chunk.

use std::fmt;

use super::{Clock, Ticks, Timespan, Timestamp};

/// A version of the file format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// 1 and 2 are supported.
    pub major: u16,
    /// Any minor version is accepted.
    pub minor: u16,
}

impl Version {
    /// Whether this crate reads the version.
    pub fn is_supported(self) -> bool {
        matches!(self.major, 1 | 2)
    }

    pub(crate) fn origin(self) -> &'static str {
        if self.major == 0 { " (Oracle JDK 7 and 8)" } else { "" }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The header's state byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ChunkState(pub u8);

impl ChunkState {
    /// The chunk is complete. Any other value means that it was still being written.
    pub const FINISHED: Self = Self(0);
    /// The header itself was being rewritten.
    pub const UPDATING: Self = Self(255);
}

/// A chunk's header as written. Sizes and offsets are unchecked claims.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ChunkHeader {
    /// The format version.
    pub version: Version,
    /// The chunk's size, header included.
    pub size: i64,
    /// Where the checkpoint chain starts, or 0.
    pub checkpoint_offset: i64,
    /// Where the newest metadata record is.
    pub metadata_offset: i64,
    /// The start, in nanoseconds since the epoch.
    pub start_nanos: i64,
    /// The length, in nanoseconds.
    pub duration_nanos: i64,
    /// The start, on the chunk's clock.
    pub start_ticks: Ticks,
    /// The frequency of the chunk's clock.
    pub ticks_per_second: i64,
    /// Whether the chunk is finished.
    pub state: ChunkState,
    /// [`Self::VARINTS`] and [`Self::LAST_CHUNK`].
    pub flags: u8,
}

impl ChunkHeader {
    /// The header's size in bytes.
    pub const SIZE: usize = 68;
    /// The first bytes of a chunk.
    pub const MAGIC: [u8; 4] = *b"FLR\0";
    /// The flag that says integers are varints.
    pub const VARINTS: u8 = 1;
    /// The flag that marks a recording's last chunk.
    pub const LAST_CHUNK: u8 = 2;

    /// When the chunk starts.
    pub fn start(&self) -> Timestamp {
        Timestamp::from_nanos(self.start_nanos.into())
    }

    /// How long the chunk lasts.
    pub fn duration(&self) -> Timespan {
        Timespan::from_nanos(self.duration_nanos.into())
    }

    /// The clock that gives this chunk's ticks their meaning.
    pub fn clock(&self) -> Clock {
        Clock::new(self.start_nanos, self.start_ticks, self.ticks_per_second)
    }
}

/// Where each value stands in the header.
#[allow(missing_docs, reason = "named after the fields")]
impl ChunkHeader {
    pub const VERSION_AT: usize = 4;
    pub const SIZE_AT: usize = 8;
    pub const CHECKPOINT_OFFSET_AT: usize = 16;
    pub const METADATA_OFFSET_AT: usize = 24;
    pub const START_NANOS_AT: usize = 32;
    pub const START_TICKS_AT: usize = 48;
    pub const TICKS_PER_SECOND_AT: usize = 56;
    pub const STATE_AT: usize = 64;
    pub const FLAGS_AT: usize = 67;
}
