//! Compressed input, told by its first bytes.

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::decoders;
use crate::Result;
use crate::limits::{self, Limit};

pub(super) type Stream<'a> = Box<dyn Read + Send + 'a>;

/// A kind of compression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "named after the formats")]
pub enum Container {
    Gzip,
    Zip,
    Lz4,
    Zstd,
}

impl Container {
    pub(super) const MAGIC_BYTES: usize = 4;

    pub(super) fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => Some(Self::Lz4),
            // The second is a skippable frame, with which `pzstd` starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["gzip", "zip", "lz4", "zstd"][*self as usize])
    }
}

/// Takes off every layer of compression. `depth` layers are off already.
pub(super) fn unpack(stream: Stream<'_>, depth: usize) -> Result<(Option<Container>, Stream<'_>)> {
    let (start, stream) = sniff(stream)?;
    let Some(container) = Container::of(&start) else {
        return Ok((None, Box::new(stream)));
    };
    if depth >= limits::CONTAINER_DEPTH {
        return Err(Limit::ContainerDepth.into());
    }
    Ok((Some(container), decoders::decode(container, Box::new(stream), depth + 1)?))
}

/// The first bytes, and the stream from its start.
pub(super) fn sniff<R: Read>(mut stream: R) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut start = Vec::new();
    stream.by_ref().take(Container::MAGIC_BYTES as u64).read_to_end(&mut start)?;
    Ok((start.clone(), io::Cursor::new(start).chain(stream)))
}

/// Counts the bytes read from the input as it is stored.
#[derive(Clone, Default)]
pub(super) struct Meter(Arc<AtomicU64>);

impl Meter {
    pub fn watch<R>(&self, inner: R) -> Metered<R> {
        Metered { inner, meter: self.clone() }
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

pub(super) struct Metered<R> {
    inner: R,
    meter: Meter,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        self.meter.0.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}

impl<R: Seek> Seek for Metered<R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.inner.seek(position)
    }
}
