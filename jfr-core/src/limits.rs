//! Every cap on size, count and nesting. Each lies well above real use; past it, reading stops with
//! [`ErrorKind::Limit`](crate::ErrorKind::Limit).

use std::fmt;

/// Offsets inside a chunk are 32 bits wide. HotSpot rotates at 12 MB and async-profiler at 100 MB.
pub const CHUNK_BYTES: u64 = u32::MAX as u64;

/// How far to look for the next chunk after bytes that belong to none, so that `/dev/zero` has an end.
pub const GAP_BYTES: u64 = 256 << 20;

/// A compressed chunk may always unpack to this size, and beyond it to [`COMPRESSION_RATIO`] times its packed size.
pub const UNPACKED_BYTES: u64 = 128 << 20;

/// Real recordings shrink 3 to 20 times.
pub const COMPRESSION_RATIO: u64 = 200;

/// Containers inside containers, such as a gzip file in a zip archive.
pub const CONTAINER_DEPTH: usize = 3;

/// The metadata record of JDK 25 takes about 110 KB.
pub const METADATA_BYTES: usize = 32 << 20;

/// Elements, and strings, in one metadata record. JDK 25 has about 6,000 elements.
pub const METADATA_ITEMS: usize = 1 << 20;

/// Nesting of metadata elements. The format needs five levels.
pub const METADATA_DEPTH: usize = 32;

/// Structs and arrays written inside one another. HotSpot needs three levels.
pub const INLINE_DEPTH: usize = 64;

/// Constants reached through one another when a value is expanded. HotSpot's longest chains, the paths from a leaked
/// object to its root, have about 400 links.
pub const REFERENCE_DEPTH: usize = 1024;

/// What one event may grow to, beyond eight times its chunk's size, when each constant is written out where it is
/// used. A stack of 2,048 frames takes about 4 MB as JSON.
pub const EXPANDED_BYTES: usize = 64 << 20;

/// The fields of a type that is written, with those of its inline structs. HotSpot's largest has about 30.
pub const WRITTEN_FIELDS: usize = 4096;

/// Constants that a written constant reaches through one another. It is low enough for every reader's stack.
pub const WRITTEN_DEPTH: usize = 500;

/// One written event with the constants that it reaches. Readers take a record's and a chunk's size for 32-bit numbers.
pub const WRITTEN_BYTES: usize = 1 << 30;

/// Problems kept for one chunk; further ones are only counted.
pub const PROBLEMS_PER_CHUNK: usize = 1000;

/// The limit that an input went past.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// [`CHUNK_BYTES`]
    ChunkBytes,
    /// [`GAP_BYTES`]
    GapBytes,
    /// [`COMPRESSION_RATIO`]
    CompressionRatio,
    /// [`CONTAINER_DEPTH`]
    ContainerDepth,
    /// [`METADATA_BYTES`]
    MetadataBytes,
    /// [`METADATA_ITEMS`]
    MetadataItems,
    /// [`METADATA_DEPTH`]
    MetadataDepth,
    /// [`INLINE_DEPTH`]
    InlineDepth,
    /// [`REFERENCE_DEPTH`]
    ReferenceDepth,
    /// [`EXPANDED_BYTES`]
    ExpandedBytes,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChunkBytes => write!(f, "a chunk is larger than 4 GiB"),
            Self::GapBytes => write!(f, "no chunk starts within {} MiB", GAP_BYTES >> 20),
            Self::CompressionRatio => write!(
                f,
                "a chunk unpacks to more than {} MiB and {COMPRESSION_RATIO} times its compressed size",
                UNPACKED_BYTES >> 20
            ),
            Self::ContainerDepth => write!(f, "the input is compressed more than {CONTAINER_DEPTH} times over"),
            Self::MetadataBytes => write!(f, "the metadata is larger than {} MiB", METADATA_BYTES >> 20),
            Self::MetadataItems => write!(f, "the metadata has more than {METADATA_ITEMS} strings or elements"),
            Self::MetadataDepth => write!(f, "metadata elements nest more than {METADATA_DEPTH} deep"),
            Self::InlineDepth => write!(f, "values nest more than {INLINE_DEPTH} deep"),
            Self::ReferenceDepth => write!(f, "constants refer to one another more than {REFERENCE_DEPTH} deep"),
            Self::ExpandedBytes => write!(f, "one event expands to more than {} MiB", EXPANDED_BYTES >> 20),
        }
    }
}
