//! Compressed input, told by its first bytes.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};

use zip::ZipArchive;

use crate::limits::{self, Limit};
use crate::model::ChunkHeader;
use crate::{Error, ErrorKind, Result};

type Stream = Box<dyn Read + Send>;

const READ_AHEAD: usize = 128 << 10;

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

    /// Blames the data for a decoder's error, but not for the system's or for one that is ours already.
    fn blame(self, error: io::Error) -> Error {
        if error.raw_os_error().is_some() || error.get_ref().is_some_and(|inner| inner.is::<Error>()) {
            return error.into();
        }
        ErrorKind::Decompression { container: self, message: error.to_string() }.into()
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["gzip", "zip", "lz4", "zstd"][*self as usize])
    }
}

/// Takes off every layer of compression. `depth` layers are off already.
pub(super) fn unpack<'a>(
    stream: Box<dyn Read + Send + 'a>,
    depth: usize,
) -> Result<(Option<Container>, Box<dyn Read + Send + 'a>)> {
    let (start, stream) = sniff(stream)?;
    let Some(container) = Container::of(&start) else {
        return Ok((None, Box::new(stream)));
    };
    if depth >= limits::CONTAINER_DEPTH {
        return Err(Limit::ContainerDepth.into());
    }
    let mut packed = BufReader::with_capacity(READ_AHEAD, stream);
    let decoder: Box<dyn Read + Send> = match container {
        Container::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
        Container::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        Container::Lz4 => Box::new(Lz4Frames(lz4_flex::frame::FrameDecoder::new(packed))),
        Container::Zip => {
            // An archive's directory is at its end.
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut packed, &mut copy)?;
            return Ok((Some(container), unzip(copy, depth + 1)?));
        }
    };
    let (_, unpacked) = unpack(Box::new(Blamed { decoder, container }), depth + 1)?;
    Ok((Some(container), unpacked))
}

/// The first bytes, and the stream from its start.
fn sniff<R: Read>(mut stream: R) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut start = Vec::new();
    stream.by_ref().take(Container::MAGIC_BYTES as u64).read_to_end(&mut start)?;
    Ok((start.clone(), io::Cursor::new(start).chain(stream)))
}

/// The recordings in an archive, joined in its order. Other entries are left out.
pub(super) fn unzip(file: impl Read + Seek + Send + 'static, depth: usize) -> Result<Stream> {
    let blame = |error: zip::result::ZipError| Container::Zip.blame(error.into());
    let mut archive = ZipArchive::new(file).map_err(blame)?;
    let (pipe, mut sink) = io::pipe()?;
    // An entry borrows its archive, so both live on a thread of their own.
    let producer = thread::spawn(move || {
        let mut found = false;
        for index in 0..archive.len() {
            let decoder = archive.by_index(index).map_err(blame)?;
            let (_, entry) = unpack(Box::new(Blamed { decoder, container: Container::Zip }), depth)?;
            let (start, entry) = sniff(entry)?;
            if start == ChunkHeader::MAGIC {
                found = true;
                io::copy(&mut BufReader::with_capacity(READ_AHEAD, entry), &mut sink)?;
            }
        }
        if found { Ok(()) } else { Err(ErrorKind::EmptyArchive.into()) }
    });
    Ok(Box::new(Unzipped { pipe, producer: Some(producer) }))
}

struct Unzipped {
    pipe: io::PipeReader,
    producer: Option<JoinHandle<Result<()>>>,
}

impl Read for Unzipped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.pipe.read(buffer)?;
        if let Some(producer) = self.producer.take_if(|_| len == 0 && !buffer.is_empty()) {
            producer.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)).map_err(io::Error::other)?;
        }
        Ok(len)
    }
}

/// The decoder reports an end after each frame; joined files have several.
struct Lz4Frames<R: BufRead>(lz4_flex::frame::FrameDecoder<R>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.0.read(buffer)?;
            if len > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(len);
            }
        }
    }
}

/// A decoder whose errors name its format.
struct Blamed<R> {
    decoder: R,
    container: Container,
}

impl<R: Read> Read for Blamed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(self.container.blame(error)),
        })
    }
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
