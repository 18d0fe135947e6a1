//! A chunk's types and counts, for which most of its bytes need not be read.

use std::io;
use std::sync::Arc;

use super::chunk::{Declared, check_header, damaging_flaws, undeclared};
use super::cursor::{Cursor, Integers};
use super::layout::{Layout, LayoutBuilder};
use super::problems::Problems;
use super::{MetadataCache, Record, Tally};
use crate::model::{ChunkHeader, Metadata};
use crate::source::Place;
use crate::{Chunk, Error, limits};

/// A record's size and type id take no more.
const HEAD: usize = 18;
/// Reads grow from the first size while records are small, and stay within the processor's cache.
const WINDOWS: [usize; 2] = [4 << 10, 128 << 10];

/// What a chunk declares and how many records it has; see [`Source::outlines`](crate::source::Source::outlines).
#[non_exhaustive]
pub struct Outline {
    /// As [`Chunk::header`].
    pub header: ChunkHeader,
    /// As [`Chunk::metadata`].
    pub metadata: Arc<Metadata>,
    /// As [`Chunk::tallies`].
    pub tallies: Vec<Tally>,
    /// The damage in the header, the metadata and the framing of records.
    pub problems: Vec<Error>,
}

impl From<Chunk> for Outline {
    fn from(chunk: Chunk) -> Self {
        let (header, metadata, problems) =
            (*chunk.header(), Arc::clone(chunk.metadata()), chunk.problems().cloned().collect());
        Self { header, metadata, tallies: chunk.layout.tallies, problems }
    }
}

impl Outline {
    /// Passes over large records unread. A chunk with anything unusual gives `None`, and has to be decoded.
    pub(crate) fn skim(
        place: Place,
        len: usize,
        read: impl Fn(&mut [u8], usize) -> io::Result<()>,
        cache: &MetadataCache,
    ) -> Option<Self> {
        let (header, mut problems) = (place.header, Problems::new(place));
        check_header(&header, len, &mut problems);
        (problems.list.is_empty() && header.flags & ChunkHeader::VARINTS != 0).then_some(())?;
        let layout = hop(len, &read)?;
        let named = layout.metadata.iter().find(|record| i64::from(record.start.0) == header.metadata_offset)?;
        let mut bytes = vec![0; Some(named.size() as usize).filter(|size| *size <= limits::METADATA_BYTES)?];
        read(&mut bytes, named.start.get()).ok()?;
        let record = Record::read(&mut Cursor::new(&bytes, 0, Integers::Varint))?;
        let metadata =
            cache.parse(&bytes[Declared::head(&bytes, Integers::Varint, record).1..], Integers::Varint).ok()?;
        (damaging_flaws(&metadata).next().is_none() && undeclared(&layout, &metadata).next().is_none()).then_some(())?;
        Some(Self { header, metadata, tallies: layout.tallies, problems: Vec::new() })
    }
}

/// The records, if they fill the chunk.
fn hop(len: usize, read: impl Fn(&mut [u8], usize) -> io::Result<()>) -> Option<Layout> {
    let (mut builder, mut buffer, mut size) = (LayoutBuilder::default(), vec![0; WINDOWS[1]], WINDOWS[0]);
    builder.base = ChunkHeader::SIZE;
    while builder.base < len {
        let left = len - builder.base;
        let window = &mut buffer[..size.min(left)];
        read(window, builder.base).ok()?;
        let limit = if size < left { size - HEAD } else { left };
        let mut cursor = Cursor { end: left, ..Cursor::new(window, 0, Integers::Varint) };
        builder.add_before(&mut cursor, limit);
        (cursor.at >= limit).then_some(())?;
        builder.base += cursor.at;
        size = if cursor.at > 2 * size { WINDOWS[0] } else { WINDOWS[1].min(2 * size) };
    }
    builder.end_segment(ChunkHeader::SIZE..len);
    Some(builder.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skimming_agrees_with_decoding_or_gives_up() {
        let chunk = crate::Reader::open("../testdata/jdk25.jfr").unwrap().next().unwrap().unwrap();
        let (mut random, cache, mut skimmed) = (fastrand::Rng::with_seed(1), MetadataCache::default(), 0);
        let starts: Vec<usize> = chunk.records().map(|record| record.start.get()).collect();
        for round in 0..300 {
            let mut bytes = chunk.bytes().to_vec();
            if round > 0 {
                bytes[random.choice(&starts).unwrap() + random.usize(..4)] = random.u8(..);
            }
            let read = |buffer: &mut [u8], at: usize| io::Read::read_exact(&mut &bytes[at..], buffer);
            let outline = Outline::skim(chunk.place, bytes.len(), read, &cache);
            let decoded = Chunk::decode(chunk.place, bytes.into(), &cache).map(Outline::from).ok();
            let sound = decoded.filter(|decoded| decoded.problems.is_empty());
            skimmed += usize::from(outline.is_some());
            assert_eq!(outline.map(|outline| outline.tallies), sound.map(|sound| sound.tallies), "round {round}");
        }
        assert!((50..250).contains(&skimmed), "{skimmed}");
    }
}
