//! The library reads any bytes without a panic or a hang, and a stream the same way as a buffer. The schema parser
//! gets the same bytes, and the XML of the types that were read.
#![no_main]

use std::io::Cursor;

use jfr_core::schema::Schema;
use jfr_core::{Reader, Result, Value};

/// Constants may form loops, so the walk has a budget.
fn visit(value: Value<'_>, depth: usize, budget: &mut usize) {
    *budget = budget.saturating_sub(1);
    match value {
        _ if depth > 20 || *budget == 0 => {}
        Value::Object(object) => object.fields().for_each(|(_, value)| visit(value, depth + 1, budget)),
        Value::Array(array) => array.iter().for_each(|element| visit(element, depth + 1, budget)),
        Value::String(text) => drop(text.to_utf16()),
        _ => {}
    }
}

fn events(reader: Result<Reader>, thorough: bool) -> usize {
    let mut count = 0;
    for chunk in reader.into_iter().flat_map(Reader::lenient).flatten() {
        for event in chunk.events().flatten() {
            count += 1;
            visit(Value::Object(*event), 0, &mut if thorough { 2000 } else { 0 });
            let _ = (event.start_time(), event.duration(), event.thread().map(|thread| thread.name()));
        }
        if thorough && count > 0 && chunk.bytes().len() % 8 == 0 {
            let _ = Schema::from_xml(&Schema::from_metadata(chunk.metadata()).to_xml());
        }
    }
    count
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = str::from_utf8(bytes).map(Schema::from_xml);
    let streamed = events(Reader::from_reader(Cursor::new(bytes.to_vec())), false);
    assert_eq!(events(Reader::from_bytes(bytes.to_vec()), true), streamed);
});
