//! What can go wrong while reading or writing, and where.

use std::{fmt, io};

use crate::limits::Limit;
use crate::model::{FileOffset, TypeId, Version};
use crate::source::Container;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, or a piece of a recording that could not be read, with its place.
#[derive(Debug, Clone)]
pub struct Error(Box<Inner>);

#[derive(Debug, Clone)]
struct Inner {
    kind: ErrorKind,
    chunk: Option<usize>,
    offset: Option<FileOffset>,
    subject: Option<String>,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum ErrorKind {
    #[error("{message}")]
    Io { kind: io::ErrorKind, message: String },
    #[error("the {container} data is damaged: {message}")]
    Decompression { container: Container, message: String },
    #[error("{0}")]
    Limit(Limit),

    #[error("the input is empty")]
    Empty,
    #[error("not a Flight Recorder file: it does not start with FLR\\0")]
    NotARecording,
    #[error("the zip archive holds no recording")]
    EmptyArchive,
    #[error("format {0}{origin} is not supported, only 1.x and 2.x", origin = .0.origin())]
    UnsupportedVersion(Version),
    #[error("{len} bytes belong to no chunk")]
    StrayBytes { len: u64 },
    #[error("the input ends {present} bytes into a 68-byte chunk header")]
    TruncatedHeader { present: usize },
    #[error("the chunk is cut short: {present} of its {declared} bytes are present")]
    TruncatedChunk { declared: u64, present: u64 },
    #[error("the header gives the chunk's size as {0}")]
    ChunkSize(i64),
    #[error("the chunk was never finished (state {0}): what its writer had not flushed is missing")]
    UnfinishedChunk(u8),
    #[error("the header gives {0} ticks per second, so times are unknown")]
    TickFrequency(i64),

    #[error("the header's metadata offset, {0}, does not lead to a metadata record")]
    MetadataOffset(i64),
    #[error("the header names an older metadata record, which lacks types that events use")]
    StaleMetadata,
    #[error("the metadata uses string {index} of a table of {len}")]
    MetadataStringIndex { index: u32, len: usize },
    #[error("a metadata string refers to the string pool")]
    MetadataPooledString,
    #[error("the metadata record has no `metadata` element")]
    NoMetadataElement,
    #[error("type id {0} is declared twice")]
    DuplicateTypeId(TypeId),

    #[error("a record gives its size as {size}; {skipped} bytes were passed over")]
    RecordSize { size: i64, skipped: u32 },
    #[error("a record of {size} bytes reaches past the chunk's end; {skipped} bytes were passed over")]
    RecordPastEnd { size: u64, skipped: u32 },
    #[error("{count} event(s) have type id {id}, which is not declared as an event type")]
    UndeclaredEventType { id: TypeId, count: u64 },

    #[error("a value reaches past the end of its record")]
    Overrun,
    #[error("a string has the unknown encoding {0}")]
    StringEncoding(u8),
    #[error("a string, array or table claims {0} items, more than its record can hold")]
    Length(i32),
    #[error("a value's type is undeclared, has no fields or contains itself")]
    UnreadableType,

    #[error("the checkpoint chain leads to chunk offset {0}, where no checkpoint is")]
    CheckpointLink(i64),
    #[error("the checkpoint chain runs in a loop")]
    CheckpointLoop,
    #[error("a checkpoint with constants is not on the checkpoint chain")]
    UnlinkedCheckpoint,
    #[error("a pool has the undeclared type id {0}; the rest of its checkpoint is lost")]
    UndeclaredPoolType(TypeId),

    #[error("{0}")]
    Deserialize(String),

    #[error("{0}")]
    Schema(String),
    #[error("{0}")]
    Value(String),
    #[error("the handle or event type belongs to another writer")]
    ForeignHandle,
    #[error("the recording is finished")]
    Finished,
}

impl Error {
    /// An error that has no place yet.
    #[cold]
    pub fn new(kind: ErrorKind) -> Self {
        Self(Box::new(Inner { kind, chunk: None, offset: None, subject: None }))
    }

    pub(crate) fn at(mut self, offset: FileOffset) -> Self {
        self.0.offset = Some(offset);
        self
    }

    pub(crate) fn in_chunk(mut self, index: usize) -> Self {
        self.0.chunk = Some(index);
        self
    }

    /// Names the type or pool concerned.
    #[must_use]
    pub fn about(mut self, subject: &str) -> Self {
        self.0.subject = Some(subject.to_owned());
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The chunk's position in the input, from 0.
    pub fn chunk(&self) -> Option<usize> {
        self.0.chunk
    }

    /// The byte at which it went wrong. In compressed input, this counts unpacked bytes.
    pub fn offset(&self) -> Option<FileOffset> {
        self.0.offset
    }

    /// The type or pool concerned.
    pub fn subject(&self) -> Option<&str> {
        self.0.subject.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(chunk) = self.0.chunk {
            write!(f, "chunk {chunk}, ")?;
        }
        if let Some(offset) = self.0.offset {
            write!(f, "offset {offset}: ")?;
        }
        if let Some(subject) = &self.0.subject {
            write!(f, "{subject}: ")?;
        }
        self.0.kind.fmt(f)
    }
}

impl std::error::Error for Error {}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self::new(kind)
    }
}

impl From<Limit> for Error {
    fn from(limit: Limit) -> Self {
        Self::new(ErrorKind::Limit(limit))
    }
}

impl From<io::Error> for Error {
    /// Decompressors pass our own errors on inside [`io::Error`]; those come out again unchanged.
    fn from(error: io::Error) -> Self {
        error
            .downcast::<Self>()
            .unwrap_or_else(|error| Self::new(ErrorKind::Io { kind: error.kind(), message: error.to_string() }))
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(ErrorKind::Deserialize(message.to_string()))
    }
}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(ErrorKind::Value(message.to_string()))
    }
}
