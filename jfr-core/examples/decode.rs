//! Decodes a whole recording through the library, for `scripts/bench`.
//!
//!     decode observer FILE...   every field of every event and constant, through an observer
//!     decode values FILE...     the same as dynamic values, with each reference looked up
//!     decode serde FILE...      each event's start, duration, thread name and stack id, into a struct

use std::hint::black_box;

use std::sync::Arc;

use jfr_core::model::{ChunkOffset, ConstantId, Field, Timespan, Timestamp, Type};
use jfr_core::read::{Constant, MetadataCache, Observer, Segment, Stored, StoredString};
use jfr_core::source::Source;
use jfr_core::{Chunk, Reader, Result, Value};
use rayon::prelude::*;
use serde::Deserialize;

#[derive(Deserialize)]
struct Common<'a> {
    start_time: Timestamp,
    duration: Option<Timespan>,
    #[serde(borrow)]
    event_thread: Option<Thread<'a>>,
    stack_trace: Option<ConstantId>,
}

#[derive(Deserialize)]
struct Thread<'a> {
    java_name: Option<&'a str>,
}

/// What to do with some of a chunk's constants, and with some of its events.
type Mode = (fn(&Chunk, &Type, &[Constant]), fn(&Chunk, &[Segment]) -> Result<()>);

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let mode: Mode = match arguments.get(1).map(String::as_str) {
        Some("observer") => (
            |chunk, ty, constants| chunk.observe_constants(ty, constants, &mut Everything),
            |chunk, segments| chunk.observe_events(segments, &mut Everything),
        ),
        Some("values") => (
            |chunk, ty, constants| constants.iter().for_each(|constant| visit(chunk.value_of(ty.index(), constant))),
            |chunk, segments| {
                chunk.events_in(segments).try_for_each(|event| event.map(|event| visit(Value::Object(*event))))
            },
        ),
        Some("serde") => (|_, _, _| (), as_structs),
        _ => panic!("usage: decode observer|values|serde FILE..."),
    };
    let metadata = Arc::<MetadataCache>::default();
    let read = |file: &String| {
        let source = if file == "-" { Source::from_reader(std::io::stdin()) } else { Source::open(file) };
        let mut reader = Reader::new(source?.with_metadata_cache(Arc::clone(&metadata)));
        reader.map_chunks(move |chunk| decode(&chunk, mode)).try_for_each(|decoded| decoded?)
    };
    if let [file] = &arguments[2..] { read(file) } else { arguments[2..].par_iter().try_for_each(read) }
}

/// In pieces, since a recording may be one large chunk.
fn decode(chunk: &Chunk, (constants, events): Mode) -> Result<()> {
    for ty in chunk.metadata().types() {
        chunk.pools()[ty.index()].constants().par_chunks(1 << 14).for_each(|piece| constants(chunk, ty, piece));
    }
    chunk.segments().par_chunks(8).try_for_each(|piece| events(chunk, piece))
}

struct Everything;

impl Observer<'_> for Everything {
    fn primitive(&mut self, _: Option<&Field>, value: Value<'_>) {
        black_box(value.as_i64().unwrap_or_else(|| value.as_f64().unwrap_or_default() as i64));
    }

    fn reference(&mut self, _: &Field, id: ConstantId, _: ChunkOffset) {
        black_box(id);
    }

    fn string(&mut self, _: Option<&Field>, string: StoredString<'_>, _: ChunkOffset) {
        match string {
            StoredString::Text(text) => _ = black_box(text.to_str()),
            other => _ = black_box(other),
        }
    }
}

/// References are looked up, and each constant is decoded once, in its pool.
fn visit(value: Value<'_>) {
    match value {
        Value::Object(object) => object.stored_fields().for_each(|stored| match stored {
            Stored::Reference(ty, id) => _ = black_box(object.chunk().pools()[ty].position(id)),
            Stored::Value(value @ (Value::Object(_) | Value::Array(_) | Value::String(_))) => visit(value),
            Stored::Value(number) => _ = black_box(number.as_f64()),
        }),
        Value::Array(array) if !array.field().is_pooled() => array.iter().for_each(visit),
        Value::String(text) => _ = black_box(text.to_str()),
        other => _ = black_box(other),
    }
}

fn as_structs(chunk: &Chunk, segments: &[Segment]) -> Result<()> {
    for event in chunk.events_in(segments) {
        let Common { start_time, duration, event_thread, stack_trace } = event?.deserialize()?;
        black_box((start_time, duration, event_thread.map(|thread| thread.java_name), stack_trace));
    }
    Ok(())
}
