//! The decoder of each kind of compression.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::thread::{self, JoinHandle};

use zip::ZipArchive;

use super::container::{Container, Stream, sniff, unpack};
use crate::model::ChunkHeader;
use crate::{Error, ErrorKind, Result};

const READ_AHEAD: usize = 128 << 10;

/// Takes off this layer, the `depth`th, and those inside it.
pub(super) fn decode(container: Container, stream: Stream<'_>, depth: usize) -> Result<Stream<'_>> {
    let mut packed = BufReader::with_capacity(READ_AHEAD, stream);
    let decoder: Stream<'_> = match container {
        Container::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
        Container::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        Container::Lz4 => Box::new(Lz4Frames(lz4_flex::frame::FrameDecoder::new(packed))),
        Container::Zip => {
            // An archive's directory is at its end.
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut packed, &mut copy)?;
            return unzip(copy, depth);
        }
    };
    Ok(unpack(Box::new(Blamed { decoder, container }), depth)?.1)
}

impl Container {
    /// Blames the data for a decoder's error, but not for the system's or for one that is ours already.
    fn blame(self, error: io::Error) -> Error {
        if error.raw_os_error().is_some() || error.get_ref().is_some_and(|inner| inner.is::<Error>()) {
            return error.into();
        }
        ErrorKind::Decompression { container: self, message: error.to_string() }.into()
    }
}

/// The recordings in an archive, joined in its order. Other entries are left out.
pub(super) fn unzip(file: impl Read + Seek + Send + 'static, depth: usize) -> Result<Stream<'static>> {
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
