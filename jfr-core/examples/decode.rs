//! Decodes a whole recording through the library, for `scripts/bench`.
//!
//!     decode values FILE    every field of every event and constant, as dynamic values
//!     decode serde FILE     each event's start, duration, thread name and stack id, into a struct

use std::borrow::Cow;
use std::hint::black_box;

use jfr_core::model::{ConstantId, Timespan, Timestamp};
use jfr_core::read::Stored;
use jfr_core::{Chunk, Reader, Result, Value};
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
    #[serde(borrow)]
    java_name: Option<Cow<'a, str>>,
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let (decode, file): (fn(Chunk) -> Result<usize>, _) = match &arguments[1..] {
        [mode, file] if mode == "values" => (as_values, file),
        [mode, file] if mode == "serde" => (as_structs, file),
        _ => panic!("usage: decode values|serde FILE"),
    };
    let events: usize = Reader::open(file)?.map_chunks(decode).map(|events| events?).sum::<Result<_>>()?;
    println!("{events} events");
    Ok(())
}

fn as_values(chunk: Chunk) -> Result<usize> {
    for ty in chunk.metadata().types() {
        chunk.pools()[ty.index()].constants().iter().for_each(|constant| visit(chunk.value_of(ty.index(), constant)));
    }
    chunk.events().map(|event| event.map(|event| visit(Value::Object(*event))).map(|()| 1)).sum()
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

fn as_structs(chunk: Chunk) -> Result<usize> {
    let read = |common: Common<'_>| {
        black_box((
            common.start_time,
            common.duration,
            common.event_thread.map(|thread| thread.java_name),
            common.stack_trace,
        ));
        1
    };
    chunk.events().map(|event| event?.deserialize().map(read)).sum()
}
