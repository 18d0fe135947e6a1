use jfr_core::{ErrorKind, Reader};
use jfr_testdata::assemble::{Chunk, Record, patched};
use jfr_testdata::{defects, fields};
use proptest::prelude::*;

/// Events 3 to 22 are notes that give their number.
fn numbered(second: i64) -> Chunk {
    let mut chunk = Chunk::at(second);
    (3..23).for_each(|nth| chunk.event("Note", fields![nth, format!("note {nth}").as_str()]));
    chunk
}

/// The number of events with all their constants, and what was passed over.
fn salvage(bytes: Vec<u8>) -> (usize, Vec<ErrorKind>) {
    let Ok(reader) = Reader::from_bytes(bytes) else { return (0, Vec::new()) };
    let (mut reader, mut whole, mut lost) = (reader.lenient(), 0, Vec::new());
    for chunk in reader.by_ref() {
        for event in chunk.unwrap().events() {
            match event.and_then(|event| event.deserialize::<serde_json::Value>()) {
                Ok(values) => whole += usize::from(values.as_object().unwrap().values().all(|value| !value.is_null())),
                Err(error) => lost.push(error.kind().clone()),
            }
        }
    }
    (whole, reader.skipped().iter().map(|error| error.kind().clone()).chain(lost).collect())
}

#[test]
fn a_strict_reader_stops_at_the_first_damage() {
    let bytes = [Chunk::at(0).bytes(), vec![7; 10], Chunk::at(1).bytes()].concat();
    let items: Vec<_> = Reader::from_bytes(bytes.clone()).unwrap().collect();
    let [Ok(first), Err(error)] = &items[..] else { panic!() };
    assert_eq!(error.to_string(), format!("offset {}: 10 bytes belong to no chunk", first.bytes().len()));
    assert_eq!(salvage(bytes), (6, vec![ErrorKind::StrayBytes { len: 10 }]));
}

#[test]
fn a_cut_chunk_keeps_its_whole_events_and_the_next_file() {
    let whole = numbered(0).bytes();
    let cut = whole[..whole.len() - 3].to_vec();
    let (events, lost) = salvage([cut, numbered(1).bytes()].concat());
    assert_eq!(events, 22 + 23);
    assert!(matches!(lost[..], [ErrorKind::TruncatedChunk { .. }, ErrorKind::RecordPastEnd { .. }]), "{lost:?}");
}

#[test]
fn hotspots_copy_of_the_header_starts_no_chunk() {
    for name in jfr_testdata::RECORDINGS {
        let whole = jfr_testdata::read(name);
        let (events, _) = salvage(whole.clone());
        assert_eq!(
            salvage([&whole[..], b"stray"].concat()),
            (events, vec![ErrorKind::StrayBytes { len: 5 }]),
            "{name}"
        );
        let unfinished = salvage(patched(patched(whole.clone(), 8, &[0; 8]), 64, &[1]));
        assert_eq!(unfinished, (events, vec![ErrorKind::UnfinishedChunk(1), ErrorKind::ChunkSize(0)]), "{name}");
        let ruined = patched(whole.clone(), 0, b"????");
        assert_eq!(salvage([ruined, whole].concat()), (events, vec![ErrorKind::NotARecording]), "{name}");
    }
}

#[test]
fn a_chunk_is_told_from_a_copy_at_each_border_of_the_search() {
    let chunk = Chunk::at(0).bytes();
    for gap in [256, 768, 64 << 10, 128 << 10].into_iter().flat_map(|border| border - 12..border + 12) {
        let stray = |len: usize| vec![ErrorKind::StrayBytes { len: len as u64 }];
        assert_eq!(salvage([&chunk[..], &vec![7; gap], &chunk].concat()), (6, stray(gap)));
        let copy = [&vec![7; gap - 3], &[1, 1, 68][..], &chunk[..68]].concat();
        assert_eq!(salvage([&chunk[..], &copy, &chunk].concat()), (6, stray(gap + 68)));
    }
}

#[test]
fn a_header_that_was_never_patched_loses_nothing() {
    let unpatched = patched(patched(numbered(0).bytes(), 8, &[0; 24]), 64, &[1]);
    assert_eq!(salvage(unpatched), (23, vec![ErrorKind::UnfinishedChunk(1), ErrorKind::ChunkSize(0)]));
}

#[test]
fn a_bad_size_costs_one_record() {
    for junk in [vec![0], vec![0xff; 9], vec![60, 99, 1], vec![3, 44, 1, 2, 3, 4, 5]] {
        let mut chunk = numbered(0);
        chunk.records.insert(10, Record::Bytes(junk.clone()));
        let (events, lost) = salvage(chunk.bytes());
        assert!(events == 23 && !lost.is_empty(), "{junk:?}: {events} {lost:?}");
    }
}

#[test]
fn constants_and_types_are_found_without_the_headers_help() {
    assert_eq!(salvage(patched(numbered(0).bytes(), 16, &[0; 8])), (23, vec![ErrorKind::UnlinkedCheckpoint]));
    assert_eq!(salvage(patched(numbered(0).bytes(), 24, &[0; 8])), (23, vec![ErrorKind::MetadataOffset(0)]));
}

#[test]
fn no_prefix_of_a_recording_passes_for_whole() {
    let bytes = numbered(0).bytes();
    for len in 0..bytes.len() {
        assert!(!salvage(bytes[..len].to_vec()).1.is_empty(), "{len} bytes");
    }
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn changed_bytes_never_panic_or_invent_many_events(which: prop::sample::Index, changes: [(prop::sample::Index, u8); 3]) {
        static DEFECTS: std::sync::LazyLock<Vec<defects::Defect>> = std::sync::LazyLock::new(defects::all);
        let mut bytes = [which.get(&DEFECTS).bytes.clone(), numbered(5).bytes()].concat();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        prop_assert!(salvage(bytes).0 <= 23 + 10);
    }
}
