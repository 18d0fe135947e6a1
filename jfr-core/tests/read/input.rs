use std::fs::File;
use std::io::{self, Read, Seek, Write};

use jfr_core::limits::Limit;
use jfr_core::source::Source;
use jfr_core::{ErrorKind, Reader};
use jfr_testdata::assemble::{Chunk, patched};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn lz4(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// With sizes after the data, as Java writes archives.
fn zip(entries: &[&[u8]]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new_stream(Vec::new());
    for (nth, entry) in entries.iter().enumerate() {
        archive.start_file(nth.to_string(), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(entry).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Gives a byte at a time.
struct Trickle(io::Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(1).read(buffer)
    }
}

/// The chunks' bytes, which must be the same from a file, a stream and a buffer.
fn read(bytes: &[u8]) -> Result<Vec<u8>, ErrorKind> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let readers = [
        Reader::open(file.path()),
        Reader::from_reader(Trickle(io::Cursor::new(bytes.into()))),
        Reader::from_bytes(bytes.to_vec()),
    ];
    let [file, stream, buffer] = readers.map(|reader| {
        let chunks =
            reader.and_then(|reader| reader.map(|chunk| Ok(chunk?.bytes().to_vec())).collect::<Result<Vec<_>, _>>());
        chunks.map(|chunks| chunks.concat()).map_err(|error| error.kind().clone())
    });
    assert!(file == stream && file == buffer, "{file:?} {stream:?} {buffer:?}");
    file
}

#[test]
fn every_container_whole_joined_and_nested() {
    let [a, b] = [0, 1].map(|second| Chunk::at(second).bytes());
    let both = [&a[..], &b].concat();
    let mut inputs = vec![both.clone(), zip(&[b"read me", &a, b"", &gzip(&b)]), gzip(&zip(&[&both]))];
    for pack in [gzip, lz4, zstd] {
        inputs.extend([pack(&both), [pack(&a), pack(&b)].concat(), gzip(&pack(&both))]);
    }
    for (nth, input) in inputs.iter().enumerate() {
        assert_eq!(read(input).as_ref(), Ok(&both), "input {nth}");
    }
}

#[test]
fn what_is_no_recording_says_why() {
    let sound = Chunk::at(0).bytes();
    assert_eq!(read(b""), Err(ErrorKind::Empty));
    assert_eq!(read(&gzip(b"")), Err(ErrorKind::Empty));
    assert_eq!(read(b"<html>"), Err(ErrorKind::NotARecording));
    assert_eq!(read(&zip(&[b"notes"])), Err(ErrorKind::EmptyArchive));
    assert_eq!(read(&gzip(&gzip(&gzip(&gzip(&sound))))), Err(ErrorKind::Limit(Limit::ContainerDepth)));
    let old = read(&patched(sound, 4, &[0, 0, 0, 9])).unwrap_err().to_string();
    assert_eq!(old, "format 0.9 (Oracle JDK 7 and 8) is not supported, only 1.x and 2.x");
}

#[test]
fn a_cut_container_gives_what_it_holds_and_is_blamed() {
    for pack in [gzip, lz4, zstd] {
        let packed = [pack(&Chunk::at(0).bytes()), pack(&Chunk::at(1).bytes())].concat();
        let mut reader = Reader::from_bytes(packed[..packed.len() - 200].to_vec()).unwrap().lenient();
        assert_eq!(reader.by_ref().next().unwrap().unwrap().events().count(), 3);
        reader.by_ref().for_each(drop);
        assert!(
            matches!(reader.skipped().last().unwrap().kind(), ErrorKind::Decompression { .. }),
            "{:?}",
            reader.skipped()
        );
    }
}

#[test]
fn a_compression_bomb_is_refused() {
    let header = patched(Chunk::at(0).bytes(), 8, &(3i64 << 30).to_be_bytes());
    let bomb = [zstd(&header), zstd(&vec![0; 16 << 20]).repeat(200)].concat();
    let error = Reader::from_bytes(bomb).unwrap().next().unwrap().err().unwrap();
    assert_eq!(*error.kind(), ErrorKind::Limit(Limit::CompressionRatio));
}

#[test]
fn an_endless_stream_of_something_else_ends() {
    let items: Vec<_> =
        Source::from_reader(io::repeat(0)).unwrap().map(|item| item.err().unwrap().kind().clone()).collect();
    assert_eq!(items, [ErrorKind::NotARecording]);
}

#[test]
fn offsets_past_four_gibibytes() {
    const SIZE: u64 = 3 << 30;
    let sound = Chunk::at(0).bytes();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    // The first two chunks are holes, which are never decoded.
    for (offset, chunk) in [
        (0, patched(sound.clone(), 8, &SIZE.to_be_bytes())),
        (SIZE, patched(sound.clone(), 8, &SIZE.to_be_bytes())),
        (2 * SIZE, sound),
    ] {
        File::seek(file.as_file_mut(), io::SeekFrom::Start(offset)).unwrap();
        file.write_all(&chunk).unwrap();
    }
    let chunk = Source::open(file.path()).unwrap().nth(2).unwrap().unwrap().decode().ok().unwrap();
    assert_eq!((chunk.file_offset(chunk.metadata_record().start).0, chunk.events().count()), (2 * SIZE + 68, 3));
}

#[test]
fn a_file_that_shrinks_is_an_error() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&jfr_testdata::read("contexts.jfr")).unwrap();
    let mut reader = Reader::open(file.path()).unwrap().lenient();
    file.as_file().set_len(1000).unwrap();
    assert!(matches!(reader.next().unwrap().err().unwrap().kind(), ErrorKind::Io { .. }));
}
