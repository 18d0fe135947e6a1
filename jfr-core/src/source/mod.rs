//! Input: finds the chunks in a file, a stream or a buffer, compressed or not.

mod buffers;
mod container;
#[cfg_attr(not(feature = "compression"), path = "no_decoders.rs")]
mod decoders;
mod framing;
mod input;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

pub use container::Container;
use container::Meter;
use framing::Framer;
use input::{FileInput, Input, MemoryInput, Payload, StreamInput};

use crate::model::{ChunkHeader, FileOffset};
use crate::read::{MetadataCache, Outline, Stretch};
use crate::{Chunk, Error, Result, parallel};

/// The chunks of an input, found but not yet decoded.
///
/// This is the level below [`Reader`](crate::Reader), for programs that spread the work over threads themselves. An
/// `Err` item describes bytes that hold no readable chunk; iteration goes on after it.
pub struct Source {
    framer: Framer,
    container: Option<Container>,
    meter: Option<Meter>,
    size: Option<u64>,
    metadata: Arc<MetadataCache>,
}

impl Source {
    /// Opens a file of any name. gzip, zip, lz4 and zstd are told by content.
    ///
    /// # Errors
    /// If the file cannot be opened, or is an archive that cannot.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let mut file = File::open(path)?;
        let status = file.metadata()?;
        if !status.is_file() {
            return Self::from_reader(file);
        }
        // One read, where looking first would take several.
        if status.len() < buffers::Buffers::WORTH_POOLING as u64 {
            let mut bytes = Vec::with_capacity(status.len() as usize);
            file.take(status.len()).read_to_end(&mut bytes)?;
            return Self::from_bytes(bytes);
        }
        let mut start = Vec::with_capacity(Container::MAGIC_BYTES);
        file.by_ref().take(Container::MAGIC_BYTES as u64).read_to_end(&mut start)?;
        file.rewind()?;
        let mut source = match Container::of(&start) {
            None => Self::new(Box::new(FileInput::new(file, status.len())), None, None),
            Some(Container::Zip) => Self::archive(file)?,
            Some(_) => Self::from_reader(file)?,
        };
        source.size = Some(status.len());
        Ok(source)
    }

    /// Reads a stream, such as standard input.
    ///
    /// # Errors
    /// If its first bytes cannot be read.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Result<Self> {
        let meter = Meter::default();
        let (container, unpacked) = container::unpack(Box::new(meter.watch(reader)), 0)?;
        Ok(Self::stream(unpacked, container, meter))
    }

    /// Reads a buffer. Unless it is compressed, nothing is copied.
    ///
    /// # Errors
    /// If it is an archive that cannot be opened.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        let bytes = bytes.into();
        let size = Some(bytes.len() as u64);
        let source = match Container::of(&bytes) {
            None => Self::new(Box::new(MemoryInput(bytes)), None, None),
            Some(Container::Zip) => Self::archive(std::io::Cursor::new(bytes))?,
            Some(_) => Self::from_reader(std::io::Cursor::new(bytes))?,
        };
        Ok(Self { size, ..source })
    }

    fn archive(file: impl Read + Seek + Send + 'static) -> Result<Self> {
        let meter = Meter::default();
        Ok(Self::stream(decoders::unzip(meter.watch(file), 1)?, Some(Container::Zip), meter))
    }

    fn stream(reader: Box<dyn Read + Send>, container: Option<Container>, meter: Meter) -> Self {
        Self::new(Box::new(StreamInput::new(reader, meter.clone())), container, Some(meter))
    }

    fn new(input: Box<dyn Input>, container: Option<Container>, meter: Option<Meter>) -> Self {
        Self { framer: Framer::new(input), container, meter, size: None, metadata: Arc::default() }
    }

    /// Shares parsed metadata with other sources, which saves most of the work on many small files.
    #[must_use]
    pub fn with_metadata_cache(self, metadata: Arc<MetadataCache>) -> Self {
        Self { metadata, ..self }
    }

    /// The outermost compression.
    pub fn container(&self) -> Option<Container> {
        self.container
    }

    /// The input's size as stored, if it is known.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// How far the (unpacked) input has been handed out or passed over; after the last item, its length.
    pub fn position(&self) -> FileOffset {
        self.framer.offset()
    }

    /// Decodes the chunks and applies `map` to them on several threads, and yields the results in file order.
    pub fn map_decoded<T: Send + 'static>(
        &mut self,
        map: impl Fn(Decoded) -> T + Send + Sync + 'static,
    ) -> impl Iterator<Item = T> {
        self.map_raw(move |item, stored, glimpse| {
            let decoded = Decoded::new(item, stored);
            map(Decoded { unread: decoded.unread.or(glimpse), ..decoded })
        })
    }

    /// Each chunk's [`Outline`], or every reason why there is none, with the bytes of the input as stored that it took.
    /// In a plain file that is several times as fast as decoding.
    pub fn outlines(&mut self) -> impl Iterator<Item = (Result<Outline, Vec<Error>>, u64)> {
        self.map_raw(|item, stored, _| (item.map_err(|error| vec![error]).and_then(RawChunk::outline), stored))
    }

    fn map_raw<T: Send + 'static>(
        &mut self,
        map: impl Fn(Result<RawChunk>, u64, Option<Stretch>) -> T + Send + Sync + 'static,
    ) -> impl Iterator<Item = T> {
        let mut before = self.consumed();
        let items = std::iter::from_fn(move || {
            let (item, after) = (self.next()?, self.consumed());
            Some((item, after - std::mem::replace(&mut before, after), self.framer.take_glimpse()))
        });
        let size = |(item, ..): &(Result<RawChunk>, u64, _)| item.as_ref().map_or(0, RawChunk::size);
        parallel::map_ordered(items, size, move |(item, stored, glimpse)| map(item, stored, glimpse))
    }

    /// How many bytes of the input as stored have been handed out or passed over.
    fn consumed(&self) -> u64 {
        self.meter.as_ref().map_or(self.framer.offset().0, Meter::get)
    }
}

