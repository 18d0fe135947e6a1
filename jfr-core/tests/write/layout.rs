//! The numbers that are patched in, checked on the raw bytes without the reader.

use std::io::Read;

use jfr_core::schema::{FieldDef, Kind, TypeDef};
use jfr_core::write::{Options, Sink, Stream, Writer};
use jfr_testdata::assemble::split;
use serde_json::json;

use crate::{chunks, define_sample, each_event, options, sample, samples};

fn varint(bytes: &mut &[u8]) -> u64 {
    let len = bytes.iter().take(8).take_while(|byte| **byte >= 0x80).count() + 1;
    let own = bytes.split_off(..len).unwrap();
    (0..).zip(own).map(|(nth, &byte)| u64::from(if nth < 8 { byte & 0x7f } else { byte }) << (7 * nth)).sum()
}

/// For each checkpoint of a chunk, the sizes of its pools. Every constant must be one string.
fn pool_sizes(chunk: &[u8]) -> Vec<Vec<u64>> {
    let (mut records, mut checkpoints) = (&chunk[68..], Vec::new());
    while !records.is_empty() {
        let size = varint(&mut &records[..]);
        let mut record = records.split_off(..size as usize).unwrap();
        if let [_size, 1] = [(); 2].map(|()| varint(&mut record)) {
            let [_start, _duration, _delta, _kind, declared] = [(); 5].map(|()| varint(&mut record));
            let mut pools = Vec::new();
            while !record.is_empty() {
                let [_ty, count] = [(); 2].map(|()| varint(&mut record));
                for _ in 0..count {
                    let [_id, encoding, len] = [(); 3].map(|()| varint(&mut record));
                    assert_eq!(encoding, 3);
                    record = &record[len as usize..];
                }
                pools.push(count);
            }
            assert_eq!(declared, pools.len() as u64);
            checkpoints.push(pools);
        }
    }
    checkpoints
}

/// Declares `test.Wide` with one pooled field of its own type for each name in `f0`, `f1` and so on.
fn declare_pools(writer: &mut Writer<impl Sink>, count: usize) -> jfr_core::write::EventType {
    let simple = |nth| TypeDef::new(Kind::Simple, format!("test.T{nth}")).field(FieldDef::string("text"));
    writer.register(&(0..count).map(simple).collect()).unwrap();
    let fields = (0..count).map(|nth| FieldDef::reference(format!("f{nth}"), format!("test.T{nth}")));
    writer.define(fields.fold(TypeDef::event("test.Wide"), TypeDef::field)).unwrap()
}

#[test]
fn the_pool_count_is_that_of_the_pools_present_and_none_is_empty() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.jfr");
    let mut writer = Writer::create(&path).unwrap();
    let ty = declare_pools(&mut writer, 12);
    let on_disk = |writer: &Writer| {
        writer.flush().unwrap();
        let bytes = std::fs::read(&path).unwrap();
        chunks(&bytes);
        split(&bytes).into_iter().map(pool_sizes).collect::<Vec<_>>()
    };
    assert_eq!(on_disk(&writer), [[[0; 0]]], "empty");

    writer.write(&ty, &json!({"f3": "early"})).unwrap();
    assert_eq!(on_disk(&writer), [[vec![], vec![1]]], "early");

    writer.rotate().unwrap();
    for nth in 0..300 {
        writer.write(&ty, &json!({"f0": format!("a{nth}"), "f3": "early", "f11": format!("b{}", nth % 5)})).unwrap();
    }
    assert_eq!(on_disk(&writer)[1], [[300, 1, 5]], "busy");
}

#[test]
fn more_pools_than_one_byte_counts_long_after_the_count_left_the_buffer() {
    let mut writer = options().buffer_size(64).open(Vec::new()).unwrap();
    let ty = declare_pools(&mut writer, 300);
    let mut event: serde_json::Value = (0..200).map(|nth| (format!("f{nth}"), format!("value {nth}"))).collect();
    event["startTime"] = json!(0);
    writer.write(&ty, &event).unwrap();
    let recording = writer.finish().unwrap();
    assert_eq!(pool_sizes(&recording), [[1; 200]]);
    assert_eq!(
        each_event(&recording, |event| event.get("f199").unwrap().as_text().unwrap().to_string()),
        ["value 199"]
    );
}

#[test]
fn a_checkpoint_whose_size_takes_more_than_28_bits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.jfr");
    let mut writer = options().create(&path).unwrap();
    let (ty, text) = (declare_pools(&mut writer, 33), "x".repeat(1 << 23));
    (0..33).fold(writer.event(&ty).put(0), |event, _| event.put(&text)).commit().unwrap();
    writer.finish().unwrap();

    let chunk = jfr_core::Reader::open(&path).unwrap().next().unwrap().unwrap();
    assert!(chunk.bytes().len() > 1 << 28);
    assert_eq!(pool_sizes(chunk.bytes()), [[1; 33]]);
    let event = chunk.events().next().unwrap().unwrap();
    assert_eq!(event.get("f32").unwrap().as_text().unwrap().stored_len(), 1 << 23);
}

#[test]
fn a_compressor_gets_whole_chunks() {
    let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut writer = Options::default().open(Stream(gzip)).unwrap();
    let ty = define_sample(&mut writer).unwrap();
    for number in 0..3 {
        sample(&mut writer, &ty, number).unwrap();
        writer.flush().unwrap();
    }
    let packed = writer.finish().unwrap().0.finish().unwrap();
    let mut recording = Vec::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut recording).unwrap();
    assert_eq!(split(&recording).into_iter().map(samples).collect::<Vec<_>>(), [[0], [1], [2]]);
}

#[test]
fn a_file_that_is_a_pipe_gets_whole_chunks() {
    let (mut reading, writing) = std::io::pipe().unwrap();
    let mut writer = options().open(std::fs::File::from(std::os::fd::OwnedFd::from(writing))).unwrap();
    let ty = define_sample(&mut writer).unwrap();
    sample(&mut writer, &ty, 1).unwrap();
    // Dropped, not finished.
    drop(writer);
    let mut recording = Vec::new();
    reading.read_to_end(&mut recording).unwrap();
    assert_eq!(samples(&recording), [1]);
}