/// A stretch of the input, decoded.
#[non_exhaustive]
pub struct Decoded {
    /// The chunk, or every reason why there is none to read here.
    pub chunk: Result<Chunk, Vec<Error>>,
    /// The chunk's header, if it has one.
    pub header: Option<ChunkHeader>,
    /// The bytes, if they gave no chunk.
    pub unread: Option<Stretch>,
    /// About how many bytes of the input as stored it took, for showing progress.
    pub stored: u64,
}

impl Decoded {
    pub(crate) fn new(item: Result<RawChunk>, stored: u64) -> Self {
        let header = item.as_ref().ok().map(|raw| *raw.header());
        let mut unread = None;
        let chunk = item.map_err(|error| vec![error]).and_then(|raw| raw.decode_or_keep(&mut unread));
        Self { chunk, header, unread, stored }
    }
}

impl Iterator for Source {
    type Item = Result<RawChunk>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = self.framer.next().transpose()?;
        Some(frame.map(|frame| RawChunk { frame, metadata: Arc::clone(&self.metadata) }))
    }
}

/// A chunk's place in its input, and its header.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    pub index: usize,
    pub offset: FileOffset,
    pub header: ChunkHeader,
}

/// A chunk that has been found. Its bytes may still be on disk; [`decode`](Self::decode) can run on any thread.
pub struct RawChunk {
    frame: (Place, Payload),
    metadata: Arc<MetadataCache>,
}

impl RawChunk {
    /// The chunk's header.
    pub fn header(&self) -> &ChunkHeader {
        &self.frame.0.header
    }

    /// The bytes that are present, which in a damaged chunk is not what the header says.
    pub fn size(&self) -> u64 {
        self.frame.1.len() as u64
    }

    /// Loads the bytes, reads the metadata and finds the records. Damage that leaves something to read is listed
    /// by [`Chunk::problems`].
    ///
    /// # Errors
    /// If nothing in the chunk can be read, with every reason found.
    pub fn decode(self) -> Result<Chunk, Vec<Error>> {
        self.decode_or_keep(&mut None)
    }

    fn outline(self) -> Result<Outline, Vec<Error>> {
        let (place, payload) = &self.frame;
        let skimmed = payload.in_pieces().and_then(|read| Outline::skim(*place, payload.len(), read, &self.metadata));
        skimmed.map_or_else(|| self.decode().map(Outline::from), Ok)
    }

    fn decode_or_keep(self, unread: &mut Option<Stretch>) -> Result<Chunk, Vec<Error>> {
        let (place, payload) = self.frame;
        let bytes = payload.load().map_err(|error| vec![Error::from(error).in_chunk(place.index).at(place.offset)])?;
        Chunk::decode(place, bytes.clone(), &self.metadata)
            .inspect_err(|_| *unread = Some(Stretch::of_chunk(place, bytes)))
    }
}
